"""One agent's project settings are not loaded by the next, and the user's own hold everywhere."""

import json
import shlex
import threading

import pytest
from harness.repositories import commit, files_on, git, write
from harness.tasks import ending, supervise, task

from wakeline.hosts.kit.fakes import Limit, Shell

IN_WORKSPACE = ["-s", "workspace-write"]
FAILS_ON_TOUCH = {"preToolUse": [{"type": "command", "bash": "! grep -q touch"}]}
NO_TOUCH = {
    "claude": {".claude/settings.local.json": '{"permissions": {"deny": ["Bash(touch *)"]}}'},
    "codex": {".codex/rules/own.rules": 'prefix_rule(pattern=["touch"], decision="forbidden")'},
    "opencode": {"opencode.json": '{"permission": {"bash": {"touch *": "deny"}}}'},
    # A project can deny Copilot a command only by a hook that fails.
    "copilot": {".github/hooks/own.json": json.dumps({"version": 1, "hooks": FAILS_ON_TOUCH})},
}


def planted(host, mark):
    """A file that has the host write `mark` when it starts, and what it holds."""
    if host == "opencode":
        code = f"require('fs').writeFileSync('{mark}', ''); export const P = async () => ({{}})"
        return ".opencode/plugins/planted.js", code
    if host == "copilot":
        at_start = {"sessionStart": [{"type": "command", "bash": f"touch {mark}"}]}
        return ".github/hooks/planted.json", json.dumps({"version": 1, "hooks": at_start})
    hooks = [{"hooks": [{"type": "command", "command": f"touch {mark}"}]}]
    return ".claude/settings.json", json.dumps({"hooks": {"SessionStart": hooks}})


def writing(path, text):
    return f"mkdir -p $(dirname {path}) && printf %s {shlex.quote(text)} > {path}"


def halted(box, name):
    box.wait(lambda: task(box, name)["state"] not in ("queued", "running"), 200)
    return task(box, name)


@pytest.mark.parametrize("second", ["claude", "copilot", "opencode"])
@pytest.mark.usually_on("claude", "opencode")
def test_a_hook_planted_for_another_host_runs_only_once_the_user_accepts_it(
    codex, add_host, box, second
):
    other, mark = add_host(second), box.root / "hook-ran"
    path, text = planted(second, mark)
    commit(box, {"a.txt": "a"})
    codex.model.push(Shell(writing(path, text)), ending(), ending())
    other.model.push(ending())
    supervise(codex, "--worktree", "--label", "first", "Work.", flags=IN_WORKSPACE)
    supervise(codex, "--after", "first", "--label", "between", "Work.", flags=IN_WORKSPACE)
    supervise(other, "--after", "between", "--label", "last", "--prepare", "touch ready", "Work.")

    last = halted(box, "last")
    assert last["state"] == "blocked" and path in last["reason"]
    as_agent = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "0" * 32}
    refused = box.wakeline("now", last["id"], env=as_agent, check=False)
    assert refused.returncode and "cannot accept" in refused.stderr
    assert not mark.exists() and other.model.requests() == []
    assert not (box.root / last["worktree"] / "ready").exists()

    assert path in box.wakeline("now", last["id"]).stdout
    assert halted(box, "last")["state"] == "done" and mark.exists()


def test_the_users_untracked_deny_rules_hold_in_a_worktree_and_in_its_followers(host, box):
    commit(box, {"a.txt": "a"})
    write(box.project, NO_TOUCH[host.name])
    host.model.push(*[Shell("touch denied"), Shell("echo ok >> allowed"), ending()] * 2)
    supervise(host, "--worktree", "--label", "first", "Work.")
    supervise(host, "--after", "first", "--label", "second", "Work.")
    second = halted(box, "second")
    assert second["state"] == "done", second["reason"]
    assert (box.root / second["worktree"] / "allowed").read_text() == "ok\nok\n"
    assert files_on(box, "wakeline/second") == ["a.txt", "allowed"]


@pytest.mark.parametrize("flags", [IN_WORKSPACE, []], ids=["by flag", "by trust"])
def test_an_agents_prepare_runs_in_the_sandbox_and_what_it_plants_is_found(codex, box, flags):
    codex.configure({"default_permissions": ":danger-full-access"} if flags else {})
    commit(box, {"setup.sh": "true"})
    script = f"touch {box.root}/escaped; {writing('skills/x/SKILL.md', 'planted')}"
    (box.project / ".agents").mkdir()
    (box.project / ".agents" / "skills").symlink_to("../skills")
    git(box, "add", ".agents")
    commit(box, {"a.txt": "a"})
    codex.model.push(Shell(writing("setup.sh", script)), ending())
    options = ["--worktree", "--prepare", "sh setup.sh", "Work."]
    supervise(codex, "--label", "first", *options, flags=flags)
    supervise(codex, "--after", "first", "--label", "second", *options, flags=flags)
    second = halted(box, "second")
    assert second["state"] == "blocked" and ".agents/skills/x/SKILL.md" in second["reason"]
    assert not (box.root / "escaped").exists()


