"""What confines a process from outside: a container, namespaces, seccomp, Landlock or Seatbelt.

Each is a *wall*, with a name for people and one or more marks. Two processes are behind the same
wall if they share a mark. A mark says what the wall is like, not which one it is, so that it
outlasts a reboot or the restart of a container. Hooks call this, so it reads only a few files.
"""

from __future__ import annotations

import binascii
import os
import sys

from wakeline.system import platforms

Walls = dict[str, list[str]]

OWN_MOUNTS = "a mount namespace"
# The kernel gives its first namespaces these numbers: see include/linux/proc_ns.h.
_FIRST_PID, _FIRST_USER, _FIRST_IPC = "pid:[4026531836]", "user:[4026531837]", "ipc:[4026531839]"
# What is mounted below these comes and goes, or differs each time that one container is started.
_CHANGING = (
    *("/proc/", "/sys/", "/dev/", "/run/", "/media/", "/snap/", "/mnt/wsl", "/usr/lib/wsl"),
    *("/usr/lib/modules", "/var/lib/docker", "/etc/host", "/etc/resolv.conf", "/init"),
)
# The loopback, and the kernel's fallback tunnels.
_IN_EVERY_NETWORK = {
    *("lo", "sit0", "tunl0", "gre0", "gretap0", "erspan0"),
    *("ip_vti0", "ip6_vti0", "ip6tnl0", "ip6gre0"),
}
_AF_UNIX, _SO_NETNS_COOKIE = 1, 71
_MAX_LANDLOCK_LAYERS = 16


def walls() -> Walls:
    """The walls around this process. On an ordinary machine there are none."""
    if platforms.is_linux():
        return {name: marks for name, marks in _on_linux().items() if marks}
    elif sys.platform == "darwin":  # no switch can give Linux that call
        return {"a Seatbelt profile": ["on"]} if _in_seatbelt() else {}
    else:
        return {}


def lacking(wanted: Walls, present: Walls) -> list[str]:
    """The names of the `wanted` walls that are not among those `present`."""
    names = [name for name, marks in wanted.items() if not {*marks} & {*present.get(name, ())}]
    return sorted(names)


def is_inside(inner: Walls, outer: Walls) -> bool:
    """Whether `inner` is the more confined. Of two different sandboxes, neither may be."""
    return len(inner) > len(outer)


def _on_linux() -> Walls:
    status = dict(line.partition(":\t")[::2] for line in _read("self/status").splitlines())
    if not status:
        return {"a sandbox with no /proc": ["on"]}
    mounts, first_mounts = _read("self/mountinfo"), _read("1/mountinfo")
    own_mounts = bool(first_mounts) and _root_mount(mounts) != _root_mount(first_mounts)
    contained = _link("self/ns/pid") != _FIRST_PID
    own_network = _has_own_network()
    networks = _networks() if own_mounts or contained or own_network else []
    view = [_view(mounts, network) for network in networks]
    # Root has every capability that it may have, unless something takes them away.
    is_root = status["Uid"].split()[1] == "0"
    capabilities = status["CapEff" if is_root else "CapBnd"]
    every_capability = (2 << int(_read("sys/kernel/cap_last_cap") or 0)) - 1
    no_new_privileges = status.get("NoNewPrivs") == "1"
    # Landlock needs one of these, and hides every process that is outside it.
    may_be_locked = (no_new_privileges or is_root) and not _link("1/exe")
    layers = _landlock_layers() if may_be_locked else 0
    label = _read("self/attr/current").strip("\0\n")
    enforced = label.endswith("(enforce)") or (":" in label and "unconfined" not in label)
    found = {
        "a container": [*view, _container()] if contained else [],
        OWN_MOUNTS: view if own_mounts else [],
        "a network namespace": networks if own_network else [],
        "a PID namespace": ["on"] if len(status.get("NSpid", "").split()) > 1 else [],
        "a user namespace": [" ".join(_read("self/uid_map").split())],
        "an IPC namespace": ["on"],
        "seccomp": [status.get("Seccomp_filters", "1")] if status.get("Seccomp") == "2" else [],
        "no_new_privs": ["on"] if no_new_privileges else [],
        "Landlock": [str(layers)] if layers else [],
        "an AppArmor or SELinux profile": [label.partition(":c")[0]] if enforced else [],
        "fewer capabilities": [capabilities],
    }
    if _link("self/ns/user") in ("", _FIRST_USER):
        del found["a user namespace"]
    if _link("self/ns/ipc") in ("", _FIRST_IPC):
        del found["an IPC namespace"]
    if int(capabilities, 16) == every_capability:
        del found["fewer capabilities"]
    return found


