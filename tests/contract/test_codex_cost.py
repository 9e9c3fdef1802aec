"""What Codex has to wait for in a session that never needs wakeline."""

import json
import os
import threading

import pytest

from wakeline.hosts.kit.fakes import Limit, Mcp, Say
from wakeline.ipc import doorbell, inbox


def servers(box):
    return box.running(lambda process: "mcp" in process.cmdline())


def test_the_exit_has_no_server_to_wait_for_and_a_continued_turn_has_its_tools(codex, box):
    """Codex waits two seconds for the group in which it started the server, unless it is empty."""
    block = json.dumps({"decision": "block", "reason": "Look at the schedules."})
    once = box.script("once", f"mkdir {box.tmp}/blocked 2>/dev/null && echo '{block}'; exit 0")
    hooks = json.loads((codex.home / "hooks.json").read_text())
    hooks["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": str(once)}]})
    (codex.home / "hooks.json").write_text(json.dumps(hooks))
    looked = threading.Event()
    codex.model.push(Say(), Mcp("CronList"), Say(gate=looked))
    run = codex.start("Begin.", "--dangerously-bypass-hook-trust")

    codex.model.wait_for(lambda request: '"jobs"' in request.text.replace("\\", ""))
    [server] = servers(box)
    with pytest.raises(ProcessLookupError):
        os.killpg(server.pid, 0)
    looked.set()
    assert run.wait() == 0

    codex.model.push(Mcp("CronList"))
    codex.run("Again.")
    box.wait(lambda: not servers(box))
    assert len(list(box.state.glob("requests/*.fifo"))) <= 1  # of the last server, which was killed


def test_a_turn_waits_for_no_command_and_a_limit_is_seen_without_the_server(codex, box):
    """The commands of the first turn's hooks are held, as if Python took for ever to start."""
    hooks, gate = codex.home / "hooks.json", box.tmp / "gate"
    events = json.loads(hooks.read_text())["hooks"]
    for group in events["UserPromptSubmit"] + events["Stop"]:
        [handler] = group["hooks"]
        if "command" in handler:
            held = f"[ -e {gate} ] || exec sleep 999; {handler['command']}"
            handler |= {"command": held, "timeout": 999}
    hooks.write_text(json.dumps({"hooks": events}))
    codex.configure({"notice": {"hide_rate_limit_model_nudge": True}})
    tui = codex.open("--dangerously-bypass-hook-trust")
    session = tui.ask("Begin.").session
    tui.wait_for("Worked for")
    assert "Hook failed" not in tui.screen()

    for server in servers(box):
        server.kill()
    box.wait(lambda: not inbox.pending() and not box.daemon_pid(), what="the daemon's end")
    gate.touch()
    codex.model.push(Limit())
    tui.ask("Go on.")
    box.wait(lambda: doorbell.daemon_pid() is not None, what="a hook to start the daemon")
    box.wait_wake(session_id=session, kind="limit")
