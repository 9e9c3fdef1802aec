"""Targets for what people and agents write, such as plans, settings, commands and answers."""

import contextlib
import functools
import math
import warnings
from pathlib import Path

from harness import shims

from fuzz import mutate, seeds
from wakeline import hosts
from wakeline.actions import plans
from wakeline.core import amounts, questions, redaction, text, wording
from wakeline.core.errors import UserError
from wakeline.features.task import plan
from wakeline.features.task import wording as task_wording
from wakeline.hosts.kit import hook_lines, json_edit, project_files, toml_edit
from wakeline.hosts.kit.installing import Unusable
from wakeline.store import settings
from wakeline.system import batch, checkouts, paths

# Of the user's own command lines and hosts' settings, which can take quadratic time.
LONGEST_OWN = 10_000


def _decoded(data):
    return data.decode(errors="surrogateescape")


def checklist(data):
    try:
        found = plans.read(_decoded(data))
    except UserError as error:
        assert error.code in ("long_plan", "bad_text", "empty_plan") and error.hint
        return
    assert found.lines()
    column = found.column(keep_going=False)
    assert plan.BOX.search(plan.text_of_current(column))
    after = plan.as_it_stands(plan.ticked(column, ""))
    assert after.count("[x]") > found.text.count("[x]"), "a tick does not show"


def own_settings(data):
    paths.folder()
    Path(paths.settings_file()).write_bytes(data)
    with warnings.catch_warnings(action="ignore"):  # about a pattern in an error rule
        found = settings.load(hosts.NAMES)
    assert 0 <= found.margin < math.inf and found.max_tasks >= 1
    assert all(isinstance(problem, str) for problem in found.problems)


def json_settings(data):
    before, place = data[:LONGEST_OWN].decode(errors="replace"), ("permissions", "allow")
    with contextlib.suppress(Unusable):
        after = json_edit.append(before, place, "ours")
        assert json_edit.get(after, place)[-1] == "ours"
        undone = json_edit.exclude(after, place, "ours", before)
        assert repr(json_edit.load(undone)) == repr(json_edit.load(before))


def toml_settings(data):
    before, place = data[:LONGEST_OWN].decode(errors="replace"), ("mcp_servers", "ours")
    with contextlib.suppress(Unusable):
        toml_edit.load(before)
        after = toml_edit.append(before, place, {"command": "wakeline"})
        assert toml_edit.get(after, place) == {"command": "wakeline"}
        undone = toml_edit.load(toml_edit.delete(after, place))
        assert repr(undone) == repr(toml_edit.load(before))


def project_settings(data):
    for name in ("package.json", "opencode.json"):
        path = Path.home() / name
        path.write_bytes(data)
        assert len(project_files.of_content(str(path))) in (0, 32)


def command_line(data):
    line = _decoded(data[:LONGEST_OWN])
    for host in hosts.NAMES:
        launcher = hosts.launcher(host)
        for flag, values in launcher.FLAGS.parse(line.split(" ")[:1000]):
            assert all(value in line for value in values)
            assert not flag or launcher.effect(flag, values)
    assert not hook_lines.is_ours(line, "codex") or "hook" in line


def amount(data):
    with contextlib.suppress(ValueError):
        assert 0 < amounts.parse_tokens(_decoded(data)) < 10**15
    with contextlib.suppress(ValueError):
        assert 0 < amounts.parse_dollars(_decoded(data)) < math.inf


def answer(data):
    said = text.plain(_decoded(data))
    assert "\x1b" not in said and len(text.one_line(said)) <= 200 and said.encode() is not None
    assert task_wording.signal_in(said, "0a1b2c3d") in ("", "done", "blocked")
    assert not task_wording.signal_in(said, "fedcfedc"), "it signals with another round's code"
    assert len(questions.closing_question(said)) <= len(said)
    assert all(token in said for token in wording.tokens_in(said))


def error_for_a_report(data):
    cleaned = redaction.without_identifiers(f"Of hunter2: {_decoded(data)}", ["hunter2"])
    assert not cleaned.startswith("Of hunter2")
    quotations = redaction.Quotations([cleaned])
    quotations.compare(cleaned[:200])
    assert isinstance(quotations.removed_from(cleaned), str)


