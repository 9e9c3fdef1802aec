"""The service files, parsed, and the calls to each manager, against stand-ins that log them."""

import plistlib
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from wakeline.core.errors import UserError
from wakeline.setup import own_checks, service
from wakeline.system import services
from wakeline.system.services import launchd, systemd, task_scheduler

ODD = '/it\'s "50%" $HOME <é> & co'
COMMAND = [f"{ODD}/python", "-P", "-m", "wakeline.daemon", "--service", "--state-dir", ODD]


@pytest.fixture
def calls(box):
    """The command lines so far. A program fails while a file `refuse` names its arguments."""
    log, refuse = box.root / "calls", box.root / "refuse"
    log.touch()
    for name in ("launchctl", "schtasks", "systemctl", "loginctl"):
        box.script(
            name,
            f"""echo "{name} $*" >>{log}
            if echo "$*" | grep -qsf {refuse}; then echo Denied >&2; exit 1; fi
            case $* in
              *UnitPath*) echo "$HOME/.config/systemd/user" ;;
              *Linger*) grep -q enable-linger {log} && echo yes || echo no ;;
            esac""",
        )
    return lambda: log.read_text().splitlines()


def use(monkeypatch, manager):
    monkeypatch.setattr(services, "manager", lambda: manager)
    monkeypatch.setattr(launchd, "account_home", Path.home)


def status(name):
    return next(check.status for check in own_checks.checks() if check.name == name)


def test_the_launchd_agent_restarts_after_a_crash_only_and_spares_its_children():
    agent = plistlib.loads(launchd.render(COMMAND).encode())
    assert agent["ProgramArguments"] == COMMAND
    assert agent["RunAtLoad"] and agent["AbandonProcessGroup"]
    assert agent["KeepAlive"] == {"SuccessfulExit": False}
    assert launchd.file().name == f"{agent['Label']}.plist"


def test_the_task_starts_at_logon_without_elevation_or_a_time_limit():
    command = [r"C:\Users\Zoë & co\python.exe", *COMMAND[1:-1], r"C:\Users\Zoë & co\state"]
    task = ElementTree.fromstring(task_scheduler.render(command).encode(task_scheduler.ENCODING))
    assert task.tag == "{http://schemas.microsoft.com/windows/2004/02/mit/task}Task"
    values = {node.tag.partition("}")[2]: node.text for node in task.iter()}
    assert values["Command"] == r'"C:\Users\Zoë & co\pythonw.exe"'
    assert values["Arguments"].endswith(r'--service --state-dir "C:\Users\Zoë & co\state"')
    assert task.find("{*}Triggers/{*}LogonTrigger/{*}UserId").text == values["UserId"]
    assert task.find("{*}Triggers/{*}TimeTrigger/{*}Repetition") is not None
    assert (values["RunLevel"], values["LogonType"]) == ("LeastPrivilege", "InteractiveToken")
    assert (values["ExecutionTimeLimit"], values["StopIfGoingOnBatteries"]) == ("PT0S", "false")


def test_the_unit_keeps_odd_characters_literal():
    odd = r"""/it's \"50%%\" $$HOME <é> & co"""
    assert (
        f'ExecStart=/bin/sh -c "exec \\"$$0\\" \\"$$@\\"" "{odd}/python" -P -m wakeline.daemon'
        f' --service --state-dir "{odd}"'
    ) in systemd.render(COMMAND).splitlines()


@pytest.mark.posix
@pytest.mark.parametrize(
    ("manager", "verbs"),
    [
        (systemd, ["--user enable", "--user start", "--user disable"]),
        (launchd, ["bootstrap gui/", "kickstart gui/", "bootout gui/"]),
        (task_scheduler, ["/create /f", "/run /tn", "/delete /f"]),
    ],
)
def test_a_service_is_registered_started_and_removed(box, calls, monkeypatch, manager, verbs):
    use(monkeypatch, manager)
    assert not services.start() and not calls()
    service.install(linger=False)
    assert verbs[0] in calls()[-2] and calls()[-2].endswith(str(manager.file()))
    assert services.start() and verbs[1] in calls()[-1]
    assert status("service") == "ok"

    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", "/moved/python")
        assert not services.start() and status("service") == "fail"
    service.remove()
    assert verbs[2] in calls()[-1] and not manager.file().exists()
    assert status("service") == "warn"


@pytest.mark.posix
def test_the_manager_of_another_home_is_not_used(box, calls):
    box.script("systemctl", "echo /home/somebody/.config/systemd/user")
    assert not systemd.is_available() and not launchd.is_available()


@pytest.mark.posix
def test_a_refused_service_leaves_no_file(box, calls, monkeypatch):
    use(monkeypatch, task_scheduler)
    (box.root / "refuse").write_text("/create")
    with pytest.raises(UserError, match="schtasks refused: Denied"):
        service.install(linger=False)
    assert not task_scheduler.file().exists()


@pytest.mark.posix
def test_a_foreign_unit_is_neither_replaced_nor_removed(box, calls, monkeypatch):
    use(monkeypatch, systemd)
    systemd.file().parent.mkdir(parents=True)
    systemd.file().write_text("[Service]\nExecStart=/bin/true\n")
    with pytest.raises(UserError, match="not written by it"):
        service.install(linger=False)
    assert not service.remove().data["removed"] and systemd.file().exists()


@pytest.mark.skipif(sys.platform != "linux", reason="lingering is systemd's")
def test_lingering_is_asked_for_and_undone(box, calls, claude_home):
    assert "after you log out" in box.wakeline("setup", input="y\nn\n").stderr
    assert status("lingering") == "warn"
    box.wakeline("setup", input="y\n")
    assert status("lingering") == "ok"
    box.wakeline("uninstall", "--yes")
    assert "loginctl --no-ask-password disable-linger" in calls()
