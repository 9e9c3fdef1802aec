"""A user with an ssh of their own, and their machines: each a box behind a real sshd on loopback.

ssh and sshd find a home through the passwd entry, whatever HOME says. So the `ssh` on the user's
PATH is given a config that names every file it uses, and each sshd runs under bubblewrap with a
passwd file whose only account lives in its box. That needs no root.
"""

import contextlib
import json
import shlex
import shutil
import socket
import subprocess

import psutil

from harness.box import HOST_CACHE, TOOLS, Box
from wakeline.machines import known

_SEARCHED = "/usr/bin:/bin:/usr/sbin:/sbin:/usr/local/bin"
SSH = shutil.which("ssh", path=_SEARCHED)
SSHD = shutil.which("sshd", path=f"{_SEARCHED}:{HOST_CACHE}/openssh/bin")  # see scripts/get-sshd
SHELLS = {name: shutil.which(name) for name in ("sh", "bash", "zsh", "fish")}
ACCOUNT, ACCOUNT_ID = "wakeline-test", "4242"


def new_key(box, name):
    """The path of a new private key, and its public half."""
    path = box.root / name
    box.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path).check_returncode()
    return path, path.with_suffix(".pub").read_text()


class Laptop(contextlib.ExitStack):
    """The box from which the user reaches the others. Its ssh can reach nothing else."""

    def __init__(self, quick=True):
        super().__init__()
        assert SSH and SSHD and TOOLS["bwrap"], (
            "OpenSSH or bubblewrap is missing; run scripts/check"
        )
        self.box = self.enter_context(Box())
        self.identity, self.public_key = new_key(self.box, "identity")
        self.known_hosts, self._config = self.box.root / "known_hosts", self.box.root / "ssh_config"
        self.known_hosts.touch()
        self._config.write_text(
            f"Host *\n  User {ACCOUNT}\n  IdentityFile {self.identity}\n  IdentitiesOnly yes\n"
            f"  UserKnownHostsFile {self.known_hosts}\n  GlobalKnownHostsFile /dev/null\n"
            "  HostName 127.0.0.1\n  ProxyCommand false\n"
            + ("  KexAlgorithms curve25519-sha256\n" if quick else "")  # a tenth of the CPU
        )
        self.box.script("ssh", f'exec {shlex.join([SSH, "-F", str(self._config)])} "$@"')
        self._refuse_unless_private()

    def configure(self, name, *lines):
        """These lines win over all earlier ones for that host."""
        block = "".join(f"  {line}\n" for line in lines)
        self._config.write_text(f"Host {name}\n{block}{self._config.read_text()}")

    def machine(self, name, box=None, shell="sh", settings=(), trusted=True):
        """Start a machine that ssh knows by `name`. `settings` are lines for its sshd."""
        box = box or self.enter_context(Box())
        machine = self.enter_context(Machine(box, self.public_key, SHELLS[shell], settings))
        self.reach(name, machine.port, machine.host_key if trusted else None)
        return machine

    def reach(self, name, port, host_key=None):
        self.configure(name, f"Port {port}", f"HostKeyAlias {name}", "ProxyCommand none")
        if host_key:
            self.known_hosts.write_text(f"{self.known_hosts.read_text()}{name} {host_key}")

    def dead_end(self, name, listening):
        """A port of ours that refuses a connection, or else takes it and never says a word."""
        held = self.enter_context(socket.socket())
        held.bind(("127.0.0.1", 0))
        if listening:
            held.listen(100)
        self.reach(name, held.getsockname()[1])

    def list_machines(self, **programs):
        """Write the list as `machines add` would have, while those machines were still well."""
        entries = [
            known.Machine(name, name, str(path))._asdict() for name, path in programs.items()
        ]
        self.box.state.mkdir(mode=0o700, exist_ok=True)
        (self.box.state / known.FILE).write_text(json.dumps(entries))

    def _refuse_unless_private(self):
        said = self.box.run("ssh", "-G", "any").stdout.splitlines()
        files = [line for line in said if line.startswith(("identityfile", "userknownhostsfile"))]
        if len(files) != 2 or not all(str(self.box.root) in line for line in files):
            raise RuntimeError(f"refusing to run: ssh would use {files}")


