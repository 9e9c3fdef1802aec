"""Commands, replies, exit codes, MCP tools and settings stay as the files in golden/ have them."""

import json
import re
import sys
import threading
from pathlib import Path

import pytest
from harness import drivers
from harness.installation import Installation
from harness.mcp_client import Client, closed_session
from harness.repositories import commit
from surface import golden

from wakeline.hosts.kit.fakes import Limit, Say, Shell

pytestmark = pytest.mark.posix


@pytest.fixture
def wakeline(box):
    installation = Installation(box)
    build = installation.released_wheel if golden.MODE == "release" else installation.todays_wheel
    installation.install(build())
    return installation


def test_commands_and_settings(box, wakeline):
    listed = box.run(wakeline.python, "-P", Path(__file__).with_name("list_commands.py"))
    assert listed.returncode == 0, listed.stderr
    golden.check("commands", set(listed.stdout.splitlines()))
    defaults = wakeline.json("config")["settings"]
    golden.check("settings", {f"{name} = {json.dumps(v)}" for name, v in defaults.items()})


def test_mcp_tools(box, wakeline):
    facts = set()
    for host in (*drivers.NAMES, None):
        with Client(box, *(["--host", host] if host else []), program=[wakeline.program]) as client:
            for tool in client.request("tools/list")["result"]["tools"]:
                place, schema = f"{host or 'any client'} {tool['name']}", tool["inputSchema"]
                facts.add(f"{place}: needs {schema.get('required', [])}")
                facts |= {f"{place} {k}: {v['type']}" for k, v in schema["properties"].items()}
                facts |= {f"{place} is {k}: {v}" for k, v in tool["annotations"].items()}

    session = closed_session(box)
    full = {"name": "n", "expires_at": "2999-01-01T00:00:00Z", "max_runs": 2}
    with Client(box, "--host", "codex", program=[wakeline.program]) as client:
        jobs = [
            client.call("CronCreate", session, prompt="Look.", **fields)
            for fields in ({"every_seconds": 86400}, {"cron": "@yearly", **full})
        ]
        replies = [("CronCreate", job) for job in jobs]
        replies += [(tool, client.call(tool, session)) for tool in ("CronList", "WakeStatus")]
        replies.append(("CronDelete", client.call("CronDelete", session, id=jobs[0]["id"])))
    for tool, reply in replies:
        facts |= golden.shape(f"reply of {tool}", reply)
    golden.check("mcp", facts)


class Survey:
    """Runs commands, and notes each one's exit code and the shape of its reply."""

    def __init__(self, wakeline):
        self.wakeline, self.replies, self.exit_codes = wakeline, set(), set()

    def __call__(self, command, *args, case="done"):
        """`command` is the words that decide the reply's shape."""
        cut = args.index("--") if "--" in args else len(args)
        words = [*command.split(), *args[:cut], "--json", *args[cut:]]
        done = self.wakeline.run(*words, check=False)
        assert done.stdout, done.stderr
        reply = json.loads(done.stdout)
        refusal = reply.get("error") if set(reply) == {"error"} else None
        code = f"{done.returncode}, {refusal['code']}" if refusal else done.returncode
        self.exit_codes.add(f"{command} ({case}): {code}")
        self.replies |= golden.shape("any refusal" if refusal else command, reply)
        return reply

    def code(self, line, case):
        done = self.wakeline.run(*line.split(), check=False)
        self.exit_codes.add(f"{line} ({case}): {done.returncode}")


def signal(word):
    def words(request):
        code = re.findall(r"code is ([0-9a-f]{8})\.", str(request.body))[-1]
        return f"That is all.\n\n{word} {code}"

    return Say(words)


