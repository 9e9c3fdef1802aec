"""Any input is read or refused, within a memory and a time cap, and never stops the next one.

WAKELINE_INPUTS and WAKELINE_SEED choose how many inputs, and which.
"""

import os
import signal
import sys
from pathlib import Path

import pytest

from fuzz.targets import TARGETS

INPUTS = int(os.environ.get("WAKELINE_INPUTS", 60))
SEED = int(os.environ.get("WAKELINE_SEED", 1))
PATIENCE = 200 + INPUTS

pytestmark = [pytest.mark.posix, pytest.mark.slow, pytest.mark.timeout(PATIENCE + 40)]


def capped(box, call):
    env = {"PYTHONPATH": str(Path(__file__).parents[1])}
    code = f"import re; from fuzz import capped; capped.{call}"
    return box.run(sys.executable, "-c", code, env=env, timeout=PATIENCE)


@pytest.mark.parametrize("name", TARGETS)
def test_any_input_is_read_or_refused(box, name):
    done = capped(box, f"fuzz({name!r}, {INPUTS}, {SEED})")
    print(f"{name}: {done.stdout}", end="")
    for path in box.project.glob("input*") if done.returncode else ():
        print(f"{path.name}: {path.read_bytes()[:30_000]!r}")
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not enforce the memory cap")
def test_a_planted_memory_hog_is_caught(box):
    done = capped(box, "run(lambda data: data * 2**30, [b'', b'x'])")
    assert done.returncode == 1 and "MemoryError" in done.stdout
    assert (box.project / "input-2").read_bytes() == b"x"


def test_a_planted_quadratic_pattern_is_caught(box):
    done = capped(box, "run(re.compile(b' +x').search, [b'x', b' ' * 10**6], seconds=0.2)")
    assert done.returncode == -signal.SIGPROF
    assert (box.project / "input").read_bytes() == b" " * 10**6
