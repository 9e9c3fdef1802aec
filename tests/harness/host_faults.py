"""Faults of the hosts' own, which no test can avoid. Only for these is a failed test run again.

Add one only with the host's own words for it, and never for a wait that ran out.
"""

import re

# The host, the fault, and what the host prints when it happens.
KNOWN = [
    (
        "opencode",
        "it exits if another of its processes has its database locked",
        r"Unexpected error\s+(Failed query:|database is locked)",
    ),
]


class HostFault(Exception):
    pass


def find(report):
    """The fault that a host's output in `Box.report` shows, or None."""
    for title, text in report:
        for host, fault, words in KNOWN:
            if title.startswith(f"{host} ") and re.search(words, text or ""):
                return HostFault(f"{host}: {fault}")
    return None
