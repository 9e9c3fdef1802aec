"""What Codex has to wait for in a session that never needs wakeline."""

import json
import os
import threading

import pytest

from wakeline.hosts.kit.fakes import Mcp, Say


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
