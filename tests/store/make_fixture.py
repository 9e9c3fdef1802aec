"""Writes `format-N.sql`, a store with a row of every sort. Run it once for each new format:

PYTHONPATH=tests scripts/isolate .venv/bin/python tests/store/make_fixture.py
"""

import os
from pathlib import Path
from unittest import mock

from harness.box import Box
from sim.simulation import DAY, HOUR, Simulation

from wakeline.core.events import Quota, Window
from wakeline.features.job.jobs import JOBS, Job
from wakeline.features.schedule import changes
from wakeline.features.schedule.definition import Schedule
from wakeline.features.task.rounds import Task
from wakeline.features.task.tasks import TASKS
from wakeline.store import database
from wakeline.store.sessions import SESSIONS


def fill(sim):
    closed, idle, deaf = sim.agent("closed", True), sim.agent("idle"), sim.agent("deaf", deaf=True)
    sim.send(closed, "Delivered.")
    sim.send(deaf, "Unsure.")
    sim.advance(HOUR)
    sim.switch(True)
    closed.record.append(Quota(sim.now, "simulated", "", (Window(300, 100, sim.now + HOUR),)))
    sim.limit(closed, HOUR)
    sim.send(idle, "Still owed: naïve 'text'.", delay=DAY)
    sim.advance(10)
    with sim.command() as context:
        launch = {"binary": "/usr/bin/codex", "env": {"PATH": "/usr/bin"}, "flags": []}
        owner = SESSIONS.update(sim.db, sim.session(idle), launch=launch)
        weekdays = {"cron": "30 9 * * 1-5", "zone": "Europe/Berlin", "name": "triage"}
        changes.add(context, Schedule("", 0, "Triage.", sim.now, sim.now + DAY, **weekdays), owner)
        build = Job("job1", owner.key, "job", "build", ["make"], "/project", "/log", sim.now, 2e9)
        JOBS.insert(sim.db, build)
        context.owe(owner.key, "job", None, id=build.id, source=build.id, label=build.label)
        TASKS.insert(sim.db, Task("task1", owner.key, sim.now, "/project", launch, since=sim.now))
        context.owe(owner.key, "task", sim.now + DAY, id="task1", source="task1", text="Plan.")
    sim.follow_up(sim.client(sim.agent("editor")), "Lined up.")
    sim.enqueue(sim.agent("queued", headless=True), "task3", "Queued.", at=sim.now + DAY)
    sim.enqueue(sim.agent("follower", headless=True), "task4", "After it.", follows="task3")


with Box() as box, mock.patch.dict(os.environ, box.env, clear=True):
    fill(simulation := Simulation())
    lines = [*simulation.db.iterdump(), f"PRAGMA user_version = {database.VERSION};", ""]
    Path(__file__).with_name(f"format-{database.VERSION}.sql").write_text("\n".join(lines), "utf-8")
