"""What gives a request from Codex's shell its authority. The test plays Codex's part."""

import json
import sys

import pytest

from wakeline.actions import sandbox_requests
from wakeline.hosts.codex import confinement, hook
from wakeline.ipc import requests
from wakeline.mcp.hook_tool import HookTool

FULL_ACCESS = {"permissionProfile": {"type": "disabled"}, "sandboxCwd": "file:///"}
OTHER = "0199bbbb-0000-7000-8000-000000000002"
SHOW_ENV = [sys.executable, "-c", "import os; print(os.getenv('VIRTUAL_ENV'), os.getenv('HIDDEN'))"]


class Thread:
    def __init__(self, desk, session, listening=True):
        self.box, self.session = desk.box, session
        self.record = str(desk.add_session(session))
        self.tool = HookTool("codex")
        if not listening:
            self.tool.close()

    def shell(self, *args, call="call_1", **env):
        env |= {"CODEX_THREAD_ID": self.session, "CODEX_TOOL_CALL_ID": call}
        return self.box.wakeline(*args, env=env)

    def after(self, output, call="call_1"):
        arguments = {"tool": "Bash", "call": call, "output": output, "session_id": self.session}
        meta = {"threadId": self.session, "codex/sandbox-state": FULL_ACCESS}
        answer = self.tool.answer({**arguments, "transcript_path": self.record}, meta)
        return answer and json.loads(answer)["hookSpecificOutput"]["additionalContext"]

    def request(self, **fields):
        """The answer to a request that the command line would not make."""
        body = sandbox_requests._sealed({"env": {}, "wants_folder": False, **fields}, self.session)
        return self.after(f"wakeline-request:call_1:{requests.digest(body)}:{body.decode()};")

    def stop(self):
        payload = {"hook_event_name": "Stop", "session_id": self.session}
        return hook.ROLE.on_command({**payload, "transcript_path": self.record})[1]


@pytest.mark.posix
def test_a_request_is_carried_out_once_and_only_after_its_own_call(desk, box):
    own, other = Thread(desk, desk.session), Thread(desk, OTHER)
    asked = own.shell("run", "--json", "--job-dir=here", "--", *SHOW_ENV, HIDDEN="x" * 100_000)
    fields = json.loads(asked.stdout)
    assert (fields["state"], fields["supervisor_pid"], fields["log_path"]) == (
        "requested",
        None,
        None,
    )
    assert len(asked.stderr) < 100

    assert own.after(asked.stderr, call="call_2") == ""
    assert "did not arrive" in other.after(asked.stderr)
    assert box.wakes() == []
    assert "--job-dir is ignored" in own.after(asked.stderr)
    assert own.after(asked.stderr) == ""
    assert own.stop() == ""
    assert desk.text(fields).endswith("xxx\n```")
    assert [wake["session_id"] for wake in box.wakes()] == [desk.session]
    assert not (box.project / "here").exists()


@pytest.mark.posix
def test_a_server_that_starts_after_the_request_gets_it_from_another(desk, box):
    own = Thread(desk, desk.session, listening=False)
    others = [Thread(desk, OTHER) for _ in range(3)]
    asked = own.shell("run", "--json", "--", *SHOW_ENV, HIDDEN="kept")
    box.wait(lambda: all(other.tool._held for other in others))
    own.tool = HookTool("codex")
    own.after(asked.stderr)
    assert "None kept" in desk.text(json.loads(asked.stdout))


def test_with_no_private_channel_only_two_variables_travel(desk, box):
    own, other = Thread(desk, desk.session, False), Thread(desk, OTHER, False)
    asked = own.shell("run", "--json", "--", *SHOW_ENV, HIDDEN="secret", VIRTUAL_ENV="venv")
    assert (
        b"secret"
        not in json.dumps(sandbox_requests.unpack(asked.stderr.split(":")[3].encode())).encode()
    )
    assert "another session's" in other.after(asked.stderr)
    assert "only PATH and VIRTUAL_ENV" in own.after(asked.stderr)
    assert own.after(asked.stderr) == ""
    assert "\nvenv None\n" in desk.text(json.loads(asked.stdout))


@pytest.mark.posix
def test_an_unconfirmed_request_is_reported_once_and_never_started_later(desk, box):
    own = Thread(desk, desk.session)
    asked = own.shell("run", "--", "true")
    assert "NOT carried out" in json.loads(box.wait(own.stop))["reason"]
    assert own.stop() == own.after(asked.stderr) == ""
    assert box.wakes() == []


def test_a_request_reaches_no_other_session_and_nonsense_is_refused(desk, box):
    own = Thread(desk, OTHER, listening=False)
    theirs = desk.run("import time; time.sleep(600)", "--label", "theirs")
    for given in (theirs["id"], desk.session, "theirs"):
        assert "only cancel its own" in own.request(verb="cancel", given=given, kill=True)
    order = {"kind": "job", "argv": ["true"], "cwd": "/", "fail_on": [], "since": []}
    for wrong in ({"timeout": float("nan")}, {"argv": [1]}, {"log": "/x"}, {"kind": "task"}):
        assert "NOT carried out" in own.request(verb="start", order=order | wrong)
    assert [(wake["id"], wake["running"]) for wake in box.wakes()] == [(theirs["id"], True)]


@pytest.mark.parametrize(
    ("config", "flags", "proxied"),
    [
        ("", [], False),
        ("features.network_proxy = false", ["--disable", "network_proxy"], False),
        ("[features.network_proxy]\nenabled = false", [], False),
        ("[features]\nnetwork_proxy = true", [], True),
        ("[profiles.work.features.network_proxy]\nenabled = true", [], True),
        ("", ["--enable", "network_proxy"], True),
        ("", ["-c", "features.network_proxy=true"], True),
    ],
)
def test_the_settings_decide_whether_there_is_a_proxy(box, monkeypatch, config, flags, proxied):
    monkeypatch.chdir(box.project)
    (box.home / "config.toml").write_text(config)
    launch = {"flags": flags}
    session = confinement.Session("codex", str(box.home), "id", launch=launch)
    state = {"permissionProfile": {"type": "managed", "network": "enabled"}}
    meta = {"codex/sandbox-state": state, "codex/sandbox-launcher": {"codexExecutable": "codex"}}
    argv = confinement.of_call(session, {"meta": meta}, {}).argv
    assert ("--sandbox-state-disable-network" in argv) == proxied
