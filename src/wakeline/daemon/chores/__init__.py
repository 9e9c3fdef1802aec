"""What the daemon does beside sending. Each public module here has one `CHORE` class."""

import importlib
import os

from wakeline.daemon.shift import Shift


class Chore:
    next_at: float | None = None  # when it wants a pass, should the daemon still run then
    pending = False  # whether the daemon must stay for it
    folders: tuple[str, ...] = ()  # a change in one of these starts a pass

    def __init__(self, shift: Shift) -> None:
        self.shift, self.context, self.db = shift, shift.context, shift.db

    def tick(self) -> None:
        """Called in every pass, inside a transaction. Slow work goes through `shift.plan`."""

    def close(self) -> None:
        """The daemon is about to exit."""


def every(shift: Shift) -> list[Chore]:
    entries = sorted(name.removesuffix(".py") for name in os.listdir(os.path.dirname(__file__)))
    modules = (importlib.import_module(f"{__name__}.{n}") for n in entries if n[0].isalpha())
    return [module.CHORE(shift) for module in modules]
