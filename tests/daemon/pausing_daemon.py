"""`pausing_daemon.py STEP`: the real daemon, which stops once at a step of its work.

It prints a line there and goes on when its stdin closes, so a test can kill at that very point.
"""

import contextlib
import sys

from wakeline.daemon import __main__, receipts
from wakeline.daemon.engine import Engine
from wakeline.daemon.world import World
from wakeline.features.queue.admitting import Admitting
from wakeline.features.task import steps as task_steps

steps = set(sys.argv[1:])
admitted = []  # the queue's tasks


def reach(step):
    if step in steps:
        steps.remove(step)
        with contextlib.suppress(OSError):
            print(step, flush=True)
        sys.stdin.read()


def work(world, label, task, done, real=World.work):
    def paused():
        reach("committed")
        result = task()
        reach("handed")
        return result

    if label.startswith("errand-") and len(admitted) == 2:
        reach("next begun")  # committed, and its first keeper not yet started
    real(world, label, paused if label.startswith("wl-") else task, done)


def close_wake(context, task, real=task_steps.close_wake):
    real(context, task)
    reach("first done")  # not yet committed


def give_place(chore, task, real=Admitting._give_place):
    real(chore, task)
    admitted.append(task.id)
    if len(admitted) == 2:
        reach("next admitted")  # not yet committed


def received(runtime, session, token, real=receipts.received):
    real(runtime, session, token)
    reach("receipt")  # seen, and not yet committed


def step(engine, real=Engine.step):
    deadline = real(engine)  # 0 asks for another pass at once
    return float("inf") if deadline is None and steps else deadline  # stay until the step has come


World.work, receipts.received, Engine.step = work, received, step
task_steps.close_wake, Admitting._give_place = close_wake, give_place
__main__.main(["--service"])
