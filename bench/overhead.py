"""What a session that never needs wakeline pays for it, against the same host with no wakeline."""

import contextlib
import ctypes
import json
import os
import re
import statistics
import sys
import time

import psutil
from harness import drivers

from bench.rig import poll
from bench.tools import mib, ms, user
from wakeline import hosts
from wakeline.hosts.kit import fakes
from wakeline.ipc import doorbell

SECONDS_FOR_A_MEASURE = 15  # after which a slow host makes do with the samples that it has
FEWEST_ROUNDS = 3
PR_SET_CHILD_SUBREAPER = 36
WORKING = re.compile(r"(?i)esc (to )?(interrupt|cancel|stop)")  # on the screen during a turn


def cpu_so_far():
    """Of every process that this one has started, directly or not, running or ended."""
    times = os.times()
    total = times.children_user + times.children_system
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def settle():
    """Let what was left in the background finish, so that the next sample does not pay for it."""
    before = cpu_so_far()
    for _ in range(10):
        time.sleep(0.1)
        after = cpu_so_far()
        if after - before < 0.005:
            break
        before = after
    return after


def request_with(host, word):
    return host.model.wait_for(lambda request: word in request.text)


def new_word():
    return f"w{time.monotonic_ns()}"


def headless_run(host):
    word, cpu, started = new_word(), cpu_so_far(), time.time()
    run = host.start(word)
    assert run.process.wait() == 0, run.output()  # with a timeout, it would poll
    ended, request = time.time(), request_with(host, word)
    body = json.dumps(request.body, ensure_ascii=False, separators=(",", ":"))
    return {
        "a one-turn headless run": ended - started,
        "its CPU time, with the background": settle() - cpu,
        "start to the first request": request.time - started,
        "the request's size": len(body.encode()),
    }


def open_terminal(host):
    tui = host.terminal(str(host.binary))
    poll(lambda: re.search(host.ready, tui.screen()))
    return tui


def turn(host, tui):
    word, answer = new_word(), new_word()
    host.model.push(fakes.Say(answer))
    tui.type(word)
    settle()
    started = time.time()
    tui.keys("Enter")
    request = request_with(host, word)

    def has_ended():
        screen = tui.screen()
        return answer in screen and not WORKING.search(screen)

    poll(has_ended)
    return {
        "a further turn, to its end on the screen": time.time() - started,
        "a further turn, to its request": request.time - started,
    }


def leave(tui):
    """The seconds from the command to the end of the terminal's process."""
    process = psutil.Process(tui.pid)

    def has_gone():
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    tui.type("/exit")
    settle()
    started = time.time()
    tui.keys("Enter")
    poll(has_gone)
    took = time.time() - started
    tui.close()
    return took


def terminal_session(host):
    settle()
    started = time.time()
    tui = open_terminal(host)
    start = time.time() - started
    turn(host, tui)
    return {"a terminal's start": start, "its exit after one turn": leave(tui)}


def session_memory(host):
    """Of wakeline's processes but the daemon, which all sessions share."""
    time.sleep(2 * doorbell.SOON_SECONDS)  # until a hook's copy has started the daemon and gone
    settle()
    python = os.path.realpath(sys.executable)
    own = host.box.running(lambda p: p.exe() == python and "wakeline.daemon" not in p.cmdline())
    return sum(process.memory_full_info().uss for process in own)


def compare(rounds, bare, set_up):
    """Rows from two samplers, which take turns at going first, after one sample to warm up."""
    samples = {bare: [], set_up: []}
    order = [bare, set_up]
    for sampler in order:
        sampler()
    deadline = time.monotonic() + SECONDS_FOR_A_MEASURE
    for done in range(rounds):
        if done >= FEWEST_ROUNDS and time.monotonic() > deadline:
            break
        order.reverse()
        for sampler in order:
            samples[sampler].append(sampler())
    for name in samples[bare][0]:
        floor = statistics.median(sample[name] for sample in samples[bare])
        cost = statistics.median(sample[name] for sample in samples[set_up])
        if "size" in name:
            yield name, f"{cost - floor:+,.0f} bytes", f"{floor:,.0f} bytes"
        else:
            over = f"{(cost - floor) * 1000:+.0f} ms, {cost / floor:.2f}x"
            yield f"{name} (of {len(samples[bare])})", f"{ms(cost)}, {over}", ms(floor)


def measure_host(bare, set_up, rounds):
    yield from compare(rounds, lambda: headless_run(bare), lambda: headless_run(set_up))
    bare_tui, tui = open_terminal(bare), open_terminal(set_up)
    yield from compare(rounds, lambda: turn(bare, bare_tui), lambda: turn(set_up, tui))
    yield "private memory for an open session", mib(session_memory(set_up)), ""
    leave(bare_tui)
    leave(tui)
    yield from compare(rounds, lambda: terminal_session(bare), lambda: terminal_session(set_up))


@contextlib.contextmanager
def bare_host(name):
    with user() as box, fakes.load(name) as model:
        yield drivers.load(name)(box, model)
        box.end_processes()


def measure(rounds, names=drivers.NAMES):
    # Detached processes become children of this one, so that their CPU time is counted.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for name in names:
        with bare_host(name) as bare, bare_host(name) as set_up:
            set_up.setup()
            for what, cost, floor in measure_host(bare, set_up, rounds):
                yield f"{hosts.info(name).title}: {what}", cost, floor
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
