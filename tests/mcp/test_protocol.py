"""The server answers anything, stays light, and outlives an upgrade."""

import asyncio
import shutil
import sys
from pathlib import Path

import pytest
from harness.box import WAKELINE
from harness.mcp_client import Client, closed_session

import wakeline
from wakeline.mcp import lines

EMPTY_TEXT = {"content": [{"type": "text", "text": ""}]}


@pytest.fixture
def client(box):
    with Client(box, "--host", "codex") as client:
        yield client


def test_the_official_client_creates_lists_and_deletes(box):
    try:
        import mcp
    except ImportError as error:
        if "DLL load failed" not in str(error):
            raise
        pytest.skip("the SDK needs a system library that Wine 8 lacks")
    session = closed_session(box)
    arguments = ["mcp", "--session", session[:8]]
    server = mcp.StdioServerParameters(command=WAKELINE, args=arguments, env=box.env)

    async def use():
        async with mcp.Client(server) as client:
            assert "CronCreate" in client.instructions
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert tools["CronList"].annotations.read_only_hint
            made = await client.call_tool("CronCreate", {"prompt": "Look.", "cron": "@daily"})
            job = made.structured_content
            assert job["session_id"] == session
            assert (await client.call_tool("CronList", {})).structured_content == {"jobs": [job]}
            assert (await client.call_tool("CronCreate", {"prompt": 5})).is_error
            gone = await client.call_tool("CronDelete", {"id": job["id"]})
            assert gone.structured_content == {"deleted": True}

    asyncio.run(use())


@pytest.mark.parametrize(
    ("host", "prefix"), [("codex", "Cron"), ("claude", "Schedule"), ("copilot", "Cron")]
)
def test_the_tools_are_listed_under_the_hosts_names(box, host, prefix):
    with Client(box, f"--host={host}") as client:
        assert client.request("server/discover")["error"]["code"] == -32601
        hello = client.request("initialize", protocolVersion="2025-06-18")["result"]
        tools = {tool["name"]: tool for tool in client.request("tools/list")["result"]["tools"]}
    assert hello["protocolVersion"] == "2025-06-18"
    assert "hook" not in tools
    hints = {
        "Create": {"destructiveHint": False},
        "List": {"readOnlyHint": True},
        "Delete": {"idempotentHint": True},
    }
    for verb, hint in hints.items():
        assert tools[prefix + verb]["annotations"] == {**hint, "openWorldHint": False}
        assert tools[prefix + verb]["inputSchema"]["additionalProperties"] is False


def test_each_kind_of_bad_message_gets_its_error(client):
    deep = b"[" * 200_000 + b"]" * 200_000
    huge = b'"' + b"x" * lines.MAX_LINE + b'"'
    for line, key, code in [
        (b"{nonsense", None, -32700),
        (b"\xff\xfe\x00", None, -32700),
        (b'{"id":' + b"9" * 5000 + b"}", None, -32700),
        (b"42", None, -32600),
        (b"[]", None, -32600),
        (b"[" + b"1," * 1000 + b"1]", None, -32600),
        (b'{"id":NaN,"method":"ping"}', None, -32600),
        (b'{"id":1}', 1, -32600),
        (b'{"id":2,"method":"ping","params":7}', 2, -32602),
        (b'{"id":"\\ud800","method":"\xff"}', "\ud800", -32601),
        (b'{"id":3,"method":"tools/call","params":{"name":[]}}', 3, -32602),
        (b'{"jsonrpc":"2.0","id":4,"method":"ping","params":' + deep + b"}", 4, -32600),
        (b'{"jsonrpc":"2.0","id":"5","method":"ping","params":' + huge + b"}", "5", -32600),
        (b'{"params":{"id":1,"a":' + huge + b'},"jsonrpc":"2.0","id":6}', 6, -32600),
        (huge, None, -32600),
    ]:
        [reply] = client.replies_to(line)
        assert (reply["id"], reply["error"]["code"]) == (key, code), line[:80]


