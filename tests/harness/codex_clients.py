"""What drives Codex besides a terminal: a stand-in for its apps, and the real adapters and SDK."""

import json
from pathlib import Path

from harness.clients import AcpClient, LineClient, RpcClient
from harness.host import pinned
from wakeline.system import processes

APP_SERVER = ("-c", "features.code_mode_host=true", "app-server", "--analytics-default-enabled")
ON_STDIO = ("app-server", "--listen", "stdio://")

# Each line of input is a question for the thread. Each line of output is what came of one.
_SDK_PROGRAM = """
import { createInterface } from "node:readline";
const [library, options] = process.argv.slice(2);
const { Codex } = await import(library);
const thread = new Codex().startThread(JSON.parse(options));
for await (const line of createInterface({ input: process.stdin })) {
  const outcome = await thread.run(JSON.parse(line)).then(
    (turn) => ({ answer: turn.finalResponse }),
    (error) => ({ error: error.message }),
  );
  console.log(JSON.stringify({ thread: thread.id, ...outcome }));
}
"""


def refuse(request):
    return {"decision": "decline"}


class AppServerClient(RpcClient):
    """A private `codex app-server`, as the editor extension and the desktop app start one."""

    def __init__(self, codex, name="codex_vscode", arguments=APP_SERVER, env=None):
        named = {"CODEX_INTERNAL_ORIGINATOR_OVERRIDE": name} if arguments == APP_SERVER else {}
        super().__init__(codex.box, [codex.binary, *arguments], refuse, env=named | (env or {}))
        client = {"name": name, "version": "0"}
        self.call("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        self.send({"method": "initialized"})

    def start(self, **settings):
        """A new thread's id. `settings` are those of `thread/start`."""
        return self.call("thread/start", cwd=str(self.box.project), **settings)["thread"]["id"]

    def load(self, thread, **settings):
        self.call("thread/resume", threadId=thread, **settings)

    def tell(self, thread, text):
        """Start a turn, and return its id."""
        prompt = [{"type": "text", "text": text}]
        return self.call("turn/start", threadId=thread, input=prompt)["turn"]["id"]

    def wait_turn(self, turn):
        self.wait(lambda event: _ends_turn(event) and event["params"]["turn"]["id"] == turn)

    def ask(self, thread, text):
        self.wait_turn(self.tell(thread, text))

    def turns(self):
        """The event that ended each turn so far."""
        return self.seen(_ends_turn)


def _ends_turn(event):
    return event.get("method") == "turn/completed"


class AcpEditor(AcpClient):
    """An editor with the real adapter, which hands the editor's name on to Codex."""

    def __init__(self, codex, pin="codex_acp"):
        super().__init__(codex.box, pinned(pin))

    def call(self, method, **params):
        named = {"clientInfo": {"name": "zed", "version": "1"}} if method == "initialize" else {}
        return super().call(method, **params, **named)


class OldAcpEditor(AcpEditor):
    def __init__(self, codex):
        super().__init__(codex, "old_codex_acp")

    def close(self):
        """This adapter outlives its input, so an editor has to end it."""
        processes.end_tree(self.process.pid)
        super().close()


class SdkProgram(LineClient):
    """A program on the TypeScript SDK. `options` are those of `startThread`."""

    def __init__(self, codex, env=None, **options):
        source = codex.box.root / "program.mjs"
        source.write_text(_SDK_PROGRAM)
        library = (pinned("codex_sdk") / "dist" / "index.js").as_uri()
        super().__init__(codex.box, ["node", source, library, json.dumps(options)], env=env)

    def ask(self, text):
        """The `thread`, and its `answer` or `error`."""
        since = len(self.events)
        self.send(text)
        return self.wait(bool, since)


class PythonProgram(SdkProgram):
    """A program on the Python SDK, which keeps an app server of its own open."""

    def __init__(self, codex, *thread, env=None):
        source = Path(__file__).with_name("codex_program.py")
        command = [pinned("codex_sdk_py") / "bin" / "python", source, *thread]
        LineClient.__init__(self, codex.box, command, env=env)
