"""OpenCode as a server: `serve`, a stand-in for the desktop app, and a program on the real SDK."""

import base64
import itertools
import json
import re
import shutil
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

from harness.box import PATIENCE
from harness.clients import RpcClient
from harness.host import pinned

_numbers = itertools.count(1)


def prompt(text, **body):
    return {"parts": [{"type": "text", "text": text}], **body}


def words(message):
    return " ".join(part["text"] for part in message["parts"] if part["type"] == "text")


class Server:
    """`opencode serve` on a free port, which has had no request yet."""

    def __init__(self, host, program=None, env=None):
        self.box, self._headers = host.box, {"Content-Type": "application/json"}
        if password := (env or {}).get("OPENCODE_SERVER_PASSWORD"):
            login = base64.b64encode(f"opencode:{password}".encode()).decode()
            self._headers["Authorization"] = f"Basic {login}"
        log = self.box.root / f"server-{next(_numbers)}.out"
        with log.open("w") as output:
            command = (program or host.binary, "serve", "--port", "0")
            self.process = self.box.spawn(
                *command, env=env, stdout=output, stderr=subprocess.STDOUT
            )
        self.box.reporters[f"opencode {log.stem}"] = log.read_text

        def listening():
            assert self.process.poll() is None, "the server has ended"
            return re.search(r"listening on (\S+)\n", log.read_text())

        self.url = self.box.wait(listening, what="the server's address")[1]

    def call(self, path, body=None, folder=None):
        query = urllib.parse.urlencode({"directory": folder or self.box.project})
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}{path}?{query}", data, self._headers)
        with urllib.request.urlopen(request, timeout=PATIENCE) as reply:
            return json.loads(reply.read() or "null")

    def start(self):
        return self.call("/session", {})["id"]

    def ask(self, session, text, **body):
        return self.call(f"/session/{session}/message", prompt(text, **body))

    def look(self, folder=None):
        """List a folder's sessions, as a window does first, and wait for the plugin to load."""
        self.call("/session", folder=folder)
        self.box.wait(lambda: list(self.box.state.glob(f"opencode/{self.process.pid}-*/*.json")))

    def has_run(self, session):
        return any(self.box.state.glob(f"opencode/{self.process.pid}-*/{session}.*.json"))

    def close(self):
        self.process.terminate()
        self.process.wait(PATIENCE)


class Desktop(Server):
    """The app's server runs inside Electron, so here OpenCode has that program's name and place.

    The variables are those of packages/desktop/src/main/server.ts in OpenCode's source.
    """

    def __init__(self, host):
        self.program = host.box.root / "app" / "app-helper"
        if not self.program.exists():
            self.program.parent.mkdir()
            shutil.copy(host.binary, self.program)
            self.program.with_name("resources.pak").touch()
        env = {
            "OPENCODE_CLIENT": "desktop",
            "OPENCODE_SERVER_PASSWORD": "made-up-password",
            "XDG_STATE_HOME": str(host.box.home / "app-data"),
        }
        super().__init__(host, self.program, env)


class Program(RpcClient):
    """It starts its own server through the SDK. `call` takes the methods of `client.session`."""

    def __init__(self, host, config=None, **options):
        script = Path(__file__).with_name("opencode_program.mjs")
        argv = ["node", script, pinned("opencode_sdk"), json.dumps(config or {})]
        super().__init__(host.box, argv, answer=None, **options)

    def start(self):
        return self.call("create")["id"]

    def ask(self, session, text, **body):
        return words(self.call("prompt", path={"id": session}, body=prompt(text, **body)))

    def close(self):
        super().close()
        self.box.wait(lambda: not self.box.running(lambda process: "serve" in process.cmdline()))
