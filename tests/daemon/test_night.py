"""A night of tasks and sessions on the real hosts, with random limits, outages and kills.

`scripts/trial night MINUTES SEED` runs it. The check has one task and one session, and no mishap.
"""

import collections
import contextlib
import os
import random
import re
import time
from functools import partial

import psutil
import pytest
from daemon import killing
from harness import drivers
from harness.repositories import checkout_bytes, commit, files_on, git
from harness.tasks import ending, supervise
from trials import SEED, SIZE

from wakeline.core.times import rfc3339
from wakeline.features.task import tasks
from wakeline.hosts.kit.fakes import Limit, Say, Shell, Status
from wakeline.ipc import doorbell
from wakeline.store import database, wakes

LENGTH = SIZE * 60 or 1  # seconds in which things happen
TASKS, SESSIONS, MISHAPS = (20, 10, 10 + SIZE) if SIZE else (1, 1, 0)
HOSTS = drivers.NAMES if SIZE else ["codex"]
LONGEST_TROUBLE = max(LENGTH / 30, 2)  # seconds of a limit or an outage
PATIENCE = 900 if SIZE else 150  # after that, for all to end
MOST_GROWTH = 8 * 2**20  # of the daemon's memory
MANY = 1000  # more requests than a night has
ROUND = re.compile(r"code is [0-9a-f]{8}\.")
PROMPTS = [f"Session {number} has work to do." for number in range(SESSIONS)]
FINISHED = "The session's work is finished."


def carries(prompt, request):
    return prompt in request.text


def is_of_a_task(request):
    return ROUND.search(str(request.body))


