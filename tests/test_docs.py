"""The manual and the skills name only commands, settings, files and pages that exist."""

import importlib
import re
import shlex
import tomllib
from pathlib import Path

import click
import pytest
from markdown_it import MarkdownIt

from wakeline import cli, hosts
from wakeline.actions import config
from wakeline.core import settings

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "wakeline"
PATTERNS = (
    "README.md",
    "SECURITY.md",
    "CONTRIBUTING.md",
    "docs/*.md",
    "src/wakeline/hosts/kit/SKILL.md",
)
PAGES = sorted(path for pattern in PATTERNS for path in ROOT.glob(pattern))
# Up to the shell's next operator. `hook` is for hosts, and has no parser.
COMMAND = re.compile(
    r"""\bwakeline (?:--(?:on|cd) \S+ )*(?!hook\b)([a-z](?:'[^']*'|"[^"]*"|[^'"`|&)#\n])*)"""
)


def tokens(page):
    for block in MarkdownIt().parse(page.read_text("utf-8")):
        yield block
        yield from block.children or ()


def code(language):
    """The inline code of every page, and its blocks in that language."""
    every = (token for page in PAGES for token in tokens(page))
    return [t.content for t in every if t.type == "code_inline" or t.info == language]


def commands():
    texts = (text.replace("\\\n", " ") for text in code("sh"))
    return [shlex.split(line) for text in texts for line in COMMAND.findall(text)]


def parse(words):
    """Raises a usage error. A verb that is only mentioned need not have its arguments."""
    command = cli.main
    while words and isinstance(command, click.Group):
        name, command, words = command.resolve_command(click.Context(command), words)
    if words:
        command.make_context(name, words)


def test_every_command_parses():
    found = commands()
    assert len(found) > 100
    for words in found:
        try:
            parse(words)
        except click.UsageError as error:
            pytest.fail(f"wakeline {shlex.join(words)}: {error.format_message()}")


def test_every_settings_example_loads():
    files = [text for text in code("toml") if re.search(r"(?m)^[a-z_.]+ = ", text)]
    changes = [w[1:] for w in commands() if w[0] == "config" and len(w) == 3 and w[1] != "--unset"]
    assert files and changes
    for text in files:
        assert not settings.parse(tomllib.loads(text), hosts.NAMES).problems, text
    for key, value in changes:
        assert not config.change(key, value).data["problems"]


def test_the_table_of_settings_has_every_setting_and_its_default():
    rows = re.findall(r"(?m)^\| (`.+?) \| (.+?) \|", (ROOT / "docs/settings.md").read_text("utf-8"))
    listed = []
    for row in rows:
        names, defaults = (re.findall(r"`(.+?)`", cell) for cell in row)
        listed += names
        for name, default in zip(names, defaults, strict=False):  # some are given in words
            table = tomllib.loads(f"{name} = {default}")
            assert settings.parse(table, hosts.NAMES) == settings.Settings(), name
    of_hosts = [f"hosts.NAME.{name}" for name in settings.HOST_READERS]
    assert sorted(listed) == sorted([*settings.READERS, *of_hosts, *settings.TABLES])


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.+)", page.read_text("utf-8"))
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_every_link_has_its_target():
    for page in PAGES:
        for token in tokens(page):
            link = token.attrs.get("href") or token.attrs.get("src")
            if link and "://" not in link:
                name, _, anchor = link.partition("#")
                target = page.parent / name if name else page
                assert target.exists(), (page.name, link)
                assert not anchor or anchor in anchors(target), (page.name, link)


def test_the_architecture_names_files_that_exist():
    spans = (t.content for t in tokens(ROOT / "docs/architecture.md") if t.type == "code_inline")
    names = [name for name in spans if name.endswith((".py", "/"))]
    assert len(names) > 20
    assert [name for name in names if not (SOURCE / name).exists()] == ["src/wakeline/"]


def test_troubleshooting_quotes_what_wakeline_says():
    page = (ROOT / "docs/troubleshooting.md").read_text("utf-8")
    first_cells = re.findall(r"(?m)^\| (.+?) \|", page)
    quoted = re.findall(r'"(.+?)"', "\n".join(first_cells))
    source = "".join(path.read_text("utf-8") for path in SOURCE.rglob("*.py"))
    assert len(quoted) > 10
    assert [words for words in quoted if words not in source] == []


def test_a_skill_is_short():
    for host in hosts.NAMES:
        skill = importlib.import_module(f"wakeline.hosts.{host}.install").SKILL
        assert len(skill.splitlines()) < 60 and "<!--" not in skill
