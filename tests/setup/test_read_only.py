"""A file that cannot be written costs nothing else, and the user is told what to write in it."""

import json
import sys
import tomllib

import pytest
from harness.box import WAKELINE

from wakeline.hosts.kit.fakes import Limit
from wakeline.system import services

pytestmark = pytest.mark.posix

SETUP = ("setup", "--yes", "--no-service")
SHARED = [
    ("claude", "settings.json"),
    ("codex", "hooks.json"),
    ("codex", "config.toml"),
    ("opencode", "tui.json"),
]


def move_to_store(box, path):
    """Make `path` a link into a read-only folder, as Nix does. Returns the real file."""
    real = box.root / "store" / path.name
    real.parent.mkdir()
    real.write_text(path.read_text() if path.exists() else "{}\n")
    path.unlink(missing_ok=True)
    path.symlink_to(real)
    real.parent.chmod(0o555)
    return real


@pytest.fixture(autouse=True)
def _removable(box):
    yield
    for folder in filter(lambda path: path.is_dir() and not path.is_symlink(), box.root.rglob("*")):
        folder.chmod(0o755)


@pytest.mark.no_setup
@pytest.mark.parametrize(("host", "name"), SHARED, indirect=["host"])
def test_the_rest_is_set_up_and_what_is_printed_completes_it(host, box, name):
    path = host.home / name
    real = move_to_store(box, path)
    before = real.read_text()
    done = box.json(*SETUP)
    assert done["by_hand"] == [str(path)] and real.read_text() == before and path.is_symlink()
    assert (host.home / "skills/wakeline/SKILL.md").exists()
    doctor = box.wakeline("doctor", "--host", host.name, check=False)
    assert doctor.returncode == 1 and "read-only" in doctor.stdout

    texts = [note.partition("\n")[2] for note in done["notes"] if "Add this to it" in note]
    if name.endswith(".toml"):
        real.write_text("\n\n".join([before, *texts]))
    else:
        [text] = texts
        real.write_text(json.dumps(json.loads(before) | json.loads(text)))
    assert "partly" not in box.wakeline(*SETUP).stdout
    box.wakeline("doctor", "--host", host.name)
    host.model.push(Limit(2))
    host.wait_woken(host.run("Do the work."))


@pytest.mark.parametrize(("host", "name"), SHARED, indirect=["host"])
def test_uninstall_takes_out_the_rest_and_shows_what_stays(host, box, name):
    real = move_to_store(box, host.home / name)
    before = real.read_text()
    said = box.wakeline("uninstall", "--yes").stdout
    assert "but for what is read-only" in said and f"{host.home / name} is a link" in said
    assert real.read_text() == before and not (host.home / "skills/wakeline").exists()


def test_a_read_only_folder_of_skills_is_named(box, claude_home):
    (claude_home / "skills").mkdir(0o555)
    said = box.wakeline(*SETUP).stdout
    assert "hooks.json is in a read-only folder" in said and "wakeline setup --print" in said
    assert "wakeline" in (claude_home / "settings.json").read_text()


def test_hooks_that_a_read_only_file_turns_off_are_not_said_to_be_turned_on(box, claude_home):
    (claude_home / "settings.json").write_text('{"disableAllHooks": true, "env": {"KEY": "hush"}}')
    (claude_home / "settings.json").chmod(0o444)
    done = box.wakeline(*SETUP)
    assert "Remove disableAllHooks" in done.stdout and "is turned off" not in done.stderr
    assert "hush" not in done.stdout + done.stderr


def test_a_hard_link_stays_one(box, claude_home):
    other = box.home / "dotfile.json"
    other.write_text("{}")
    (claude_home / "settings.json").hardlink_to(other)
    box.wakeline(*SETUP)
    assert "wakeline" in other.read_text() and other.samefile(claude_home / "settings.json")


@pytest.mark.no_setup
@pytest.mark.skipif(sys.platform != "linux", reason="it needs a private mount")
def test_a_file_that_is_mounted_by_itself_is_edited(codex, box):
    config = codex.home / "config.toml"
    mounted = ["bwrap", "--dev-bind", "/", "/", "--bind", config, config]
    done = box.run(*mounted, WAKELINE, *SETUP)
    assert done.returncode == 0, done.stderr
    assert "wakeline" in tomllib.loads(config.read_text())["mcp_servers"]
    # Codex's own writer replaces the file, which a mount does not allow.
    assert "Codex cannot write" in done.stdout and done.stdout.count("trusted_hash") == 8


@pytest.mark.skipif(sys.platform != "linux", reason="it has a stand-in for systemd alone")
def test_a_read_only_service_file_is_left_to_the_user(box, claude_home):
    box.script("systemctl", 'case $* in *UnitPath*) echo "$HOME/.config/systemd/user" ;; esac')
    unit = services.manager().file()
    unit.parent.mkdir(0o555, parents=True)
    [note] = box.json("setup", "--yes", "--no-linger")["notes"]
    assert (claude_home / "skills/wakeline").exists() and not unit.exists()

    unit.parent.chmod(0o755)
    unit.write_text(note.partition("\n")[2] + "\n")
    unit.parent.chmod(0o555)
    assert box.json("setup", "--yes", "--no-linger")["service"]
    assert f"remove {unit} yourself" in box.wakeline("uninstall", "--yes").stdout
    assert unit.exists() and not (claude_home / "skills/wakeline").exists()