class Night:
    def __init__(self, box, hosts):
        self.box, self.hosts, self.chance = box, hosts, random.Random(SEED)
        self.counts = collections.Counter()
        self.down_until = dict.fromkeys(hosts, 0)
        self.sessions, self.terminals = [], []
        self.memory = collections.defaultdict(list)  # a daemon's pid -> its size at each second
        self.agenda = []  # (seconds from the start, what happens); it is tried again if it says so
        for host in hosts:
            self.script(host)

    def script(self, host):
        """A session first meets a limit. A task's round adds a line to a file, and says "done"."""
        slow = {"times": MANY, "delay": min(LENGTH / 60, 20)}
        for prompt in PROMPTS:
            host.model.push(Limit(LONGEST_TROUBLE, when=partial(carries, prompt)))
        host.model.push(
            Status(503, times=MANY, when=lambda _: time.time() < self.down_until[host]),
            Shell("echo line >> work", when=lambda request: ROUND.search(request.text), **slow),
            ending(when=is_of_a_task, **slow),
            Say(FINISHED, **slow),
        )

    def add_tasks(self):
        plan = self.box.root / "plan.md"
        plan.write_text("- [ ] The first part\n- [ ] The second part\n")
        for number in range(TASKS):
            kinds = [[], [], ["--check", "test $(wc -l < work) -ge 2"], ["--plan", plan]]
            options = self.chance.choice(kinds) if SIZE else []
            if number and self.chance.random() < 0.2:
                options = [*options, "--after", f"task{number - 1}"]
            elif SIZE:  # from now, since adding them takes a while
                at = time.time() + 20 + self.chance.uniform(0, 0.9 * LENGTH)
                options = [*options, "--at", rfc3339(at)]
            host = self.hosts[number % len(self.hosts)]
            supervise(host, "--queue", "--worktree", "--label", f"task{number}", *options, "Work.")

    def plan(self):
        for number in range(SESSIONS):
            host = self.hosts[number % len(self.hosts)]
            has_terminal = SIZE and number < len(self.hosts)
            # Early, since the libraries that the daemon loads for a terminal are no growth.
            at = self.chance.uniform(0, LENGTH * (0.2 if has_terminal else 0.9))
            self.agenda.append((at, partial(self.begin_session, host, number, has_terminal)))
        mishaps = [self.limit, self.outage, self.kill_host, self.kill_keeper, self.kill_daemon]
        for number in range(MISHAPS):
            mishap = mishaps[number % len(mishaps)]
            # One daemon must live long enough to show a leak.
            at = self.chance.uniform(0, LENGTH * (0.3 if mishap == self.kill_daemon else 1))
            self.agenda.append((at, partial(mishap, random.Random(self.chance.random()))))
        self.agenda.sort(key=lambda entry: entry[0])

    def play(self):
        start = time.monotonic()
        while (now := time.monotonic() - start) < LENGTH or self.has_sessions_to_begin():
            for entry in [entry for entry in self.agenda if entry[0] <= now]:
                if entry[1]() != "later":
                    self.agenda.remove(entry)
            self.measure()
            time.sleep(1)

    def has_sessions_to_begin(self):
        return len(self.sessions) < SESSIONS

    def begin_session(self, host, number, has_terminal):
        if has_terminal:
            started = host.open(*host.unrestricted())
            started.ask(PROMPTS[number])
            self.terminals.append(started)
        else:
            started = host.start(PROMPTS[number], *host.unrestricted())
        self.sessions.append(started)

    def limit(self, chance):
        chance.choice(self.hosts).model.limit(chance.uniform(2, LONGEST_TROUBLE))
        self.counts["limits, besides those of the sessions"] += 1

    def outage(self, chance):
        until = time.time() + chance.uniform(2, LONGEST_TROUBLE)
        self.down_until[chance.choice(self.hosts)] = until
        self.counts["outages"] += 1

    def kill_host(self, chance):
        """One that wakeline has started. To kill one's own is to end the session."""
        names = {host.binary.resolve().name for host in self.hosts}

        def is_resumed(process):
            is_host = os.path.basename(process.exe()) in names
            return is_host and "wakeline.keeper" in process.parent().cmdline()

        return self.kill("hosts", chance, is_resumed)

    def kill_keeper(self, chance):
        return self.kill("keepers", chance, lambda process: "wakeline.keeper" in process.cmdline())

    def kill_daemon(self, chance):
        pid = doorbell.daemon_pid()
        if self.kill("daemons", chance, lambda process: process.pid == pid) == "later":
            return "later"
        self.box.wait(lambda: doorbell.daemon_pid() != pid)
        self.box.wakeline("start")  # as a service manager does
        return None

    def kill(self, what, chance, is_wanted):
        found = self.box.running(is_wanted)
        if not found:
            return "later"
        killing.kill([chance.choice(found)])
        self.counts[f"{what} killed"] += 1
        return None

    def measure(self):
        with contextlib.suppress(psutil.Error):
            pid = doorbell.daemon_pid()
            if pid:
                self.memory[pid].append(psutil.Process(pid).memory_info().rss)

    def is_over(self):
        """From the store, since a command would start a daemon that had gone too soon."""
        self.measure()
        if not self.terminals:  # so nothing more can happen once no process is left
            return self.box.is_quiet()
        with database.opened(read_only=True) as db:
            is_at_work = wakes.any_owed(db) or wakes.any_running(db) or tasks.running(db)
        runs = [each for each in self.sessions if each not in self.terminals]
        is_typing = any(run.process.poll() is None for run in runs)
        return not is_at_work and not is_typing and doorbell.daemon_pid() is None

    def growth(self):
        """Of the daemon that lived longest: its peak in the last third, less that before."""
        sizes = max(self.memory.values(), key=len)
        cut = max(len(sizes) * 2 // 3, 1)
        self.counts["KiB of the daemon at most, before its last third"] = max(sizes[:cut]) / 1024
        self.counts["KiB of the daemon at most, in its last third"] = max(sizes[-cut // 2 :]) / 1024
        return max(sizes[-cut // 2 :]) - max(sizes[:cut])


@pytest.mark.timeout(LENGTH + 2 * PATIENCE)
@pytest.mark.parametrize("first_host", HOSTS[:1])  # for `scripts/check --host`
def test_all_ends_done_or_with_a_reason(add_host, box, record_property, first_host):
    box.settings('max_tasks = 3\nretry_delay = "5s"\nstand_back = "20s"\nstall_after = "2m"')
    night = Night(box, [add_host(name) for name in HOSTS])
    commit(box, {"shop.py": "old\n"})
    before, counts = checkout_bytes(box), night.counts
    night.add_tasks()
    night.plan()
    night.play()
    box.wait(night.is_over, PATIENCE, "the night to end")

    rows = box.json("report")["sessions"]
    needy = [row for row in rows if row["needs_you"]]
    for row in needy:
        counts[f"in the report: {row['needs_you'][:150]}"] += 1
    for task in box.json("task", "list")["tasks"]:
        counts[f"tasks {task['state']}"] += 1
        if task["state"] == "done":
            assert "work" in files_on(box, f"wakeline/{task['label']}")
            assert git(box, "status", "--porcelain", cwd=task["worktree"]) == ""
        else:
            assert any(row["task"] and row["task"]["id"] == task["id"] for row in needy), task
    for session in [each.session for each in night.sessions]:
        if any(row["session_id"] == session for row in needy):
            counts["sessions with a reason"] += 1
        else:
            assert box.json("report", session)["sessions"][0]["answer"] == FINISHED, session
            counts["sessions done"] += 1
    assert counts["tasks done"] and counts["sessions done"]
    assert checkout_bytes(box) == before

    for terminal in night.terminals:
        terminal.close()
    # Codex's terminals leave a server behind, with or without wakeline.
    killing.kill(box.running(lambda process: "app-server" in process.cmdline()))
    box.wait_quiet()
    growth = night.growth()
    counts["model requests"] = sum(len(host.model.requests()) for host in night.hosts)
    record_property("counts", dict(counts))
    assert growth < MOST_GROWTH or not SIZE  # in the sample, it is still starting
