"""Memory and wake-ups of everything that waits, over one minute."""

import contextlib
import sys
import time
from pathlib import Path

import psutil
from harness.box import WAKELINE
from harness.records import limited_session

from bench.tools import BARE, McpClient, ask_store, medians, mib, ms, seconds, user

WINDOW = 60


def wake_ups(process):
    """Voluntary context switches of all its threads. Each wait for the disk is one, too."""
    lines = (task.read_text() for task in Path(f"/proc/{process.pid}/task").glob("*/status"))
    return sum(int(text.split("\nvoluntary_ctxt_switches:")[1].split()[0]) for text in lines)


def last_pid():
    return int(Path("/proc/sys/kernel/ns_last_pid").read_text())


def limited(box, count):
    sessions = [limited_session(reset_in=5 * 3600) for _ in range(count)]
    box.wakeline("enable")
    box.wait(lambda: ask_store("SELECT count(*) FROM wake") == [(count,)])
    return sessions[0].id, psutil.Process(box.daemon_pid())


def keeper(box, session, script):
    pid = box.json("run", "--session", session, "--", "sh", "-c", script)["supervisor_pid"]
    return psutil.Process(pid)


def measure(rounds):
    with user() as box:
        box.wakeline("enable")
        box.wait_quiet()
        yield "Nothing owed and no turn running", f"{len(box.processes())} processes", ""
    with contextlib.ExitStack() as stack:
        watched, boxes = {}, []
        for count in (10, 1000):
            boxes.append(stack.enter_context(user()))
            watched[f"Daemon, {count:,} closed sessions waiting"] = limited(boxes[-1], count)[1]
        box = stack.enter_context(user())
        session, watched["Daemon, with two jobs running"] = limited(box, 1)
        watched["Keeper of a quiet job"] = keeper(box, session, "exec sleep 999")
        flood = f"yes 'a line of output' | head -c 1G; touch {box.tmp}/flooded; exec sleep 999"
        watched["Keeper after 1 GiB of output"] = keeper(box, session, flood)
        watched["MCP server"] = psutil.Process(McpClient(box).process.pid)
        bare = psutil.Process(box.spawn(sys.executable, "-c", "import time; time.sleep(999)").pid)
        box.wait((box.tmp / "flooded").exists)
        time.sleep(15)  # let the first notification go out

        before, pid = {p: wake_ups(p) for p in [bare, *watched.values()]}, last_pid()
        read = {p: p.io_counters().read_bytes for p in before}
        time.sleep(WINDOW)
        spawned = last_pid() - pid

        def describe(process):
            memory = process.memory_full_info()
            woken = wake_ups(process) - before[process]
            disk = (process.io_counters().read_bytes - read[process]) // 1024
            sizes = f"{mib(memory.pss)} PSS, {mib(memory.uss)} private"
            return f"{sizes}, {woken} wake-ups, {disk} KiB from disk"

        yield from [(name, describe(p), describe(bare)) for name, p in watched.items()]
        yield "Processes and threads started by all of these", str(spawned), ""
        yield from views(rounds, *boxes)


def views(rounds, few, many):
    ten, thousand, line, floor = medians(
        rounds,
        lambda: seconds(few, WAKELINE, "status", "--json"),
        lambda: seconds(many, WAKELINE, "status", "--json"),
        lambda: seconds(many, WAKELINE, "status", "--line"),
        lambda: seconds(many, *BARE),
    )
    yield (
        "`status --json`, 1,000 wakes",
        f"{ms(thousand)}, {thousand / ten:.2f}x",
        f"{ms(ten)} with 10",
    )
    yield "`status --line`, 1,000 wakes", f"{ms(line)}, {line / floor:.2f}x", ms(floor)
    tmux = ["tmux", "-S", many.root / "top.sock", "-f", "/dev/null", "new-session", "-d"]
    top = psutil.Process(int(many.run(*tmux, "-PF", "#{pane_pid}", f"exec {WAKELINE} top").stdout))
    time.sleep(3)
    top.cpu_percent()
    time.sleep(15)
    yield "`top`, 1,000 wakes", f"{top.cpu_percent():.1f}% of a core", ""
