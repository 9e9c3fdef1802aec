"""Targets for what the system says: /proc, the variable TZ, and ssh."""

import contextlib
import functools
import io
import os
from datetime import datetime
from unittest import mock

from fuzz import mutate
from fuzz.seeds import NOW
from wakeline.machines import adding, ssh
from wakeline.system import confinement, local_zone, platforms, processes


def proc(data):
    """The kernel's layout is fixed, so the input is each name that a user can choose in it."""
    name = data.replace(b"\0", b"")[:4000]
    place = name
    for special in b"\\ \t\n":  # as in fs/proc_namespace.c, the kernel escapes only these
        place = place.replace(bytes([special]), b"\\%03o" % special)
    content = {
        "stat": b"7 (%s) T 6%s 99 0\n" % (name[:15], b" 0" * 17),
        "status": b"Name:\t%s\nUid:\t1 1 1 1\nCapBnd:\t0\n" % name[:15].replace(b"\n", b"\\n"),
        "mountinfo": b"2 1 0:1 /%s /a%s rw - tmpfs %s rw\n" % (place, place, place),
        "cmdline": name + b"\0",
        "environ": b"A=%s\0" % name,
        "dev": b"\n\n%s: 0\n" % place[:15],
    }

    def opened(path, mode="r"):
        given = content.get(os.path.basename(path), b"")
        return io.BytesIO(given) if "b" in mode else io.StringIO()

    with (
        mock.patch.object(platforms, "is_linux", lambda: True),
        mock.patch.object(processes, "open", opened, create=True),
        mock.patch.object(confinement, "open", opened, create=True),
        mock.patch("os.readlink", lambda path: "link"),
    ):
        text = os.fsdecode(name)
        assert processes.describe(7) == ("link", [text], {"A": text}, 6)
        assert processes.birth(7) == "99@" and processes.is_suspended(7)
        assert confinement.walls()["a container"]


def zone_variable(data):
    value = os.fsdecode(data[:1000].replace(b"\0", b"")).lstrip(
        ":/"
    )  # never the path of a real file
    zone = local_zone.of({"TZ": value})
    for day in range(0, 365, 3):
        assert datetime.fromtimestamp(NOW + day * 86400, zone).utcoffset() is not None


def ssh_output(data):
    """As what `ssh -G` prints for the destination, as its errors, and as a machine's homes.json."""
    text = data.decode(errors="replace")
    printed = iter([text])
    with mock.patch.object(ssh, "program", lambda: "ssh"), contextlib.suppress(ssh.NoAnswer):
        assert "BatchMode=yes" in ssh.safe_options(["a"], SSH_EXTRA, lambda _: next(printed, ""))
    for code in (1, ssh.FAILED):
        cause = ssh.cause("a", code, text[-4000:])
        assert cause and "\n" not in cause and "\x1b" not in cause
    assert all(isinstance(home.binary, str) for home in adding._homes(text))


NAMES = ["my (files) - a", "a\rb\x0cc", "R 1) \u2028\x85"]
ZONES = ["JST-9", "EST5EDT,M3.2.0/2,M11.1.0", "<+03>-3:30<+04>,J60,300/25", "Europe/London"]
SSH_EXTRA = {"BatchMode": "yes"}
SSH_OUTPUT = [
    "user jo\nproxyjump one.example,jo@[::1]:22\nforwardagent no\n",
    "Warning: a\nssh: connect to host a.example port 22: Connection refused\n",
    '[{"host": "codex", "binary": "/bin/codex", "env": {"PATH": "/bin"}}]',
]
TARGETS = {
    name: (target, functools.partial(mutate.of_words, seeds=good), 1)
    for name, target, good in (
        ("proc", proc, NAMES),
        ("zone-variable", zone_variable, ZONES),
        ("ssh-output", ssh_output, SSH_OUTPUT),
    )
}