class Machine:
    """As on a real machine, only its login shell has the box's PATH and state folder."""

    def __init__(self, box, authorized_key, shell, settings):
        box.refuse_unless_private(box.env)
        self.box, self.log = box, box.root / "sshd.log"
        key, self.host_key = new_key(box, "host_key")
        # The port stays ours. sshd can share it, since this socket never listens.
        self._reserved = socket.socket()
        self._reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reserved.bind(("127.0.0.1", 0))
        self.port = self._reserved.getsockname()[1]
        variables = {name: box.env[name] for name in box.env.keys() - {"HOME", "SHELL", "PATH"}}
        state = variables.pop("WAKELINE_STATE_DIR")
        variables = " ".join(f"{name}={value}" for name, value in variables.items())
        config = [
            *settings,
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {key}\nPidFile none\nUsePAM no",
            f"AuthorizedKeysFile {box.root}/authorized_keys\nStrictModes no\nAllowUsers {ACCOUNT}",
            "PasswordAuthentication no\nKbdInteractiveAuthentication no\nMaxStartups 100",
            # A newer sshd turns an address away after a few failed logins.
            *(["PerSourcePenalties no"] if _has_penalties(box) else []),
            f"SetEnv PATH=/usr/bin:/bin {variables}",
        ]
        texts = {
            "authorized_keys": authorized_key,
            "sshd_config": "\n".join(config) + "\n",
            "passwd": f"{ACCOUNT}:x:{ACCOUNT_ID}:{ACCOUNT_ID}::{box.home}:{shell}\n",
            "group": f"{ACCOUNT}:x:{ACCOUNT_ID}:\n",
        }
        for name, text in texts.items():
            (box.root / name).write_text(text)
        self._write_profiles(state)
        self._sshd = self._start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cut()
        self._sshd.kill()
        self._sshd.wait()
        self._reserved.close()

    def logins(self):
        return self.log.read_text().count("Accepted publickey")

    def connections(self):
        """The sshd processes that serve a connection. sshd's title hides them from the box."""
        found = []
        for listener in psutil.Process(self._sshd.pid).children():
            with contextlib.suppress(psutil.Error):
                found += listener.children()
        return found

    def cut(self):
        """Break every connection, as a network would, and end no other process."""
        for connection in self.connections():
            with contextlib.suppress(psutil.Error):
                inner = [child for child in connection.children() if "sshd" in child.name()]
                for process in (*inner, connection):
                    process.kill()

    def _write_profiles(self, state):
        home, folder = self.box.home, self.box.bin
        lines = f'export PATH="{folder}:$PATH"\nexport WAKELINE_STATE_DIR={state}\n'
        for name in (".profile", ".zprofile"):
            (home / name).write_text(lines)
        (home / ".zshrc").touch()
        (home / ".config" / "fish").mkdir(parents=True, exist_ok=True)
        (home / ".config/fish/config.fish").write_text(f"if status is-login\n{lines}end\n")
        # Else an interactive fish makes these from every manual page.
        (home / ".local/share/fish/generated_completions").mkdir(parents=True, exist_ok=True)

    def _start(self):
        root = self.box.root
        as_account = [TOOLS["bwrap"], "--dev-bind", "/", "/", "--dev", "/dev", "--die-with-parent"]
        as_account += ["--unshare-user", "--uid", ACCOUNT_ID, "--gid", ACCOUNT_ID]
        for name in ("passwd", "group"):
            as_account += ["--ro-bind", str(root / name), f"/etc/{name}"]
        entry = self.box.run(*as_account, "getent", "passwd", ACCOUNT)
        if f":{self.box.home}:" not in entry.stdout:
            raise RuntimeError(f"refusing to run: the account is {entry.stdout}{entry.stderr}")
        command = [*as_account, SSHD, "-D", "-e", "-f", str(root / "sshd_config")]
        with self.log.open("a") as log:
            # With no HOME, so that the box does not count it among its user's processes.
            sshd = subprocess.Popen(command, env={}, cwd=root, stdin=subprocess.DEVNULL, stderr=log)
        self.box.reporters["sshd"] = lambda: self.log.read_text()[-3000:]
        self.box.wait(lambda: "Server listening" in self.log.read_text() or sshd.poll() is not None)
        assert sshd.poll() is None, self.log.read_text()
        return sshd


def _has_penalties(box):
    option = ["-o", "PerSourcePenalties=no"]
    return "Bad configuration" not in box.run(SSHD, "-t", "-f", "/dev/null", *option).stderr
