"""The size and the seed of a long run, and its summary. scripts/trial loads this as a plugin."""

import collections
import itertools
import os
import random

SEED = int(os.environ.get("WAKELINE_SEED", 1))
SIZE = int(os.environ.get("WAKELINE_SIZE", 0))  # 0 in the ordinary check, which runs a sample


def some_of(cases, count):
    """That many, by the seed. None comes twice until each has come once."""
    shuffled = random.Random(SEED).sample(cases, len(cases))
    return list(itertools.islice(itertools.cycle(shuffled), count))


def pytest_terminal_summary(terminalreporter):
    """Add up what each test has given to `record_property("counts", {...})`."""
    totals = collections.Counter()
    for outcome in ("passed", "failed"):
        for report in terminalreporter.getreports(outcome):
            totals[f"tests {outcome}"] += 1
            totals.update(dict(report.user_properties).get("counts", {}))
    terminalreporter.section(f"size {SIZE}, seed {SEED}")
    for what, count in totals.items():
        terminalreporter.line(f"{round(count):>12,}  {what}")
