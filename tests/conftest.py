"""Fixtures that keep every test away from the real home. README.md says how to use them."""

import os
import tempfile
import time
from pathlib import Path

import pytest
from harness import drivers, host_faults
from harness.box import Box

from wakeline.hosts.kit import fakes

_BOX = pytest.StashKey[Box]()


def pytest_addoption(parser):
    parser.addoption("--host", choices=drivers.NAMES, help="Run only the tests on this real host.")
    parser.addoption("--portable", action="store_true", help="Take the ways of macOS on Linux.")
    parser.addoption("--sample", action="store_true", help="Run only the portable sample.")
    parser.addoption("--usual", action="store_true", help="Heed the marker `usually_on`.")


def pytest_configure(config):
    tempfile.gettempdir()  # it is cached at its first use, which must not be in a short-lived box
    config.addinivalue_line("markers", "no_setup: the host fixtures do not run `wakeline setup`")


@pytest.hookimpl(tryfirst=True)  # before -m reads the markers
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "add_host" in getattr(item, "fixturenames", ()):
            item.add_marker("hosts")
            item.add_marker(pytest.mark.flaky(reruns=2, only_rerun="HostFault"))
        if not item.get_closest_marker("timeout"):
            item.add_marker(pytest.mark.timeout(900 if _has(item, "platforms") else 240))
    if os.name == "nt":
        _keep_only(config, items, lambda item: not _has(item, "posix", "hosts"))
    if host := config.getoption("--host"):
        _keep_only(config, items, lambda item: _drives(item, host))
    if config.getoption("--portable"):
        _keep_only(config, items, _is_portable)
    if config.getoption("--sample"):
        _keep_only(config, items, _is_in_portable_sample)
    if config.getoption("--usual"):
        _keep_only(config, items, _is_usual)
    # Short tests come last, so that every worker is busy until the end.
    items.sort(key=lambda item: (not _has(item, "long"), not _has(item, "hosts")))


def _is_portable(item):
    """A test on OpenCode or Copilot CLI is left out only to save time."""
    is_costly = _drives(item, "opencode") or _drives(item, "copilot")
    return not _has(item, "linux_only") and not is_costly


def _is_in_portable_sample(item):
    marker = item.get_closest_marker("portable_sample")
    return marker is not None and _drives(item, *marker.args)


def _is_usual(item):
    marker = item.get_closest_marker("usually_on")
    return marker is None or any(_drives(item, host) for host in marker.args)


def _keep_only(config, items, is_wanted):
    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


def _drives(item, host):
    """Whether the test is on that real host, by a fixture or a parameter."""
    values = item.callspec.params.values() if hasattr(item, "callspec") else ()
    names = [*item.fixturenames, *(value for value in values if isinstance(value, str))]
    return _has(item, "hosts") and any(name in (host, f"old_{host}") for name in names)


def _has(item, *markers):
    return any(map(item.get_closest_marker, markers))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except Exception as error:
        fault = host_faults.find(item.stash[_BOX].report()) if _has(item, "hosts") else None
        if fault:
            raise fault from error
        raise


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and call.when != "teardown" and _BOX in item.stash:
        report.sections += [(title, text) for title, text in item.stash[_BOX].report() if text]
    return report


def _use_environment(env):
    os.environ.clear()
    os.environ.update(env)
    if os.name == "posix":
        time.tzset()


@pytest.fixture(autouse=True)
def _private_user(request):
    """Make this process, too, the box's user for the length of the test."""
    outer = dict(os.environ)
    with Box() as box:
        try:
            _use_environment(box.env)
            box.refuse_unless_private({**os.environ, "HOME": str(Path.home())})
            if request.config.getoption("--portable"):
                box.make_portable()
            request.node.stash[_BOX] = box
            yield box
        finally:
            _use_environment(outer)


@pytest.fixture
def box(_private_user):
    _private_user.folder("project")
    return _private_user


@pytest.fixture
def add_host(box, request):
    """A function that puts a real host into the box, and sets wakeline up for it."""
    models = []

    def add(name, pin=None):
        models.append(fakes.load(name).__enter__())
        host = drivers.load(name)(box, models[-1], pin)
        if not _has(request.node, "no_setup"):
            host.setup()
        return host

    yield add
    box.end_processes()  # while the backend's port is still ours
    for model in models:
        model.__exit__()


@pytest.fixture(params=drivers.NAMES)
def host(request, add_host):
    return add_host(request.param)


@pytest.fixture
def old_codex(add_host):
    return add_host("codex", pin="old_codex")


def _fixture_for(name):
    return pytest.fixture(name=name)(lambda add_host: add_host(name))


# `codex`, `claude` and so on: one fixture for each driver.
globals().update({f"_{name}": _fixture_for(name) for name in drivers.NAMES})
