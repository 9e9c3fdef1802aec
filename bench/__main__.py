import argparse
import importlib
import os
import platform

from harness import drivers

import wakeline

SECTIONS = (
    "overhead",
    "waiting",
    "hooks",
    "latency",
    "scale",
    "morning",
    "backlog",
    "herd",
    "machines",
)

parser = argparse.ArgumentParser("scripts/bench")
parser.add_argument("--rounds", type=int, default=20, help="samples for each median")
parser.add_argument("--host", choices=drivers.NAMES, help="the only host to measure in overhead")
parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
options = parser.parse_args()
if unknown := set(options.sections) - set(SECTIONS):
    parser.error(f"no section is called {unknown.pop()}")

machine = f"{platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}"
print(f"wakeline {wakeline.__version__}, Python {platform.python_version()}, {machine}")
for section in options.sections or SECTIONS:
    print(f"\n| {section.capitalize()} | wakeline | Floor |\n|---|---|---|")
    only = {"names": [options.host]} if options.host and section == "overhead" else {}
    for row in importlib.import_module(f"bench.{section}").measure(options.rounds, **only):
        print(f"| {' | '.join(row)} |", flush=True)
