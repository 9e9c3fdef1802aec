"""Installing outside the checkout, and updating. No index is used."""

import json
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from wakeline.core.errors import UserError
from wakeline.hosts.kit.fakes import Shell
from wakeline.setup import origin, update

pytestmark = [pytest.mark.posix, pytest.mark.no_setup]

ROOT = Path(__file__).parents[2]
# pip reads this variable backwards: "false" turns the isolated build, and its downloads, off.
OFFLINE = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "false", "PIP_NO_COMPILE": "false"}
LIVE = ("--live", "--timeout", "3m")  # the machine may be busy


def run(box, *command, **options):
    done = box.run(*command, env=OFFLINE, timeout=200, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def commit(box, source, *tag):
    git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com")
    for words in (("init",), ("add", "."), ("commit", "-m", "A change"), ("tag", *tag)):
        run(box, *git, *words)


@pytest.fixture
def source(box):
    path = box.root / "source"
    shutil.copytree(ROOT / "src", path / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, path)
    return path


@pytest.fixture
def venv(box):
    """Where install.sh puts wakeline, already holding everything that wakeline needs."""
    path = box.home / ".local/share/wakeline/venv"
    run(box, sys.executable, "-m", "venv", "--without-pip", path)
    [site] = path.glob("lib/*/site-packages")
    (libraries := box.root / "libraries").mkdir()
    for folder in filter(lambda name: name.endswith("-packages"), sys.path):
        for entry in Path(folder).iterdir():
            if "wakeline" not in entry.name and not (libraries / entry.name).exists():
                (libraries / entry.name).symlink_to(entry)
    (site / "libraries.pth").write_text(str(libraries))
    (box.bin / "wakeline").unlink()
    (box.bin / "wakeline").symlink_to(path / "bin" / "wakeline")
    return path


@pytest.mark.long
def test_a_wheel_resumes_both_hosts_and_its_removal_harms_no_turn(box, codex, claude, source, venv):
    run(box, Path(sysconfig.get_path("scripts"), "hatchling"), "build", "-t", "wheel", cwd=source)
    run(box, venv / "bin/python", "-m", "pip", "install", *source.glob("dist/*.whl"))
    shutil.rmtree(source)
    checks = json.loads(run(box, "wakeline", "doctor", *LIVE, "--json"))["checks"]
    assert {check["host"]: check["status"] for check in checks} == {"codex": "ok", "claude": "ok"}
    assert "which is gone" in box.run("wakeline", "update", "--check").stderr

    run(box, "wakeline", "setup", "--yes", "--no-service")
    box.wait_quiet()
    run(box, venv / "bin/python", "-m", "pip", "uninstall", "--yes", "wakeline")
    for host in (codex, claude):
        host.model.push(Shell("echo step-$((40 + 2))"))
        assert host.start("Do the work.", *host.unrestricted()).wait() == 0
        assert "step-42" in host.model.requests()[-1].text


@pytest.mark.timeout(600)
@pytest.mark.long
def test_a_git_url_installs_updates_and_pins(box, codex, source, venv):
    def news():
        return json.loads(run(box, "wakeline", "update", "--check", "--json"))["update_available"]

    commit(box, source, "v1")
    run(box, ROOT / "install.sh", source.as_uri(), "--yes", "--no-service")
    assert str(venv) in (codex.home / "hooks.json").read_text()
    run(box, "wakeline", "doctor", *LIVE)
    assert news() is False

    tui = codex.open()
    session = tui.ask("Do the work.").session
    hooks = source / "src/wakeline/hosts/codex/install_hooks.py"
    hooks.write_text(hooks.read_text().replace('"timeout": 30', '"timeout": 31'))
    commit(box, source)
    assert news() is True
    run(box, "wakeline", "update", "--yes")
    assert '"timeout": 31' in (codex.home / "hooks.json").read_text()
    run(box, "wakeline", "doctor")
    run(box, "wakeline", "send", "--session", session, "Still there?")
    assert "Still there?" in codex.wait_woken(session).text

    run(box, ROOT / "install.sh", source, "--version", "v1", "--no-setup")
    assert '"timeout": 31' not in next(venv.rglob("install_hooks.py")).read_text()
    assert news() is False


def test_the_installer_refuses_a_folder_that_is_no_checkout(box):
    done = box.run(ROOT / "install.sh", box.project)
    assert done.returncode == 2 and "not a checkout" in done.stderr


def test_an_unrecorded_source_is_never_guessed(monkeypatch):
    monkeypatch.setattr(origin, "find", lambda: origin.Origin("pip", {}))
    with pytest.raises(UserError, match="no index is guessed"):
        update.update(lambda *_: True, check=False)


@pytest.mark.parametrize("installer", ["pip", "uv", "pipx"])
def test_an_upgrade_names_its_source(box, monkeypatch, installer):
    address = "git+https://example.com/wakeline@main"
    box.script(installer, "")
    record = {"main_package": {"package_or_url": address}}
    (box.root / "pipx_metadata.json").write_text(json.dumps(record))
    monkeypatch.setattr(sys, "prefix", str(box.root))
    vcs = {"vcs": "git", "requested_revision": "main"}
    found = origin.Origin(installer, {"url": "https://example.com/wakeline", "vcs_info": vcs})
    assert all(command[-1].endswith(address) for command in origin.upgrade_commands(found))
