"""What drives Claude Code over stream-json: stand-ins for its apps, and the real libraries."""

import contextlib
import json
import uuid
from pathlib import Path

from harness.clients import AcpClient, HostError, LineClient
from harness.host import pinned

STREAMS = ("--output-format", "stream-json", "--verbose", "--input-format", "stream-json")
# As public process listings show them for the VS Code extension and the desktop app.
APP_FLAGS = (
    *(*STREAMS, "--permission-prompt-tool=stdio", "--max-thinking-tokens=31999"),
    *("--setting-sources=user,project,local", "--include-partial-messages", "--debug"),
    *("--debug-to-stderr", "--enable-auth-status", "--no-chrome", "--replay-user-messages"),
)
VSCODE, DESKTOP = "claude-vscode", "claude-desktop"

_PROGRAMS = Path(__file__).with_name("claude_programs")


def is_result(event):
    return event.get("type") == "result"


def resume_process(box):
    """The process of wakeline's own resume. A child that it has only just forked looks the same."""
    found = box.running(lambda process: {"-p", "--resume"} <= set(process.cmdline()))
    return min(found, key=lambda process: process.create_time())


@contextlib.contextmanager
def closing_in_time(client):
    """The client meets a limit, and its host has ended before the continue can go."""
    box = client.box
    box.wakeline("disable")
    with client:
        yield client
        box.wait_wake(kind="limit")
    box.wait(lambda: not box.named("claude"), what="the client's Claude Code to end")
    box.wakeline("enable")


class App(LineClient):
    """A stand-in that starts the real host as a closed-source app does, and refuses what it asks.

    `initialize` has the fields of the first request, such as the app's own hooks.
    """

    def __init__(self, host, entrypoint, flags=APP_FLAGS, resume="", initialize=None, env=None):
        self.session = resume or str(uuid.uuid4())
        which = f"--resume={resume}" if resume else f"--session-id={self.session}"
        named = {"CLAUDE_CODE_ENTRYPOINT": entrypoint} if entrypoint else {}
        super().__init__(host.box, [host.binary, *flags, which], env=named | (env or {}))
        self.control("initialize", **(initialize or {}))

    def control(self, subtype, **fields):
        name = f"request-{next(self._numbers)}"
        request = {"subtype": subtype, **fields}
        self.send({"type": "control_request", "request_id": name, "request": request})
        reply = self.wait(lambda event: event.get("response", {}).get("request_id") == name)
        if reply["response"]["subtype"] == "error":
            raise HostError(reply["response"]["error"])

    def ask(self, text):
        since = len(self.events)
        message = {"role": "user", "content": [{"type": "text", "text": text}]}
        self.send({"type": "user", "uuid": str(uuid.uuid4()), "message": message})
        return self.wait(is_result, since)

    def reply_to(self, event):
        if event["type"] != "control_request":
            return None
        self.questions.append(event["request"])
        answer = {"behavior": "deny", "message": "The app refuses."}
        if event["request"]["subtype"] == "hook_callback":
            denial = {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
            answer = {"hookSpecificOutput": denial}
        response = {"subtype": "success", "request_id": event["request_id"], "response": answer}
        return {"type": "control_response", "response": response}


class AcpEditor(AcpClient):
    """An editor with one session, on a real adapter and the Claude Code that it brings."""

    def __init__(self, host, pin="claude_acp", resume="", env=None):
        super().__init__(host.box, "node", pinned(pin), env=env)
        if resume:
            self.load(resume)
        self.session = resume or self.start()

    def ask(self, text):
        """A failed turn is an error of the call, which is returned like any answer."""
        try:
            return super().ask(self.session, text)
        except HostError as error:
            return error

    def close(self):
        self.process.terminate()  # an adapter can outlast the end of its input
        super().close()


class Program(LineClient):
    """A program on a real Agent SDK. It asks each line's question, and reads one answer for it.

    `options` are the SDK's own. A program in "typescript" makes one `query()` of each question,
    so its session is closed in between. One in "python" keeps its session open.
    """

    def __init__(self, host, language, env=None, **options):
        if language == "python":
            command = [pinned("claude_sdk_py") / "bin" / "python", _PROGRAMS / "ask_and_read.py"]
        else:
            command = ["node", _PROGRAMS / "one_shot.mjs", pinned("claude_sdk") / "sdk.mjs"]
        super().__init__(host.box, [*command, json.dumps(options)], env=env)
        self.session = options.get("resume")

    def ask(self, text):
        """The texts of the results that the program took for this question's."""
        since = len(self.events)
        self.send(text)
        return self.answers(since)

    def answers(self, since=0):
        reply = self.wait(lambda event: "answers" in event, since)
        self.session = reply["session"]
        return reply["answers"]
