"""The fingerprints of what hosts load from a project."""

import json
import os

import pytest
from harness.repositories import write

from wakeline.core.errors import UserError
from wakeline.core.model import Session
from wakeline.hosts.kit import project_files

OWN = {".claude/settings.json": "{}", "scripts/hook.sh": "true", "opencode.json": '{"a": 1}'}


def changed_by(change, top, host="claude", flags=()):
    session = Session(host, "", "", launch={"flags": list(flags)})
    places = project_files.loaded_by(session, "web/app")
    before = project_files.fingerprints(str(top), places)
    change(top)
    after = project_files.fingerprints(str(top), places)
    return sorted(path for path in {*before, *after} if before.get(path) != after.get(path))


@pytest.mark.parametrize(
    ("host", "path", "counts"),
    [
        ("claude", ".claude/settings.json", True),
        ("claude", "web/.claude/settings.local.json", True),
        ("claude", "web/app/.mcp.json", True),
        ("claude", ".claude/skills/x/hooks/hooks.json", True),
        ("claude", ".claude/hooks/__pycache__/x.pyc", False),
        ("claude", "CLAUDE.md", False),
        ("claude", ".codex/hooks.json", False),
        ("codex", ".codex/hooks.json", True),
        ("codex", "web/.codex/config.toml", True),
        ("codex", ".claude-plugin/marketplace.json", True),
        ("opencode", "web/opencode.jsonc", True),
        ("opencode", ".opencode/tools/x.ts", True),
        ("opencode", ".opencode/.gitignore", False),
        ("copilot", ".claude/settings.local.json", True),
        ("copilot", ".github/hooks/x.json", True),
        ("copilot", ".github/workflows/x.yml", False),
    ],
)
def test_what_a_host_loads_from_its_folder_and_those_above(tmp_path, host, path, counts):
    write(tmp_path, OWN)
    found = changed_by(lambda top: write(top, {path: "new"}), tmp_path, host)
    assert found == ([path] if counts else [])


@pytest.mark.parametrize(
    ("manifest", "counts"),
    [
        ({"dependencies": {"@opencode-ai/plugin": "1.2.3"}}, False),
        ({"dependencies": {"@opencode-ai/plugin": "file:../planted"}}, True),
        ({"dependencies": {"@opencode-ai/plugin": "1.2.3", "planted": "1.0.0"}}, True),
        ({"scripts": {"postinstall": "planted"}}, True),
        (["odd"], True),
    ],
)
def test_opencodes_packages_count_but_for_the_one_that_it_adds(tmp_path, manifest, counts):
    files = {".opencode/package.json": json.dumps(manifest)}
    assert bool(changed_by(lambda top: write(top, files), tmp_path, "opencode")) == counts


def test_a_file_that_a_flag_names_counts(tmp_path):
    flags = ["--settings", "./own.json", "--mcp-config", "{}"]
    found = changed_by(lambda top: write(top, {"web/app/own.json": "{}"}), tmp_path, flags=flags)
    assert found == ["web/app/own.json"]


def test_an_empty_file_counts_only_in_the_place_of_another(tmp_path):
    write(tmp_path, OWN)
    empty = {".mcp.json": "", ".claude/settings.json": ""}
    assert changed_by(lambda top: write(top, empty), tmp_path) == [".claude/settings.json"]


@pytest.mark.posix
def test_links_loops_and_pipes_hide_nothing_and_hang_nothing(tmp_path):
    write(tmp_path, OWN)
    (tmp_path / ".claude" / "hooks").symlink_to("../scripts")
    (tmp_path / "scripts" / "loop").symlink_to(".")

    def change(top):
        write(top, {"scripts/hook.sh": "planted", "web/x": ""})
        (top / "web" / ".claude").symlink_to("not-there-yet")
        os.mkfifo(top / ".mcp.json")

    assert changed_by(change, tmp_path) == [".claude/hooks/hook.sh", ".mcp.json", "web/.claude"]


def test_too_many_files_are_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(project_files, "MOST_FILES", 2)
    write(tmp_path, {f"many/{number}": "x" for number in range(3)})
    with pytest.raises(UserError, match="many has more than 2 files"):
        project_files.fingerprints(str(tmp_path), ["many"])
