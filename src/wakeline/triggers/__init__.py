"""The causes of wakes. Each public module or folder here has one `TRIGGER`."""

import importlib
import os
import time

from wakeline.core.settings import Settings
from wakeline.store.database import Database
from wakeline.triggers.base import Context, Trigger


def every() -> list[Trigger]:
    entries = sorted(name.removesuffix(".py") for name in os.listdir(os.path.dirname(__file__)))
    names = [name for name in entries if name[0].isalpha() and name != "base"]
    return [importlib.import_module(f"{__name__}.{name}").TRIGGER for name in names]


def context(db: Database, settings: Settings) -> Context:
    """A context on the real clock."""
    return Context(db, time.time, settings, every())
