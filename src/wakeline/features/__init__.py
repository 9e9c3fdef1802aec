"""The features, each in a folder of its own. `api.py` says what one consists of."""

import importlib
import time

from wakeline.core.settings import Settings
from wakeline.features.api import Context, Feature
from wakeline.store.database import Database

# Triggers hear of an event, chores run, and rules are asked in this order. A name with no reason
# beside it can stand anywhere.
ORDER = (
    # Before limit and budget: their rules would keep a continue waiting that is no longer wanted.
    "continues",
    # Before task: in the pass in which a job ends, the task's next round joins the job's wake.
    "job",
    "limit",
    # Before task: a task that ends with its run lets go of the session, which retry would then
    # take for one that is owed a continue.
    "retry",
    "schedule",
    "message",
    "task",
    # After task: a place that a task gives up is taken in the same pass.
    "queue",
    "budget",
    "ceiling",
    "discovery",
    "pruning",
    "presence",
    # After all that can start a run or write history, so that these see it in the same pass.
    "keep_awake",
    "notify",
)


def every() -> list[Feature]:
    return [importlib.import_module(f"{__name__}.{name}").FEATURE for name in ORDER]


def context(db: Database, settings: Settings) -> Context:
    """A context on the real clock."""
    return Context(db, time.time, settings, every())