def survey_setting_up(ask, box):
    box.script("loginctl", "echo no")
    box.script("systemctl", 'case $* in *UnitPath*) echo "$HOME/.config/systemd/user" ;; esac')
    ask("doctor", "--host", "codex", case="not set up")
    ask("setup --print", "--host", "codex")
    ask("setup", "--dry-run", "--no-service", "--host", "codex", case="dry run")
    ask("setup", "--no-service", "--host", "codex", case="nobody answers")
    ask("install-service", "--no-linger")
    ask("uninstall-service")
    ask("setup", "--yes", "--no-service", "--host", "codex")
    ask("trust-hooks", "--host", "codex")
    ask("doctor", "--host", "codex")
    ask("doctor --live", "--host", "codex", "--timeout", "80s")
    ask("update", "--check")
    ask("config --path")
    ask("config", "notify_desktop", "false")
    ask("config", "no_such_setting", case="unknown")
    ask("notify")
    ask("notify --test", case="no channel")


def survey_tasks(ask, codex):
    flags = ["--host", "codex", "--", *codex.unrestricted()]
    work = Shell("echo one >> made")
    for case, options, steps in (
        ("blocked", [], [work, signal("BLOCKED")]),
        ("out of rounds", ["--max-rounds", "1"], [work]),
        ("failed", [], []),  # rounds with no tool call
        ("done", ["--until", "true", "--deadline", "1h"], [work]),
    ):
        codex.model.push(*steps)
        task = ask("supervise --fg", "Work.", "--label", case, *options, *flags, case=case)
        if case != "done":
            ask.wakeline.run("cancel", task["session_id"], check=False)
    ask("supervise --status", "done")


def survey_waits(ask, codex):
    wakeline, box = ask.wakeline, codex.box
    # The task's first round stays open, so that the reply of `supervise` has one shape.
    first_round = threading.Event()
    codex.model.push(Shell("echo two >> made", gate=first_round), Limit(3600))
    ask("supervise", "Work.", "--host", "codex", "--label", "held", "--", *codex.unrestricted())
    first_round.set()
    wakeline.wait_wake(kind="task", state="waiting", rule="limited", session_state="closed")
    session = codex.run("Work.")
    wakeline.wait_wake(kind="limit", state="waiting", session_state="closed")
    own = ["--session", session]

    job = ask("run", *own, "--checkpoint-every", "10m", "--", "sh", "-c", "echo on; sleep 600")
    failed = ask("run", *own, "--", "false", case="the command fails")
    wakeline.wait_wake(id=failed["id"], running=False)
    ask("arm", *own, "--checkpoint-every", "10m", "--", "false")
    message = ask("send", *own, "--in", "1d", "Hello.")
    full = ["--name", "n", "--expires", "900d", "--max-runs", "2", "--cron", "@yearly"]
    ask("schedule add", *own, "--every", "1d", "Look.")
    schedule = ask("schedule add", *own, *full, "Look.")["id"]
    ask("schedule pause", schedule)
    ask("schedule list")
    ask("schedule resume", schedule)
    ask("schedule preview", "--every", "1h")
    box.wait(lambda: wakeline.json("logs", job["id"], "--tail", "1")["lines"])
    ask("logs", job["id"], "--tail", "1")
    for command in ("status", "top", "usage", "history"):
        ask(command)
    ask("history --since", "1h")
    ask("explain", session)
    ask("explain --text", "You've hit your usage limit. Try again in 2 hours.")
    ask("usage", "--fail-above", "50", case="above")
    ask.code("status --line", "done")

    ask("supervise --force-stop", "held")
    ask("schedule remove", schedule)
    ask("disable")
    ask("now", message["id"])
    if golden.MODE != "release":  # the commands that came after it
        ask("sessions")
        ask("report", "done")
        ask("reply", session, "Yes.")
        ask("wait", failed["id"], case="a failed job")
        ask("wait", message["id"], "--timeout", "0s", case="timeout")
        ask("send --wait", *own, "--timeout", "0s", "Hello.", case="timeout")
    ask("cancel", "--all", "--kill")
    ask("enable")
    if golden.MODE != "release":
        ask("start")