def _lines(mounts: str) -> list[str]:
    """Not by `splitlines`, which also splits at characters that a folder's name may hold."""
    return [line for line in mounts.split("\n") if line]


def _root_mount(mounts: str) -> str:
    """The id of the mount at `/`, which each mount namespace and chroot has of its own."""
    rows = (line.split(" ", 5) for line in _lines(mounts))
    return next((row[0] for row in rows if row[4] == "/"), "")


def _view(mounts: str, network: str) -> str:
    """A checksum of what is mounted where and whether it can be written, and of the network."""
    # A PID namespace within a container shows only in a second /proc, on top of the first.
    lasting = {network, f"{mounts.count(' /proc ')} of /proc"}
    for line in _lines(mounts):
        _, _, _, source, place, options, _ = line.split(" ", 6)
        if not place.startswith(_CHANGING):
            lasting.add(f"{source} {place} {options[:2]} {line.partition(' - ')[2].split()[0]}")
    return f"{binascii.crc32(os.fsencode(' '.join(sorted(lasting)))):08x}"


def _container() -> str:
    """This very run of the container, which stays the same if something is mounted in it."""
    started = _read("1/stat").rpartition(")")[2].split()[19:20]
    return " ".join([_read("sys/kernel/random/boot_id")[:8], _link("self/ns/pid"), *started])


def _has_own_network() -> bool:
    try:
        return os.stat("/proc/self/net/dev").st_ino != os.stat("/proc/1/net/dev").st_ino
    except OSError:
        return False  # other users' processes are hidden


def _networks() -> list[str]:
    """Marks of the network: whether it is cut off, and which very one it is in this boot.

    Routes come and go with the Wi-Fi, so what counts is a device that a new namespace lacks.
    """
    import _socket

    devices = {line.partition(":")[0].strip() for line in _read("self/net/dev").splitlines()[2:]}
    marks = ["connected" if devices - _IN_EVERY_NETWORK else "cut off"]
    try:
        probe = _socket.socket(_AF_UNIX)
        cookie = probe.getsockopt(_socket.SOL_SOCKET, _SO_NETNS_COOKIE, 8)
        probe.close()
    except OSError:  # before Linux 5.14, or forbidden by the sandbox
        return marks
    return [*marks, f"{_read('sys/kernel/random/boot_id')[:8]} {cookie.hex()}"]


def _landlock_layers() -> int:
    """The kernel does not tell, but it has room for only so many: a thread counts what is left."""
    import ctypes
    import threading

    libc, room = ctypes.CDLL(None), []
    create_ruleset, restrict_self, set_no_new_privs = 444, 446, 38
    forbids = ctypes.c_uint64(1 << 11)  # making a block device
    if (ruleset := libc.syscall(create_ruleset, ctypes.byref(forbids), ctypes.c_size_t(8), 0)) < 0:
        return 0

    def fill() -> None:  # both calls bind this thread alone
        libc.prctl(set_no_new_privs, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        tries = range(_MAX_LANDLOCK_LAYERS)
        room.append(sum(libc.syscall(restrict_self, ruleset, 0) == 0 for _ in tries))

    thread = threading.Thread(target=fill)
    thread.start()
    thread.join()
    os.close(ruleset)
    return _MAX_LANDLOCK_LAYERS - room[0]


def _in_seatbelt() -> bool:
    import ctypes

    # With no operation to ask about, it says whether the process has any profile.
    return bool(ctypes.CDLL(None).sandbox_check(os.getpid(), None, 0) == 1)


def _read(name: str) -> str:
    try:
        with open(f"/proc/{name}", "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def _link(name: str) -> str:
    try:
        return os.readlink(f"/proc/{name}")
    except OSError:
        return ""