def git_files(data):
    """As HEAD, as its reflog, and as the `.git` file of a worktree."""
    checkout, worktree = Path.home() / "checkout", Path.home() / "worktree"
    for path in (checkout / ".git/HEAD", checkout / ".git/logs/HEAD", worktree / ".git"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    for folder in map(str, (checkout, worktree)):
        head = checkouts.head(folder)
        name = checkouts.name_at(folder, head, 0) if head else ""
        assert len(name.encode()) < 200_000  # so it can be stored


def npm_shim(data):
    path = Path.home() / "host.cmd"
    path.write_bytes(data)
    program = batch.behind_npm_shim(str(path), {"PATH": ""})
    assert program is None or all(word and "%" not in word for word in program)


PLANS = [
    "# Shop\n- [ ] Cart\n  - [ ] Totals\n- [x] Login\n\n1. [ ] Search\n   by name\n",
    "> * [ ] Quoted\n\n```\n- [ ] code\n```\n+ [X] Done\r\n- [ ]\n\n  Later\n- [ ] Head\n---\n",
]
OWN_SETTINGS = [
    'margin = "2s"\nmax_tasks = 2\nactive_hours = "22:00-07:00"\ntokens_per_day = "1.5M"\n'
    'ignore_folders = ["~/a", "/b"]\nnotify_urls = ["json://a"]\nlog_cap = "1MB"\nreserve = 10\n'
    '[hosts.codex]\ncommand = ["wrap", "codex"]\nresume_clients = ["all"]\n',
    '[[error_rules]]\nmatch = "(?i)busy \\\\d+"\nkind = "transient"\nhost = "codex"\n'
    '[[task_defaults]]\nfolder = "~/shop"\nmax_cost = 2.5\ncheck = "make"\nworktree = true\n',
]
JSON_SETTINGS = [
    '{\n  // mine\n  "permissions": {"allow": ["a", /* b */ "c",], "deny": []},\n  "n": 1\n}\n',
    '{"$schema": "https://a/b", "dependencies": {"@opencode-ai/plugin": "1.2.3"}, "a": [[1]]}',
]
TOML_SETTINGS = [
    'model = "a" # mine\n[mcp_servers.b]\nargs = [\n "x",\n]\n\n[[hooks.Stop]]\nt = """\n[a]\n"""',
    'mcp_servers = { b = { command = "b" } }\r\n[tui]\r\nanimations = false\r\n',
]
COMMAND_LINES = [
    "exec -s workspace-write -c model_provider=a --add-dir=/b -mgpt -- text",
    '-p --allowedTools Bash Edit --settings {"permissions":{"deny":["a"]}} --agent plan -abc',
    "[ -x /bin/wakeline ] || exit 0; exec /bin/wakeline hook codex --state-dir '/a b'",
]
ANSWERS = [
    "All is well.\n\n```\nDONE 0a1b2c3d\n```\n**DONE 0a1b2c3d**",
    "\x1b[1mWhich one?\x1b[0m (wl-0123456789abcdef)\n\n1. `a?`\n- b\n\nBLOCKED: 0a1b2c3d",
]
ERRORS = [
    *seeds.MESSAGES,
    'user Jo Doe (jo@example.com) key="sk-12ab" at /home/jo/my files/a.txt, https://a.example/b',
]
GIT_FILES = [
    "ref: refs/heads/main\n",
    "gitdir: ../checkout/.git\n",
    f"{'0' * 40} {'1' * 40} A <a@b> 1798230000 +0100\tcheckout: moving from main to next\n",
]


def _words(target, good, share=1):
    return target, functools.partial(mutate.of_words, seeds=good), share


TARGETS = {
    "plan": _words(checklist, PLANS),
    "settings": _words(own_settings, OWN_SETTINGS),
    "json-settings": _words(json_settings, JSON_SETTINGS),
    "toml-settings": _words(toml_settings, TOML_SETTINGS),
    "project-settings": _words(project_settings, JSON_SETTINGS),
    "command-line": _words(command_line, COMMAND_LINES),
    "amount": _words(amount, ["90k", "1.5M", "90,000", "$2.50", ".5"], 10),
    "answer": _words(answer, ANSWERS),
    "redaction": _words(error_for_a_report, ERRORS),
    "git-files": _words(git_files, GIT_FILES),
    "npm-shim": _words(npm_shim, [shims.for_script("node", "bin/host.js")]),
}
