"""`setup` and `uninstall`, for what needs no real host."""

import json
import re
import subprocess
from fnmatch import fnmatch
from pathlib import Path

import pytest

from wakeline.hosts.kit import hook_lines, installing
from wakeline.hosts.kit.installing import Edited, Target
from wakeline.setup import changes, install, showing, state

SETUP = ("setup", "--yes", "--no-service")
RULE = "mcp__plugin_wakeline_wakeline"
SAVED = {
    "plain": b'{\n  "model": "opus"\n}\n',
    "one line": b'{"permissions":{"allow":["Read"]}}',
    "windows": b'\xef\xbb\xbf{\r\n\t"permissions": {\r\n\t\t"allow": []\r\n\t}\r\n}',
    "comments": '// café\n{\n  "model": "opus", // why\n}\n'.encode(),
    "hooks off": b'{"disableAllHooks": true}\n',
    "empty": b"",
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_setting_up_twice_and_uninstalling_leaves_no_trace(box, claude_home, tree, saved):
    settings = claude_home / "settings.json"
    settings.write_bytes(saved)
    settings.chmod(0o640)
    before, mode = tree(box.home), settings.stat().st_mode

    box.wakeline(*SETUP)
    backup = claude_home / "settings.json.wakeline-backup"
    assert backup.read_bytes() == saved
    assert settings.stat().st_mode == backup.stat().st_mode == mode
    assert settings.read_bytes().count(RULE.encode()) == 1
    assert b"true" not in settings.read_bytes()
    once = tree(claude_home)
    assert box.json(*SETUP)["changes"] == []
    assert tree(claude_home) == once

    (claude_home / "wakeline-quota.json").write_text("[]")
    box.wait_quiet()
    box.wakeline("uninstall", "--yes", "--purge")
    assert tree(box.home) == before


@pytest.mark.posix
def test_a_symlink_is_followed_and_later_edits_stay(box, claude_home):
    real = box.home / "dotfiles.json"
    real.write_text('{\n  "model": "opus"\n}\n')
    (claude_home / "settings.json").symlink_to(real)
    box.wakeline(*SETUP)
    assert RULE in real.read_text()
    real.write_text(
        real.read_text().replace("opus", "haiku").replace('"mcp', '"Read",\n      "mcp')
    )

    box.wakeline("uninstall", "--yes")
    assert (claude_home / "settings.json").is_symlink()
    assert json.loads(real.read_text()) == {"model": "haiku", "permissions": {"allow": ["Read"]}}


def _foreign_plugin(settings):
    manifest = settings.parent / "skills/wakeline/.claude-plugin/plugin.json"
    manifest.parent.mkdir(parents=True)
    manifest.write_text('{"name": "wakeline", "description": "Sailing"}')


@pytest.mark.parametrize(
    ("spoil", "name", "cause"),
    [
        (lambda path: path.write_text('{"a": '), "settings.json", "not valid JSON"),
        (lambda path: path.write_text("{}", "utf-16"), "settings.json", "not UTF-8"),
        pytest.param(
            lambda path: path.symlink_to("nowhere"),
            "settings.json",
            "does not exist",
            marks=pytest.mark.posix,
        ),
        (Path.mkdir, "settings.json", "cannot be read"),
        (_foreign_plugin, "plugin.json", "not written by it"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_written(box, claude_home, tree, spoil, name, cause):
    spoil(claude_home / "settings.json")
    before = tree(box.home)
    done = box.wakeline(*SETUP, check=False)
    assert done.returncode == 1
    assert name in done.stderr and cause in done.stderr
    assert tree(box.home) == before


def test_a_failure_halfway_rolls_every_host_back(box, claude_home, tree):
    box.script("codex", "exit 1")
    (claude_home / "settings.json").write_text("{}")
    before = tree(box.home)
    done = box.wakeline(*SETUP, check=False)
    assert done.returncode == 1 and "codex app-server" in done.stderr
    assert tree(box.home) == before


@pytest.mark.parametrize(("answer", "agreed"), [("y\n", True), ("n\n", False), ("", False)])
def test_it_shows_the_files_and_asks(box, claude_home, answer, agreed):
    done = box.wakeline("setup", "--no-service", input=answer, check=False)
    assert str(claude_home / "settings.json") in done.stderr
    assert (done.returncode == 0) == agreed == (claude_home / "settings.json").exists()


def test_a_dry_run_and_print_show_the_text_and_write_nothing(box, claude_home, tree):
    (claude_home / "settings.json").write_text('{\n"env": {"KEY": "hush"},\n"model": "opus"\n}')
    before = tree(box.home)
    diff = box.wakeline("setup", "--dry-run").stdout
    assert f"+++ {claude_home / 'settings.json'}" in diff and RULE in diff and "hush" not in diff
    files = box.json("setup", "--print", "--host", "claude")["files"]
    assert json.loads(files[str(claude_home / "settings.json")]) == {
        "permissions": {"allow": [RULE]}
    }
    assert tree(box.home) == before


@pytest.mark.parametrize(
    ("host", "name", "text"),
    [
        ("claude", "settings.json", '{"env": {"KEY": "hush", "PIN": 73317331}}'),
        ("claude", "settings.json", '{\n  "apiKeyHelper": "echo \\"hush\\"" // hush\n}'),
        ("opencode", "tui.json", '{"plugin": ["https://me:hush@example.com/a"]}'),
        ("copilot", "mcp-config.json", '{"mcpServers": {"a": {"env": {"KEY": "hush"}}}}'),
        ("codex", "hooks.json", '{"hooks": {"Stop": [{"hooks": [{"command": "KEY=hush a"}]}]}}'),
        ("codex", "config.toml", "mcp_servers = {a = {env = {KEY = 'hush'}}}"),
        ("codex", "config.toml", '[mcp_servers.wakeline]\ncommand="wakeline"\nx="""\nhush=\n"""'),
    ],
)
def test_a_diff_shows_no_value_of_the_users(box, host, name, text):
    (box.home / name).write_text(text)
    pieces = install.pieces_of([Target(host, box.home, None, {})])
    adding = changes.plan(pieces).changes
    changes.apply(adding)
    removing = changes.plan(pieces, remove=True).changes
    for planned in (adding, removing):
        rows = {row["path"]: row["diff"] for row in showing.report(planned, [], True)["changes"]}
        assert "wakeline" in rows[str(box.home / name)].split("@@", 1)[1]
        assert not re.search("hush|73317331", showing.diff(planned) + str(rows))


def test_a_diff_shows_a_switch_that_is_flipped_and_all_of_a_new_file(box):
    (box.home / "settings.json").write_text('{"disableAllHooks": true, "model": "opus"}')
    planned = changes.plan(install.pieces_of([Target("claude", box.home, None, {})])).changes
    lines = showing.diff(planned).splitlines()
    assert '-{"disableAllHooks": true, "model": "..."}' in lines
    for change in planned:
        if change.action == "create" and not change.backup_of:
            assert {f"+{line}" for line in change.after.splitlines()} <= set(lines)


def test_a_missing_host_is_refused(box, claude_home):
    done = box.wakeline(*SETUP, "--host", "codex", check=False)
    assert done.returncode == 1 and "no `codex` on PATH" in done.stderr


def test_further_homes_are_remembered_for_the_uninstall(box, claude_home, tree):
    work, play = box.home / "work", box.home / "play"
    box.wakeline(*SETUP, "--host", "claude", "--host-home", work, f"--host-home=claude={play}")
    assert tree(work) and tree(play) and not tree(claude_home)

    only_work = ("uninstall", "--yes", f"--host-home=claude={work}")
    assert "still used by" in box.wakeline(*only_work, "--purge", check=False).stderr
    box.wakeline(*only_work)
    assert tree(play) and not tree(work)
    box.wakeline("uninstall", "--yes")
    assert not tree(play)


@pytest.mark.posix  # it goes by modes
def test_a_purge_spares_what_else_the_state_folder_holds(box, claude_home, tree):
    box.wakeline(*SETUP)
    box.wait_quiet()
    (box.state / "thesis.txt").write_text("mine")
    (box.state / "tasks").mkdir()
    (box.state / "tasks").chmod(0o755)
    assert "thesis.txt" in box.wakeline("uninstall", "--yes", "--purge").stdout
    assert sorted(tree(box.state)) == ["tasks", "thesis.txt"]


def test_a_purge_knows_everything_that_goes_into_the_state_folder():
    source = "".join(p.read_text("utf-8") for p in Path(state.__file__).parents[1].rglob("*.py"))
    names = set(re.findall(r"""paths\.(?:state|folder)\(\s*f?["']([\w.-]+)""", source))
    assert "keepers" in names
    assert {name for name in names if not any(fnmatch(name, ours) for ours in state.OURS)} == set()


def test_a_skill_is_renewed_unless_the_user_edited_it():
    old = installing.skill(Path(), "Old advice.\n").add(None)
    piece = installing.skill(Path(), "New advice.\n")
    assert piece.add(old).startswith("New advice.")
    assert piece.remove(old.replace("\n", "\r\n"), None) is None
    for edited in (old.replace("Old", "My"), old + "And mine.\n"):
        with pytest.raises(Edited):
            piece.add(edited)


def test_an_edited_skill_outlives_the_uninstall(box, claude_home):
    box.wakeline(*SETUP)
    skill = claude_home / "skills/wakeline/SKILL.md"
    skill.write_text(mine := "Mine.\n" + skill.read_text())
    assert f"Kept {skill}" in box.wakeline("uninstall", "--yes").stdout
    assert skill.read_text() == mine
    assert [path.name for path in skill.parent.iterdir()] == ["SKILL.md"]


@pytest.mark.parametrize("name", ["wakeline", 'it\'s "50%" $HOME `é`/wakeline'])
@pytest.mark.posix
def test_the_hook_line_passes_the_exit_code_on_and_is_silent_without_the_program(box, name):
    program = box.root / "programs" / name
    program.parent.mkdir(parents=True)
    program.write_text('#!/bin/sh\nprintf "%s|" "$@"; exit 2\n')
    program.chmod(0o755)
    if name == "wakeline":
        target, option = Target("claude", box.home, None, {}), ""
    else:
        target = Target("claude", box.home, None, {}, None, str(program), str(program.parent))
        option = f"--state-dir|{program.parent}|"
    line = hook_lines.posix(target)
    assert hook_lines.is_ours(line, "claude")
    assert not hook_lines.is_ours(f"{line}; other", "claude")

    def run():
        env = {"PATH": str(program.parent)}
        done = subprocess.run(["/bin/sh", "-c", line], env=env, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    assert run() == (2, f"hook|claude|{option}")
    program.unlink()
    assert run() == (0, "")


def test_the_powershell_line_keeps_odd_characters_literal():
    target = Target("codex", Path(), None, {}, None, "C:/it's $5/wakeline.exe", "C:/Zoë’s")
    program = "'C:/it''s $5/wakeline.exe'"
    assert hook_lines.powershell(target) == (
        f"if (Test-Path -LiteralPath {program}) "
        f"{{ & {program} hook codex --state-dir 'C:/Zoë’’s'; exit $LASTEXITCODE }}; exit 0"
    )


@pytest.mark.posix
def test_bash_completes_verbs_and_options(box):
    script = """eval "$(wakeline completion bash)"
        COMP_WORDS=(wakeline "$@") COMP_CWORD=$#
        _wakeline_completion wakeline; echo ${COMPREPLY[*]}"""
    assert box.run("bash", "-c", script, "-", "trust").stdout == "trust-hooks\n"
    assert box.run("bash", "-c", script, "-", "setup", "--host", "cl").stdout == "claude\n"
