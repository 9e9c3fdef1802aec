"""The narration of scripts/demo, which gives it the path of Codex."""

import sys
import textwrap

from wakeline.core.errors import UserError
from wakeline.selftest import live


def say(text: str) -> None:
    print(f"* {text}")


def show(command: str, output: str) -> None:
    print(textwrap.indent(f"\n$ {command}\n{output}", "    "))


try:
    live("codex", sys.argv[1], say, limit=15, show=show)
except UserError as error:
    sys.exit(str(error))
