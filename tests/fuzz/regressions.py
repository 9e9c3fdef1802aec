"""An input for each kind of fault that was found, and one past each size limit."""

import json
import re

from harness.records import capture

from fuzz import hook_payloads, hosts_files, installing, machine_replies, other_programs, seeds
from fuzz.seeds import OUTPUT
from wakeline.hosts.kit.records import MAX_ROW
from wakeline.ipc.requests import MAX_SIZE
from wakeline.mcp.lines import MAX_LINE

HALF, NUL, HUGE, DEEP = r'"\ud800"', r'"\u0000"', str(2**63), "[" * 900 + "]" * 900


def _with(rows, **values):
    """The rows once for each value, which is written in place of every one with its name."""
    text = rows.decode() if isinstance(rows, bytes) else "\n".join(map(json.dumps, rows))
    for name, written in values.items():
        parts = re.split(rf'"{name}": ?(?:"[^"]*"|[\d.]+|false|\[[^\]]*\])', text)
        assert len(parts) > 1, name
        yield from (f'"{name}": {value}'.join(parts).encode() for value in written)


def _words():
    """Splitting them all would take over 20 times their size."""
    return json.dumps("ab " * (MAX_ROW // 3 - 1000))


def _codex():
    limited = capture("codex", "usage-limit")
    yield from _with(limited, cwd=[HALF, NUL], model=[HALF], model_provider=[HALF])
    yield from _with(limited, session_id=[HALF], approval_policy=[DEEP], limit_id=[DEEP])
    yield from _with(capture("codex", "normal-finish"), total_tokens=[HUGE])
    yield from _with(seeds.codex()[-1], model=[HALF, DEEP])
    yield from _with(limited.splitlines()[-1], message=[_words()])
    yield b"[" * (MAX_ROW + 1)
    yield b"[" + b"[[[[[[[]]]]]]], " * (MAX_ROW // 16 - 1) + b"0]"


def _copilot():
    limited, asking, *_, chosen = seeds.copilot()
    yield from _with(limited, cwd=[HALF, NUL], selectedModel=[HALF], message=[HALF], id=[HALF])
    yield from _with(asking, toolCallId=[HALF, DEEP], requestId=[DEEP])
    yield from _with(chosen, reasoningEffort=[DEEP], agentName=[HALF])


def _opencode():
    turn, asked, waiting, failed, _ = seeds.opencode()
    yield from _with(turn, providerID=[HALF, "null"], id=[HUGE], variant=[DEEP])
    yield from _with(failed, completed=["NaN", "-Infinity"])
    yield from _with(asked, text=["1"])
    yield from _with(waiting, next=["Infinity"])


def _claude_output():
    rows = OUTPUT["claude"]
    yield from _with(rows, session_id=[HUGE], tool_name=["[]"], task_id=["[]"])
    yield from _with(rows[:3], retry_delay_ms=["Infinity"])


def _request():
    job, watch, _, cancel = seeds.REQUESTS
    yield from _with(job, PATH=["1"], fail_on=[f"[{DEEP}]"])
    yield from _with(watch, since=['["", 1]', "[1]"], changed=[DEEP], kind=['"job"'])
    yield from _with(cancel, given=[json.dumps("x" * 100_000)])
    yield b"[" + b"[]," * (2 * MAX_SIZE)


def _json_rpc():
    yield b"[" * (MAX_LINE + 1)
    yield b"{" + b" " * MAX_LINE
    yield b"{" + b'"id": "a",' * (MAX_LINE // 9)


def _note():
    [started], *_ = hook_payloads.NOTES
    for odd in ({"headless": []}, {"launch": "a"}, {"client": 1}, {"cwd": "\0"}):
        yield json.dumps(started | odd).encode()
    yield json.dumps(started).replace('"env": {}', f'"env": {DEEP}').encode()


def _claude_registry():
    idle, _ = hosts_files.CLAUDE_REGISTRY
    yield from _with(idle, sessionId=["1", HALF], cwd=["1", NUL], pid=["[]"])
    yield from _with(idle, statusUpdatedAt=["{}", "9" * 400], startedAt=["null"])


def _codex_config():
    yield b"a." * 2000 + b"env_key=1"
    yield from (b"model_providers=['env_key']", b"model_providers.own='env_key'")
    yield from (b"model_providers.own.env_key=[1]", b"model_providers.own.env_http_headers.a=1")


def _service_file():
    yield from (b"<plist><array/></plist>", b"<plist><date>a</date></plist>")
    yield b'<?xml version="1.0" encoding="a"?><plist/>'


def _installer_record():
    from_git, _ = installing.RECORDS
    yield from (b"{", b"[1]", b'{"url": "file:///a", "dir_info": 1}')
    yield from _with(from_git, url=["1", NUL], commit_id=["true"], package_or_url=["1", "null"])


def _sandbox_state():
    for state in (1, {"a": 1}, {"permissionProfile": 1}):
        yield json.dumps({"codex/sandbox-state": state}).encode()


def _bug_report():
    yield b'copilot\n{"type": "session.start"}\n'
    yield b'opencode\n{}\n{}\n{"text": %s}\n' % (b"9" * 5000)


def _long_text():
    yield b"1" * MAX_ROW


CASES = {
    "codex": _codex,
    "claude": lambda: _with(capture("claude", "five-hour-limit"), cwd=[HALF, NUL], model=[HALF]),
    "opencode": _opencode,
    "copilot": _copilot,
    "copilot-output": lambda: _with(OUTPUT["copilot"], sessionId=[HALF, "null"], message=["1"]),
    "codex-output": lambda: _with(
        OUTPUT["codex"], thread_id=[HALF, "null"], text=["1"], command=["[1]"]
    ),
    "claude-output": _claude_output,
    "opencode-output": lambda: _with(
        OUTPUT["opencode"], sessionID=["{}"], tool=["[]"], next=["1e308"]
    ),
    "codex-rpc": lambda: [b'{"id": 2, "error": 1}', b"[" * 100_000],
    "project-settings": lambda: [b"[" * 100_000],
    "note": _note,
    "claude-hook": lambda: _with(hook_payloads.payloads("claude"), transcript_path=["true", NUL]),
    "opencode-hook": lambda: _with(
        hook_payloads.payloads("opencode"), directory=["1", json.dumps("/a" * 100_000)]
    ),
    "claude-registry": _claude_registry,
    "claude-files": lambda: [b"[1]", b'{"customApiKeyResponses": {"rejected": 1}}'],
    "codex-config": _codex_config,
    "opencode-files": lambda: [b'{"provider": ["{env:KEY}"]}'],
    "opencode-prices": lambda: [b'{"model": "own/m"}\n{"cost": 1}'],
    "opencode-summary": lambda: _with(other_programs.OPENCODE_ROWS, completed=["1e308"]),
    "copilot-files": lambda: [b'{"providers": 1}', b'{"a": "' + b'\\"' * 5000],
    "marks": lambda: [b"\xff"],
    "git-changes": lambda: ["a\u2028b\u00a0".encode()],
    "git-worktree": lambda: [b"commit it", "a\u00a0b\u00a0".encode()],
    "service-file": _service_file,
    "printed-words": lambda: [b"1.2." + b"9" * 5000],
    "installer-record": _installer_record,
    "users-settings": lambda: _with(installing.USERS_SETTINGS[1], allowWrite=[f"[{NUL}, {HALF}]"]),
    "setup-answers": lambda: [b"{}", b'{"requirements": null, "data": [{"hooks": 1}]}'],
    "hook-trust": lambda: [b"hooks.state=1", b'hooks.state."\\u0000:stop:0:0"=1'],
    "sandbox-state": _sandbox_state,
    "sandbox-settings": lambda: [b"a=" + b"[" * 2000],
    "client-and-login": lambda: [b"[1]", b"[" * 100_000, b'{"result": {"account": "a"}}'],
    "pid-names": lambda: ["²".encode()],
    "bug-report": _bug_report,
    "proc": lambda: [b"a\rb", "a\u2028b".encode()],
    "zone-variable": lambda: [b"JS-24:60", b"AAA24", b"AAA0BBB-24,J40,J45"],
    "pattern": lambda: [b"(?a)(?u)"],
    "machine": machine_replies.past_the_limits,
    "json-rpc": _json_rpc,
    "request": _request,
    **dict.fromkeys(("message", "duration", "time", "cron"), _long_text),
}
