"""The promises hold in random histories, and the simulation notices when they do not.

The first history of a run has the run's seed, and each further one the next number.
"""

import collections
import time
import traceback

import pytest
from trials import SEED, SIZE

from sim.history import History
from wakeline.core import clients
from wakeline.daemon import obstacles, receipts
from wakeline.daemon.engine import Engine
from wakeline.features.api import Context
from wakeline.features.continues import arming
from wakeline.features.limit.rule import Limited
from wakeline.features.notify.batching import Notifying
from wakeline.features.task import fresh_session
from wakeline.features.task.tasks import TASKS
from wakeline.store.wakes import DELIVERIES

SEEDS = range(SEED, SEED + (SIZE or 30))
BATCH = 500  # in one test


def counts_of(history):
    db = history.sim.db
    return {
        "histories": 1,
        "steps": len(history.steps),
        "passes of the daemon": history.sim.passes,
        "crashes of the daemon": len(history.sim.crashes),
        "refusals for a limit": len(history.host.refusals),
        "messages delivered": len(history.host.inputs),
        "tasks": TASKS.count(db),
        "tasks done": TASKS.count(db, "state = 'done'"),
        "tasks out of budget or rounds": TASKS.count(db, "state = 'exhausted'"),
        "tasks with several sessions": TASKS.count(db, "earlier_sessions != '[]'"),
        "tasks that changed hosts": db.execute(
            "SELECT count(DISTINCT wake) FROM history WHERE what = 'switched'"
        ).fetchone()[0],
    }


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("first", SEEDS[::BATCH])
def test_the_promises_hold(first, record_property):
    counts, broken, began = collections.Counter(), [], time.process_time()
    for seed in range(first, min(first + BATCH, SEEDS.stop)):
        history = History(seed)
        try:
            history.play()
        except Exception:
            broken.append(seed)
            print(f"Seed {seed}:", *history.story, traceback.format_exc(-1), sep="\n")
        counts.update(counts_of(history))
    counts["histories with a broken promise"] = len(broken)
    counts["seconds of CPU"] = time.process_time() - began
    record_property("counts", dict(counts))
    assert not broken, f"to repeat one: scripts/trial histories 1 {broken[0]} -k promises"


def resend_without_looking_for_the_receipt(monkeypatch):
    start = Engine._distrust_hints

    def planted(engine):
        start(engine)
        for delivery in DELIVERIES.select(engine._db, "state = 'sending'"):
            receipts.give_back(engine._runtime, delivery, "restarted")

    monkeypatch.setattr(Engine, "_distrust_hints", planted)


def resume_a_clients_session_unasked(monkeypatch):
    monkeypatch.setattr(clients, "needs_consent", lambda session, settings: False)


def start_a_fresh_session_without_the_tasks_flags(monkeypatch):
    real = fresh_session.move

    def planted(context, task, like):
        return real(context, task, like._replace(launch={**like.launch, "flags": []}))

    monkeypatch.setattr(fresh_session, "move", planted)


def confirm_a_cancel_without_taking_the_message_back(monkeypatch):
    monkeypatch.setattr(
        Context, "withdraw", lambda self, wake, why: self.settle(wake, "cancelled", why)
    )


def keep_a_continue_after_esc(monkeypatch):
    real = arming.cancel

    def planted(context, session, at, reason):
        if "interrupted" not in reason:
            real(context, session, at, reason)

    monkeypatch.setattr(arming, "cancel", planted)


def ignore_limits_for_messages(monkeypatch):
    real = Limited.earliest

    def planted(rule, wake, facts):
        return None if wake.kind == "message" else real(rule, wake, facts)

    monkeypatch.setattr(Limited, "earliest", planted)


def find_an_obstacle_only_at_the_reset(monkeypatch):
    monkeypatch.setattr(obstacles, "foresee", lambda runtime, session: session)


def only_log_that_a_wake_has_failed(monkeypatch):
    real = Notifying._notice

    def planted(chore, entry):
        return None if entry.what == "failed" else real(chore, entry)

    monkeypatch.setattr(Notifying, "_notice", planted)


# The promise, its bug, the complaint, and the steps without which a history is not worth playing.
PLANTED = [
    (2, resend_without_looking_for_the_receipt, "ran twice", "send crash"),
    (3, resume_a_clients_session_unasked, "with more rights", "send kill_or_reopen"),
    (3, start_a_fresh_session_without_the_tasks_flags, "with other flags", "add_to_the_backlog"),
    (4, confirm_a_cancel_without_taking_the_message_back, "a cancel", "work send_and_cancel"),
    (4, keep_a_continue_after_esc, "goes on after Esc", "press_esc"),
    (5, ignore_limits_for_messages, "sent during a limit", "meet_a_limit send"),
    (10, find_an_obstacle_only_at_the_reset, "not warned in time", "lose_rights"),
    (10, only_log_that_a_wake_has_failed, "stopped in silence", "have_the_host_fail add_to"),
]


def has_in_order(history, beginnings):
    names = (method.__name__ for method in history.steps)
    return all(any(name.startswith(each) for name in names) for each in beginnings.split())


@pytest.mark.slow
@pytest.mark.parametrize(("promise", "plant", "complaint", "steps"), PLANTED)
def test_a_planted_bug_is_caught(monkeypatch, record_property, promise, plant, complaint, steps):
    plant(monkeypatch)
    for history in map(History, range(20_000)):
        try:
            if has_in_order(history, steps):
                history.play()
        except AssertionError as error:
            if complaint in str(error):  # a bug may break other promises too
                record_property("counts", {f"planted bugs caught for promise {promise}": 1})
                return
    pytest.fail("no history showed it")
