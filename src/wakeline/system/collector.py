"""Python's garbage collector, which would take a tenth of a short process's time."""

import atexit
import gc

# More than a command makes in loading its modules, none of which is garbage.
NEW_OBJECTS = 50_000


def collect_seldom() -> None:
    gc.set_threshold(NEW_OBJECTS)


def spare_exit() -> None:
    """Do not collect at the exit, where the system takes the memory back anyway."""
    atexit.register(gc.freeze)