def test_notifications_and_blank_lines_get_no_reply_and_a_batch_gets_a_list(client):
    note = b'{"jsonrpc":"2.0","method":"notifications/unheard-of"}'
    for line in (b"", b" \r", note, b"[" + note + b"]", b'{"id":1,"result":{}}'):
        assert client.replies_to(line) == []
    [[pong, error]] = client.replies_to(b'[{"id":1,"method":"ping"},' + note + b",7]\r")
    assert (pong["result"], error["error"]["code"]) == ({}, -32600)


def test_a_hook_call_that_fails_answers_empty_text(client):
    for arguments in ("text", {"transcript_path": 7}, {"output": "x" * lines.MAX_LINE}):
        assert client.result("hook", None, arguments) == EMPTY_TEXT


def test_an_endless_line_is_not_kept(monkeypatch):
    chunks = iter([b"start", *[b"x" * 2**16] * 2000, b"end\nnext", b""])
    with monkeypatch.context() as patch:
        patch.setattr(lines.os, "read", lambda *_: next(chunks))
        (long, whole), after = lines.read(0, lambda: None)
    assert (long[:5], long[-3:], whole) == (b"start", b"end", False)
    assert len(long) < 2**17
    assert after == (b"next", True)


def test_bad_usage_is_refused_in_words(box):
    for arguments in (["--host", "nobody"], ["--session"], ["--frobnicate", "1"]):
        done = box.wakeline("mcp", *arguments, check=False)
        assert (done.returncode, done.stderr[:19]) == (2, "Usage: wakeline mcp")
    assert "--session" in box.wakeline("mcp", "--help").stdout


@pytest.mark.parametrize("host", ["codex", "claude", "copilot"])
def test_until_a_tool_is_called_nothing_heavy_is_loaded_written_or_started(box, host):
    watch = """
import os, sys
def audit(event, details):
    writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event.startswith(("subprocess", "os.fork", "os.posix_spawn", "os.mkdir")):
        print("touched", event, details, file=sys.stderr)
from wakeline.mcp import server
served = server.Server(sys.argv[1], None)
served.handle("initialize", {})
served.handle("tools/list", {})
sys.addaudithook(audit)
for event in ("UserPromptSubmit", "PostToolUse", "Stop"):
    served.handle("tools/call", {"name": "hook", "arguments": {
        "event": event, "session_id": "a" * 36, "call": "c", "tool": "Bash", "output": "done",
        "transcript_path": "sessions/rollout-2026-01-01T00-00-00-" + "a" * 36 + ".jsonl"}})
print(*sys.modules)
"""
    done = box.run(sys.executable, "-B", "-c", watch, host)
    assert (done.returncode, done.stderr) == (0, "")
    heavy = {"click", "sqlite3", "subprocess", "psutil", "rich", "dataclasses", "tomllib"}
    assert not heavy & set(done.stdout.split())


@pytest.mark.posix
def test_an_upgrade_is_taken_up_only_once_it_works_and_loses_no_input(box):
    package = box.root / "site" / "wakeline"
    shutil.copytree(Path(wakeline.__file__).parent, package)
    renewal = package / "mcp" / "renewal.py"
    renewal.write_text(renewal.read_text().replace("RETRY_SECONDS = 5", "RETRY_SECONDS = 0"))
    program, env = (sys.executable, "-m", "wakeline"), {"PYTHONPATH": str(package.parent)}

    with Client(box, "--host", "codex", program=program, env=env) as client:

        def version():
            return client.request("initialize")["result"]["serverInfo"]["version"]

        assert version() == wakeline.__version__
        away = package.rename(box.root / "away")
        assert version() == wakeline.__version__
        package.mkdir()
        (package / "__init__.py").write_text('__version__ = "half"')
        assert version() == wakeline.__version__

        split = client.line("ping")
        client.write(client.line("ping") + split[:10])
        assert client.read()["result"] == {}
        shutil.rmtree(package)
        (away / "__init__.py").write_text('__version__ = "new"')
        away.rename(package)
        client.write(split[10:])
        assert client.read()["result"] == {}

        client.write(b"".join(client.line("initialize") for _ in range(20)))
        assert {client.read()["result"]["serverInfo"]["version"] for _ in range(20)} == {"new"}
        assert client.call("CronList", "some-session") == {"jobs": []}
