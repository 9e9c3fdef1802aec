"""Sending a notification. Each channel is a child process, and gets the text only as data."""

import html
import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

from wakeline.core.text import one_line
from wakeline.system import desktops, platforms, processes

TIMEOUT = 30.0
_MAC = ("on run a", "display notification (item 2 of a) with title (item 1 of a)", "end run")
# A toast needs a registered sender, and PowerShell is one on every Windows.
_WINDOWS = r"""
$ErrorActionPreference = 'Stop'
$message = [Console]::In.ReadToEnd() | ConvertFrom-Json
$manager = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]
$xml = $manager::GetTemplateContent([Windows.UI.Notifications.ToastTemplateType]::ToastText02)
$texts = $xml.GetElementsByTagName('text')
[void]$texts.Item(0).AppendChild($xml.CreateTextNode($message.title))
[void]$texts.Item(1).AppendChild($xml.CreateTextNode($message.body))
$app = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe'
$manager::CreateToastNotifier($app).Show([Windows.UI.Notifications.ToastNotification]::new($xml))
"""  # noqa: E501


class Message(NamedTuple):
    title: str
    body: str
    urgent: bool = False


class Channel(NamedTuple):
    name: str  # safe to show, which a URL is not: it holds a credential
    url: str = ""  # none for the desktop


DESKTOP = Channel("desktop")


def channels(desktop: bool, urls: Sequence[str]) -> list[Channel]:
    found = [DESKTOP] if desktop else []
    for number, url in enumerate(dict.fromkeys(urls), 1):
        scheme, separator, _ = url.strip().partition("://")
        kind = f" ({scheme})" if separator and scheme.isalnum() else ""
        found.append(Channel(f"URL {number}{kind}", url.strip()))
    return found


def no_desktop() -> str:
    """Why nothing can be shown on this machine's desktop, or "" if it may."""
    if not _desktop_call(Message("", "")):
        return "no notification tool was found; on Linux, install notify-send (libnotify)"
    signs = ("DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR")
    if platforms.is_macos() or desktops.is_windows() or any(map(os.environ.get, signs)):
        return ""
    return "there is no desktop session"


def send(channel: Channel, message: Message) -> str:
    """Returns what went wrong, or "". It may take `TIMEOUT` seconds."""
    if channel.url:
        order = json.dumps({"url": channel.url, **message._asdict()})
        call = processes.own_command("wakeline.system.apprise_child"), order
    elif found := _desktop_call(message):
        call = found
    else:
        return no_desktop()
    try:
        done = subprocess.run(
            call[0],
            input=call[1].encode(),
            capture_output=True,
            timeout=TIMEOUT,
            creationflags=processes.NO_WINDOW,
        )
    except subprocess.TimeoutExpired:
        return f"no answer in {TIMEOUT:g} seconds"
    except OSError as error:
        return str(error)
    if not done.returncode:
        return ""
    # Apprise's own errors may quote the URL.
    said = one_line((done.stdout if channel.url else done.stderr).decode(errors="replace"))
    return said or f"it exited with code {done.returncode}"


def _desktop_call(message: Message) -> tuple[list[str], str] | None:
    """The command and its input."""
    if desktops.is_windows() and (command := desktops.powershell(_WINDOWS)):
        return command, json.dumps(message._asdict())
    if platforms.is_macos() and (program := shutil.which("osascript")):
        script = [word for line in _MAC for word in ("-e", line)]
        return [program, *script, "--", message.title, message.body], ""
    if program := shutil.which("notify-send"):
        # The body is markup to the desktop, and has backslash escapes to notify-send.
        body = html.escape(message.body, quote=False).replace("\\", "\\\\")
        urgency = "--urgency=critical" if message.urgent else "--urgency=normal"
        return [program, "--app-name=wakeline", urgency, "--", message.title, body], ""
    return None
