"""One module per host, each with a class `Driver`. The `host` fixture runs once for each."""

import importlib
import pkgutil

NAMES = [module.name for module in pkgutil.iter_modules(__path__)]


def load(name):
    return importlib.import_module(f"{__name__}.{name}").Driver
