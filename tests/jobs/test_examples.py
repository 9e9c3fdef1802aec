"""The commands that the skills and the manual teach are ones that wakeline takes."""

import importlib
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SKILLS = sorted(ROOT.glob("src/wakeline/hosts/*/SKILL.md"))


@pytest.mark.parametrize("path", [*SKILLS, ROOT / "docs" / "jobs.md"], ids=lambda p: p.parent.name)
def test_every_example_parses(path):
    examples = re.findall(r"(?m)(?:^|\| `)wakeline (\w+)([^`\n]*)", path.read_text("utf-8"))
    assert len(examples) >= 5
    for verb, rest in examples:
        command = importlib.import_module(f"wakeline.cli.{verb}").command
        command.make_context(verb, shlex.split(rest, comments=True))


def test_a_skill_is_short():
    assert max(len(path.read_text("utf-8").splitlines()) for path in SKILLS) < 60
