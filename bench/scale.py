"""How cost grows with the size of a transcript, a home and the store."""

import os
import sys
import time
from pathlib import Path

import psutil
from harness.box import WAKELINE
from harness.records import capture, limited_session, place

from bench.tools import ask_store, medians, mib, ms, seconds, user
from wakeline.actions import access
from wakeline.core.model import Session
from wakeline.features.schedule import changes
from wakeline.features.schedule.definition import Schedule
from wakeline.ipc import doorbell
from wakeline.store import sessions
from wakeline.system import homes

READ = """
import sys, time
from wakeline.core.model import Session
from wakeline.hosts.codex.observe import ROLE
started = time.perf_counter()
assert ROLE.observe(Session("codex", "", "", record=sys.argv[1]), True).events[-1].failure
print(time.perf_counter() - started, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def transcripts(rounds):
    with user() as box:
        turn, paths = capture("codex", "normal-finish"), []
        for megabytes in (1, 1024):
            paths.append(place("codex", b"").record)
            with open(paths[-1], "wb") as file:
                file.writelines([turn] * (megabytes * 2**20 // len(turn)))
                file.write(capture("codex", "usage-limit"))

        def read(path, column):
            return lambda: float(box.run(sys.executable, "-c", READ, path).stdout.split()[column])

        small, large = medians(rounds, *(read(path, 0) for path in paths))
        low, high = medians(3, *(read(path, 1) for path in paths))
        figures = f"{ms(large)}, {large / small:.2f}x; {mib(high * 1024)}, {high / low:.2f}x"
        return "A 1 GiB transcript", figures, f"{ms(small)}; {mib(low * 1024)} with 1 MiB"


def old_sessions(count):
    for _ in range(count):
        session = place("codex", b"{}\n")
        os.utime(session.record, (1e9, 1e9))
    homes.remember(homes.Home("codex", session.home, "codex", {}))


def schedules(count):
    with access.changing() as context:
        for _ in range(count // 10):
            owner = sessions.ensure(context.db, place("codex", capture("codex", "normal-finish")))
            for _ in range(10):
                planned = Schedule("", 0, "Look.", context.now, context.now + 3600, every=3600)
                changes.add(context, planned, owner)


def history(count):
    with access.changing() as context:
        owner = sessions.ensure(context.db, Session("codex", "/", "one"))
        for _ in range(count):
            context.log(owner.key, "ended", "the turn finished")


def start_up(fill, count):
    """A new daemon's CPU time until it rests, and how late a wake is that is due meanwhile."""
    with user() as box:
        owner = limited_session(reset_in=-5)
        Path(owner.record).write_bytes(capture("codex", "normal-finish"))
        box.wakeline("send", "--session", owner.id, "--in", "1d", "Keeps the daemon.")
        fill(count)
        box.wait(lambda: not ask_store("SELECT 1 FROM session WHERE look_at < ?", time.time() + 60))
        box.end_processes()
        sent = box.json("send", "--session", owner.id, "--in", "400ms", "Due soon.")
        query = (
            "SELECT started_at - due_at FROM delivery JOIN wake ON delivery = token WHERE id = ?"
        )
        [(late,)] = box.wait(lambda: ask_store(query, sent["id"]))
        box.wait(lambda: not ask_store("SELECT 1 FROM session WHERE look_at < ?", time.time() + 60))
        cpu = sum(psutil.Process(doorbell.daemon_pid()).cpu_times()[:2])
        return cpu, late, seconds(box, WAKELINE, "history")


def measure(rounds):
    yield transcripts(rounds)
    for what, fill, count in (
        ("old sessions", old_sessions, 10_000),
        ("schedules", schedules, 10_000),
        ("history rows", history, 100_000),
    ):
        tenth, whole = start_up(fill, count // 10), start_up(fill, count)
        cells = [
            f"start-up {ms(cpu)} of CPU, next wake {ms(late)} late, `history` {ms(listing)}"
            for cpu, late, listing in (whole, tenth)
        ]
        yield (
            f"{count:,} {what}",
            f"{cells[0]}; {whole[0] / tenth[0]:.1f}x",
            f"{cells[1]} with a tenth",
        )
