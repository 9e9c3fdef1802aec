"""Any input is read or refused, within a memory and a time cap, and never stops the next one.

The check runs a sample, and `scripts/trial fuzz` as many as it is asked for.
"""

import re
import signal
import sys
from pathlib import Path

import pytest
from trials import SEED, SIZE

from fuzz.targets import TARGETS

INPUTS = SIZE or 30
PATIENCE = 400 + INPUTS
NAMES = list(TARGETS)
# To start a process costs more than a sample does, so several of those share one.
GROUPS = [[name] for name in NAMES] if SIZE else [NAMES[start::3] for start in range(3)]

pytestmark = [pytest.mark.posix, pytest.mark.slow, pytest.mark.timeout(PATIENCE + 40)]


def capped(box, call):
    env = {"PYTHONPATH": str(Path(__file__).parents[1])}
    code = f"import re, sys; from fuzz import capped; sys.exit(capped.{call})"
    return box.run(sys.executable, "-c", code, env=env, timeout=PATIENCE)


@pytest.mark.parametrize("names", GROUPS, ids=lambda names: names[0])
def test_any_input_is_read_or_refused(box, record_property, names):
    done = capped(box, f"fuzz({names!r}, {INPUTS}, {SEED})")
    print(done.stdout, end="")
    tallies = re.findall(r"(\d+) inputs, (\d+) failed", done.stdout)
    inputs, failed = (sum(int(tally[column]) for tally in tallies) for column in (0, 1))
    record_property("counts", {"parsers": len(names), "inputs": inputs, "inputs failed": failed})
    for path in box.project.glob("input*") if done.returncode else ():
        print(f"{path.name}: {path.read_bytes()[:3000]!r}")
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
