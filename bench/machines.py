"""`status --everywhere` over 20 machines, one of them hung. All of them run on this one's cores."""

import json
import time

from harness.machines import Laptop

from bench.tools import medians, ms

COUNT, LIMIT = 20, 10


def measure(rounds):
    rounds = min(rounds, 5)  # each takes the whole time limit
    with Laptop(quick=False) as laptop:
        box = laptop.box

        def timed(*words, failing=()):
            started = time.perf_counter()
            reply = json.loads(box.wakeline(*words, "--json").stdout)
            took = time.perf_counter() - started
            failed = [machine["name"] for machine in reply["machines"] if machine["error"]]
            assert failed == list(failing) and took < LIMIT, (reply["machines"], took)
            return took

        def add(number):
            laptop.machine(f"m{number}")
            box.wakeline("machines", "add", f"m{number}")

        add(1)
        [one] = medians(rounds, lambda: timed("status", "--everywhere"))
        for number in range(2, COUNT + 1):
            add(number)
        [well] = medians(rounds, lambda: timed("status", "--everywhere"))
        yield f"{COUNT} machines, against one", ms(well), ms(one)
        laptop.dead_end("m1", listening=True)
        [hung] = medians(rounds, lambda: timed("status", "--everywhere", failing=["m1"]))
        yield f"The same with one hung, and the other {COUNT - 1} shown", ms(hung), ms(one)
