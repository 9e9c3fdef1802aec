"""What the architecture page promises, where neither mypy nor the import contracts can see it."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import wakeline
from wakeline import features, hosts

SOURCE = Path(wakeline.__file__).parent
MODULES = {path.relative_to(SOURCE).as_posix(): path for path in SOURCE.rglob("*.py")}
ADAPTERS = tuple(f"hosts/{host}/" for host in hosts.NAMES)
# A host's error can be of these kinds too, and the daemon deals in those.
ALSO_A_FAILURE = {"limit"}


def nodes(name, kind):
    tree = ast.parse(MODULES[name].read_text("utf-8"))
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def test_every_feature_folder_is_in_the_list():
    folders = {path.parent.name for path in SOURCE.glob("features/*/__init__.py")}
    assert sorted(features.ORDER) == sorted(folders)


def test_the_daemon_and_the_decision_name_no_kind_of_wake():
    kinds = {kind.name for feature in features.every() for kind in feature.kinds}
    # "message" is also a field of a run.
    kinds -= {*ALSO_A_FAILURE, "message"}
    for name in MODULES:
        if name.startswith("daemon/") or name == "core/decision.py":
            assert not kinds & {node.value for node in nodes(name, ast.Constant)}, name


def test_no_feature_sends_to_a_host():
    for name in MODULES:
        if name.startswith("features/"):
            assert "actor" not in {node.attr for node in nodes(name, ast.Attribute)}, name


def test_sql_is_written_only_in_the_store_and_beside_a_features_table():
    takes_sql = (
        r"\bdb\.execute(?!\(.BEGIN)|\b[A-Z_]{4,}\.(select|first|count|delete)\(|clock\.mend_wakes"
    )
    for name, path in MODULES.items():
        text = path.read_text("utf-8")
        has_table = name.startswith("features/") and " = Table(" in text
        if not has_table and not name.startswith(("store/", *ADAPTERS)):
            assert not re.search(takes_sql, text), name


def test_a_hosts_name_is_in_its_adapter_and_the_list_alone():
    for name, path in MODULES.items():
        if not name.startswith(ADAPTERS):
            found = re.findall("|".join(hosts.NAMES), path.read_text("utf-8").lower())
            assert found == (list(hosts.NAMES) if name == "hosts/api.py" else []), name


@pytest.mark.parametrize("host", hosts.NAMES)
def test_an_adapter_has_every_role(host):
    """A role is a subclass, and so is checked by mypy. The loaders assert that."""
    roles = (hosts.hooks, hosts.launcher, hosts.observer, hosts.actor, hosts.calls, hosts.capture)
    assert all(load(host) for load in roles) and hosts.installer(host).TESTED
    assert hosts.info(host).name == host and hosts.summariser(host) and hosts.project(host).FILES
    assert hosts.actor(host).ROUTES and list(hosts.launcher(host).FLAGS)
    assert bool(hosts.shell(host)) == (f"hosts/{host}/shell.py" in MODULES)
    assert bool(hosts.plugin(host)) == (f"hosts/{host}/install_plugin.py" in MODULES)


def test_the_hot_paths_load_nothing_slow():
    code = """if True:
        import sys
        before = set(sys.modules)
        import wakeline.hook, wakeline.line, wakeline.mcp.server
        from wakeline import hosts
        for host in hosts.NAMES:
            hosts.hooks(host), hosts.calls(host), hosts.shell(host), hosts.launcher(host)
        print(*set(sys.modules) - before)
    """
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "wakeline.hosts.api" in loaded
    assert not {"typing", "pathlib", "dataclasses", "sqlite3", "wakeline.features"} & set(loaded)
