"""From the moment a wake is due to the model's request, against the bare call to the host."""

import os
import statistics
import subprocess
import threading
import time
from datetime import datetime
from pathlib import Path

from bench.tools import ask_store, medians, ms, real_host
from wakeline import hosts
from wakeline.core import wording
from wakeline.hosts.fakes import Limit, Say
from wakeline.hosts.protocols import Parcel
from wakeline.store import database, sessions


class Rig:
    """One session, with a daemon that a distant wake keeps alive."""

    def __init__(self, host, box, session):
        self.host, self.box, self.id = host, box, session
        self.actor = hosts.load(host.name, "act")
        box.wakeline("send", "--session", session, "--in", "1d", "Much later.")
        self.rest()

    def stored(self):
        with database.opened(read_only=True) as db:
            return sessions.starting_with(db, self.id)[0]

    def rest(self):
        def resting():
            session = self.stored()
            presence = hosts.load(session.host, "observe").presence(session, True)
            busy = ask_store("SELECT 1 FROM run WHERE ended_at IS NULL")
            busy += ask_store("SELECT 1 FROM delivery WHERE state = 'sending'")
            return session.pins and not (
                busy or session.in_turn or presence.headless or presence.state == "busy"
            )

        self.box.wait(resting)

    def until_request(self, begin):
        """`begin` gets a word to send, and returns the time from which to count."""
        word = f"word{time.monotonic_ns()}"
        began = begin(word)
        request = self.host.model.wait_for(lambda request: word in request.text)
        time.sleep(0.3)  # for the turn to show in the record
        self.rest()
        return request.time - began

    def send(self, word):
        due_at = self.box.json("send", "--session", self.id, "--in", "400ms", word)["due_at"]
        return datetime.fromisoformat(due_at).timestamp()

    def job(self, word):
        script = f"sleep 0.4; date +%s.%N; echo {word}"
        log = Path(self.box.json("run", "--session", self.id, "--", "sh", "-c", script)["log_path"])
        self.host.model.wait_for(lambda request: word in request.text)
        return float(log.read_text().split()[0])

    def tick(self, word):
        once = ["--every", "1s", "--max-runs", "1"]
        due_at = self.box.json("schedule", "add", "--session", self.id, *once, word)["times"][0]
        return datetime.fromisoformat(due_at).timestamp()

    def bare(self, word):
        """The host call alone: no store, no daemon, no keeper."""
        session, token = self.stored(), wording.token(int.from_bytes(os.urandom(8)))
        parcel = Parcel(token, wording.compose([word], token), False)
        presence = hosts.load(session.host, "observe").presence(session, True)
        if presence.state != "closed":
            route, began = self.actor.route(session, presence).name, time.time()
            self.actor.deliver(session, route, parcel, ())
            return began
        argv, env, cwd, stdin = self.actor.resume(session, parcel, ())
        env, began = {**env, "WAKELINE_RUN": token, **_state()}, time.time()
        subprocess.run(
            argv, env=env, cwd=cwd, input=stdin.encode(), capture_output=True, check=True
        )
        return began

    def compare(self, name, rounds, **others):
        begins = [self.bare, self.send, *others.values()]
        floor, *costs = medians(rounds, *(lambda b=b: self.until_request(b) for b in begins))
        for what, cost in zip(["", *others], costs, strict=True):
            over = f"{(cost - floor) * 1000:+.0f} ms"
            yield f"{name}{what and f', {what}'}", f"{ms(cost)}, {over}", ms(floor)


def _state():
    return {"WAKELINE_STATE_DIR": os.environ["WAKELINE_STATE_DIR"]}


def after_reset(host, prompt, rounds):
    delays = []
    for _ in range(max(rounds // 7, 1)):
        count = len(host.woken())
        host.model.push(Limit(5), Say())
        prompt("Go.")
        delays.append(host.wait_woken(count=count + 1).time - host.model.resets_at)
        time.sleep(3)  # for the woken turn to end
    return f"{statistics.median(delays):.2f} s", "2 s margin"


def until_handed(rig, rounds, rest):
    """For a route on which the host chooses when to read: up to the hand-over."""
    delays = []
    for _ in range(rounds):
        due = rig.send("word")
        query = "SELECT 1 FROM delivery WHERE accepted AND started_at > ?"
        while not ask_store(query, due - 0.01):
            time.sleep(0.005)
        delays.append(time.time() - due)
        newest = ask_store("SELECT id FROM wake ORDER BY rowid DESC LIMIT 1")[0][0]
        rig.box.wakeline("cancel", newest, check=False)
        rest()
    return ms(statistics.median(delays))


def measure(rounds):
    for name in hosts.NAMES:
        title = hosts.load(name).TITLE
        with real_host(name) as (host, box):
            rig = Rig(host, box, host.run("Begin."))
            yield from rig.compare(f"{title}, closed", rounds)
            if name != "opencode":  # which waits a limit out by itself
                yield (
                    f"{title}, closed: from the reset",
                    *after_reset(host, host.run, rounds),
                )
        with real_host(name) as (host, box):
            tui = host.open()
            rig = Rig(host, box, tui.ask("Begin.").session)
            others = {"from a job's end": rig.job} if name != "opencode" else {}
            others |= {"from a tick": rig.tick} if name == "codex" else {}
            yield from rig.compare(f"{title}, open and idle", rounds, **others)
            if name == "codex":
                yield (
                    f"{title}, open: from the reset",
                    *after_reset(host, tui.ask, rounds),
                )
    yield from codex_without_its_daemon(rounds)


def codex_without_its_daemon(rounds):
    with real_host("codex") as (host, box):
        tui = host.open("--no-daemon")
        rig = Rig(host, box, tui.ask("Begin.").session)
        queued = until_handed(rig, rounds, rig.rest)
        host.model.push(Say(gate=threading.Event()))
        tui.ask("Stay busy.")
        yield (
            "Codex, busy with no daemon: until its hook can fetch it",
            until_handed(rig, rounds, bool),
            "",
        )
        command = [host.binary, "queue", "--thread", rig.id, "--message", "word"]
        [floor] = medians(rounds, lambda: _timed(box, command))
        yield "Codex, idle with no daemon: until it is queued", queued, ms(floor)


def _timed(box, command):
    started = time.perf_counter()
    assert box.run(*command).returncode == 0
    return time.perf_counter() - started
