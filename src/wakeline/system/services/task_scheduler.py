"""A Windows scheduled task."""

import getpass
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from xml.sax.saxutils import escape

from wakeline.system import paths
from wakeline.system.services._calls import ask, call

NAME = "Task Scheduler"
ENCODING = "utf-16"  # schtasks refuses UTF-8


def is_available() -> bool:
    return shutil.which("schtasks") is not None


def file() -> Path:
    return Path(paths.state("task.xml"))


def render(command: Sequence[str]) -> str:
    # RestartOnFailure does not cover a process that dies later, so a trigger repeats as well.
    return f"""\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>Wakes coding-agent sessions</Description></RegistrationInfo>
  <Triggers>
    <LogonTrigger><UserId>{escape(_user())}</UserId></LogonTrigger>
    <TimeTrigger>
      <Repetition><Interval>PT5M</Interval></Repetition>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="Author">
      <UserId>{escape(_user())}</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <AllowHardTerminate>false</AllowHardTerminate>
    <StartWhenAvailable>true</StartWhenAvailable>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>4</Priority>
    <RestartOnFailure><Interval>PT1M</Interval><Count>3</Count></RestartOnFailure>
  </Settings>
  <Actions Context="Author">{_action(command)}</Actions>
</Task>
"""


def runs(text: str, command: Sequence[str]) -> bool:
    return _action(command) in text


def is_enabled() -> bool:
    definition = ask("schtasks", "/query", "/tn", _task(), "/xml")
    return definition is not None and "<Enabled>false</Enabled>" not in definition


def enable() -> None:
    call("schtasks", "/create", "/f", "/tn", _task(), "/xml", str(file()))


def disable() -> None:
    call("schtasks", "/delete", "/f", "/tn", _task())


def start() -> None:
    call("schtasks", "/run", "/tn", _task(), timeout=5)


def _task() -> str:
    return f"wakeline-{getpass.getuser()}"  # all users share one list of tasks


def _user() -> str:
    return "\\".join(filter(None, (os.environ.get("USERDOMAIN"), getpass.getuser())))


def _action(command: Sequence[str]) -> str:
    program = escape(f'"{PureWindowsPath(command[0]).with_name("pythonw.exe")}"')  # no console
    arguments = escape(subprocess.list2cmdline(command[1:]))
    return f"<Exec><Command>{program}</Command><Arguments>{arguments}</Arguments></Exec>"
