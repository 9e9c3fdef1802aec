"""Each way of installing ends in a real host being woken."""

import sys
from pathlib import Path

import pytest

from wakeline.hosts.kit.fakes import Limit
from wakeline.setup.manifests import manifests

ROOT = Path(__file__).parents[2]
with_plugins = pytest.mark.parametrize("host", ["codex", "claude"], indirect=True)


def resumes_once(host, box):
    host.model.push(Limit(2))
    session = host.run("Do the work.")
    host.wait_woken(session)
    box.wait_quiet()
    return len(host.woken(session)) == 1


def install_plugin(host, box):
    if host.name == "codex":
        config = host.home / "config.toml"
        config.write_text(config.read_text().replace("plugins = false", "plugins = true"))
    verb = {"codex": "add", "claude": "install"}[host.name]
    for words in (("marketplace", "add", ROOT), (verb, "wakeline@wakeline")):
        done = box.run(host.binary, "plugin", *words)
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_plugin_files_are_current():
    found = [*ROOT.glob("plugins/**/*"), *ROOT.glob(".agents/**/*"), *ROOT.glob(".claude-plugin/*")]
    files = {p.relative_to(ROOT).as_posix(): p.read_text("utf-8") for p in found if p.is_file()}
    assert files == manifests(), "run: python -m wakeline.setup.manifests"


@pytest.mark.no_setup
@with_plugins
def test_the_plugin_alone_resumes_a_session(host, box):
    install_plugin(host, box)
    box.wakeline("trust-hooks")
    assert resumes_once(host, box)
    checks = {check["name"]: check["status"] for check in box.json("doctor")["checks"]}
    assert checks["plugin"] == checks["hooks fire"] == "ok"


@pytest.mark.no_setup
@with_plugins
def test_the_plugin_and_setup_together_wake_once(host, box):
    install_plugin(host, box)
    host.setup()
    assert resumes_once(host, box)


@pytest.mark.no_setup
@with_plugins
def test_project_scope_is_portable_and_works(host, box, tree):
    before = tree(box.project)
    box.wakeline("setup", "--yes", "--scope", "project")
    for _, data in tree(box.project).values():
        assert not any(local.encode() in (data or b"") for local in (str(box.root), sys.prefix))
    assert resumes_once(host, box)
    box.wakeline("doctor", "--scope", "project")

    box.wakeline("uninstall", "--yes", "--scope", "project")
    assert tree(box.project) == before


@pytest.mark.no_setup
@with_plugins
def test_odd_characters_in_the_state_folder_reach_hook_and_server(host, box):
    box.state = box.home / 'it\'s "50%" $HOME é'
    box.wakeline("setup", "--yes", "--no-service", "--state-dir", box.state)
    box.wait_quiet()
    assert resumes_once(host, box)
    assert not (box.home / "state").exists()


@pytest.mark.usually_on("claude", "codex")
def test_an_uninstall_names_what_is_pending_and_holds_it_until_the_next_setup(host, box):
    host.model.push(Limit(3600))
    host.run("Do the work.")
    wake = box.wait_wake(state="waiting")
    declined = box.wakeline("uninstall", input="n\n", check=False)
    assert declined.stderr.index(wake["id"]) < declined.stderr.index("Uninstall?")

    box.wakeline("uninstall", "--yes")
    box.wait_quiet()
    assert box.json("status")["enabled"] is False
    host.setup()
    assert box.json("status")["enabled"] and box.wakes(id=wake["id"], state="waiting")


def test_a_purge_ends_a_running_job_and_leaves_no_state(claude, box):
    session = claude.run("Do the work.")
    box.wakeline("run", "--session", session, "--", "sleep", "600")
    assert "running (1) are ended" in box.wakeline("uninstall", "--yes", "--purge").stderr
    box.wait_quiet()
    assert not box.state.exists()


@pytest.mark.no_setup
@with_plugins
@pytest.mark.parametrize("scope", ["user", "project"])
def test_the_model_is_offered_the_skill(host, box, scope):
    box.wakeline("setup", "--yes", "--no-service", "--scope", scope)
    host.run("Do the work.")
    skill = (ROOT / "src/wakeline/hosts/kit/SKILL.md").read_text("utf-8")
    description = skill.partition("description:")[2].strip(' "')[:40]
    listed_as = "wakeline/SKILL.md" if host.name == "codex" else description
    assert host.model.requests()[0].mentions(listed_as)