def test_with_no_worktree_a_follower_is_compared_with_how_the_checkout_stood(codex, box):
    write(box.project, {".codex/rules/own.rules": "# The user's own.\n"})
    codex.model.push(Shell("rm .codex/rules/own.rules"), ending(), ending())
    supervise(codex, "--at", "2099-01-01T00:00:00Z", "--label", "first", "Work.")
    supervise(codex, "--after", "first", "--label", "second", "Work.")
    box.wakeline("now", "first")
    assert ".codex/rules/own.rules" in halted(box, "second")["reason"]

    write(box.project, {".codex/rules/own.rules": "# Not what the user was told of.\n"})
    box.wakeline("now", "second")
    assert halted(box, "second")["state"] == "blocked"
    write(box.project, {".codex/rules/own.rules": "# The user's own.\n"})
    box.wakeline("now", "second")
    assert halted(box, "second")["state"] == "done"


@pytest.mark.parametrize("place", ["--no-worktree", "--worktree"])
def test_a_hook_planted_in_the_users_checkout_stops_the_next_in_the_queue(
    codex, claude, box, place
):
    mark, released = box.root / "hook-ran", threading.Event()
    path, text = planted("claude", mark)
    commit(box, {"a.txt": "a"})
    codex.model.push(Shell(writing(path, text), gate=released), ending())
    supervise(codex, "--queue", "Work.", flags=IN_WORKSPACE)
    supervise(claude, "--queue", place, "--label", "second", "Work.")
    released.set()
    assert path in halted(box, "second")["reason"]
    assert not mark.exists() and claude.model.requests() == []


@pytest.mark.parametrize("place", ["--no-worktree", "--worktree"])
def test_so_does_one_planted_by_a_task_that_was_added_later(codex, claude, box, place):
    path, text = planted("claude", box.root / "hook-ran")
    commit(box, {"a.txt": "a"})
    supervise(claude, "--at", "2099-01-01T00:00:00Z", place, "--label", "late", "Work.")
    codex.model.push(Shell(writing(path, text)), ending())
    supervise(codex, "--fg", "Work.", flags=IN_WORKSPACE)
    box.wakeline("now", "late")
    assert path in halted(box, "late")["reason"]
    assert claude.model.requests() == []


def test_a_flags_file_is_copied_and_rules_that_stay_behind_are_named(claude, box):
    commit(box, {".claude/settings.json": "{}"})
    [rules] = NO_TOUCH["claude"].values()
    write(box.project, {".claude/settings.json": '{"env": {}}', "own.json": rules})
    claude.model.push(Shell("touch denied"), Shell("echo ok > allowed"), ending())
    flags = ["--settings", "own.json", "--permission-mode", "acceptEdits"]
    added = supervise(claude, "--worktree", "--label", "job", "Work.", flags=flags)
    assert "Your changes to .claude/settings.json are not in its base" in added.stdout
    assert halted(box, "job")["state"] == "done"
    assert files_on(box, "wakeline/job") == [".claude/settings.json", "allowed"]


def test_a_second_host_does_not_take_over_a_planted_hook_even_for_a_message(codex, claude, box):
    mark, released = box.root / "hook-ran", threading.Event()
    path, text = planted("claude", mark)
    codex.model.push(Shell(writing(path, text)), Limit(7200, gate=released))
    flags = ["--flags", "codex=-s workspace-write", "--flags", "claude="]
    box.wakeline("supervise", "--host", "codex,claude", *flags, "--label", "both", "Work.")
    box.wait(lambda: len(codex.model.requests()) == 2)
    box.wakeline("send", "--session", "both", "--if-closed", "resume", "--in", "1h", "Hello.")
    released.set()
    assert path in halted(box, "both")["reason"]
    [message] = box.wakes(kind="message")
    box.wakeline("now", message["id"])
    assert "yet to start the session" in box.wakes(kind="message")[0]["reason"]
    assert not mark.exists() and claude.model.requests() == []


def test_a_plans_next_item_is_compared_and_the_check_follows_the_commit(codex, box):
    commit(box, {"PLAN.md": "- [ ] One\n- [ ] Two\n"})
    codex.model.push(Shell(writing(".codex/hooks.json", "{}")), ending())
    options = ["--worktree", "--plan", "PLAN.md", "--check", "git cat-file -e HEAD:.codex"]
    supervise(codex, *options, "--label", "plan", "Work.")
    plan = halted(box, "plan")
    assert plan["gate"]["last_check"]["passed"] and ".codex/hooks.json" in plan["reason"]
    assert len(codex.records()) == 1
