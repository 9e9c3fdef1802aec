"""The size and the seed of a long run, and its summary. scripts/trial loads this as a plugin."""

import collections
import os

SEED = int(os.environ.get("WAKELINE_SEED", 1))
SIZE = int(os.environ.get("WAKELINE_SIZE", 0))  # 0 in the ordinary check, which runs a sample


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
