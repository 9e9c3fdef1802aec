"""The child process that tries inputs. A hog ends it, and leaves its input in the file `input`."""

import collections
import faulthandler
import itertools
import random
import resource
import signal
import sys
import time
import traceback
from pathlib import Path

MEMORY = 512 * 2**20  # of address space, for the whole process
SECONDS = 5  # of CPU, for one input


def run(target, inputs, seconds=SECONDS):
    """Print each distinct failure, and keep its first input in a file. Returns their number."""
    if sys.platform != "darwin":  # which does not enforce it
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    faulthandler.register(signal.SIGPROF, chain=True)  # say where it was, then die
    failures, count, slowest = collections.Counter(), 0, 0.0
    for count, data in enumerate(inputs, 1):
        Path("input").write_bytes(data)
        began = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            target(data)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            failures[kind := (type(error), *((f.name, f.lineno) for f in frames[:6]))] += 1
            if failures[kind] == 1:
                Path("input").rename(f"input-{count}")
                print(f"input-{count}:", traceback.format_exc(8)[:3000])
        signal.setitimer(signal.ITIMER_PROF, 0)
        slowest = max(slowest, time.process_time() - began)
    print(
        f"{count} inputs, {failures.total()} failed; the slowest took {slowest:.2f} s", flush=True
    )
    return failures.total()


def fuzz(names, count, seed):
    """It stops at the first target that fails."""
    from fuzz import regressions, targets

    for name in names:
        print(f"{name}: ", end="", flush=True)
        target, make, share = targets.TARGETS[name]
        made = (make(random.Random(f"{seed} {number}")) for number in range(count * share))
        known = regressions.CASES.get(name, list)()
        if run(target, itertools.chain(known, made)):
            return 1
    return 0