def survey_backlog(ask, codex):
    box, flags = codex.box, ["--host", "codex", "--", *codex.unrestricted()]
    commit(box, {"PLAN.md": "- [ ] One.\n"})
    ask("supervise --dry-run", "--plan", "PLAN.md", *flags)
    terms = ["--queue", "--worktree", "--check", "true", "--prepare", "true", "--max-tokens", "5M"]
    codex.model.push(Shell("echo three > new; echo KEY=1 > .env"), signal("DONE"))
    ask("supervise --fg", "--plan", "PLAN.md", "--label", "plan", *terms, *flags, case="a plan")
    ask("task show", "plan")
    ask("task diff", "plan")
    ask("supervise --at", "2099-01-01T00:00:00Z", "Work.", "--label", "later", *flags)
    ask("task edit", "later", "Other work.")
    ask("task move", "later", "first")
    ask("task list")
    ask("task stop", "later")
    ask("task drop", "plan", case="unmerged")
    ask("task drop", "plan", "--force")


def survey_mistakes(ask):
    for command in ("now", "cancel", "logs", "explain", "schedule remove", "supervise --stop"):
        ask(command, "ffffffff", case="unknown id")
    ask("send", "Hello.", case="no session")
    ask("run", "--timeout", "8d", "--", "true", case="out of range")
    ask("schedule preview", "--cron", "never", case="bad cron")
    for line in ("no-such-command", "status --no-such-flag", "run true", "send --in 5 x", "mcp x"):
        ask.code(line, "bad usage")
    for line in ("--version", "--help", "completion bash"):
        ask.code(line, "done")
    ask.code("attach ffffffff", "unknown id")
    ask.code("hook codex", "bad input")


@pytest.mark.no_setup
@pytest.mark.timeout(600)
@pytest.mark.skipif(sys.platform != "linux", reason="it has a stand-in for systemd alone")
@pytest.mark.long
def test_replies_and_exit_codes(box, codex, wakeline):
    ask = Survey(wakeline)
    survey_setting_up(ask, box)
    survey_tasks(ask, codex)
    survey_waits(ask, codex)
    if golden.MODE != "release":
        codex.model.lift()
        box.wakeline("usage")  # whose reading ends the hold
        survey_backlog(ask, codex)
    survey_mistakes(ask)
    ask("uninstall", "--yes", "--host", "codex")
    golden.check("replies", ask.replies)
    golden.check("exit-codes", ask.exit_codes)


def test_every_command_that_takes_json_has_its_reply_pinned():
    syntax, replies = "\n".join(golden.pinned("commands")), golden.pinned("replies")
    replies |= golden.pinned("machines")
    commands = re.findall(r"(?m)^wakeline (.+) --json: flag$", syntax)
    assert len(commands) > 20
    assert [command for command in commands if f"{command}: object" not in replies] == []


@pytest.mark.parametrize("mode", ["", "add"])
@pytest.mark.parametrize("reply", [{"late": None}, {"id": 7, "late": None}, {"id": "a"}])
def test_a_removal_or_a_change_fails_also_when_adding(box, monkeypatch, mode, reply):
    monkeypatch.setattr(golden, "FOLDER", box.tmp)
    monkeypatch.setattr(golden, "MODE", "add")
    golden.check("toy", golden.shape("toy", {"id": "a", "late": None}))
    golden.check("toy", golden.shape("toy", {"id": "a", "late": None, "new": 1}))
    before = golden.pinned("toy")
    assert "toy.new: number" in before
    monkeypatch.setattr(golden, "MODE", mode)
    with pytest.raises(AssertionError, match="no longer hold"):
        golden.check("toy", golden.shape("toy", reply | {"new": 1}))
    assert golden.pinned("toy") == before


def test_an_addition_passes_once_it_is_pinned(box, monkeypatch):
    monkeypatch.setattr(golden, "FOLDER", box.tmp)
    monkeypatch.setattr(golden, "MODE", "")
    with pytest.raises(AssertionError, match="WAKELINE_SURFACE=add"):
        golden.check("toy", {"toy.new: number"})
    for mode in ("add", ""):
        monkeypatch.setattr(golden, "MODE", mode)
        golden.check("toy", {"toy.new: number"})
