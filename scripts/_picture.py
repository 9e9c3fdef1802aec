"""The scenes of scripts/picture, which gives it the folder to write to."""

import html
import io
import re
import sys
from pathlib import Path

from harness import drivers
from harness.box import Box
from harness.tasks import ending, supervise
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from wakeline.hosts.kit import fakes
from wakeline.hosts.kit.fakes import Limit, Say, Shell

COLUMNS, ROWS = 80, 25
CELL, LINE, MARGIN = 9, 20, 18  # pixels
COLOURS = {1: "#ff7b72", 2: "#7ee787", 3: "#e3b341", 6: "#79c0ff"}
JOB = "echo 'tests/test_cart.py ........................ [ 64%]'; sleep 600"
COMMIT = "git add . && git -c user.name=Agent -c user.email=agent@example.com commit -qm Work"


def report(box, codex, claude) -> str:
    """A night in a minute: a limit, a job, a task that finishes and one that asks."""
    work = Shell(f"seq 140 > invoices.py && seq 85 > test_invoices.py && {COMMIT}")
    answer = Say("All 14 invoice tables are migrated, and the totals match.", 184_000)
    codex.model.push(Shell("true"), Limit(40), work, answer)
    codex.run("Migrate the invoices", *codex.unrestricted(), cwd=box.folder("billing"))

    session = claude.run("Fix the cart", *claude.unrestricted(), cwd=box.folder("shop"))
    answer = Say("The suite passes. The cart rounded each line instead of the sum.", 61_000)
    claude.model.push(Shell(f"seq 12 > cart.py && {COMMIT}"), answer)
    box.wakeline("run", "--session", session, "--", "sleep", "20")
    box.wait_wake(kind="job", state="delivered")
    box.wait_wake(kind="limit", state="delivered")
    box.wait_quiet()

    answer = ending("The guide covers every command, and its links are checked.", tokens=97_000)
    codex.model.push(Shell(f"seq 310 > guide.md && {COMMIT}"), answer)
    supervise(codex, "--fg", "--label", "docs", "Write a guide.", cwd=box.folder("site"))
    asking = "Login and logout work.\n\nShould a token expire after an hour, or after a day?"
    answer = ending(asking, "BLOCKED", tokens=128_000)
    claude.model.push(Shell(f"seq 96 > login.py && {COMMIT}"), answer)
    supervise(claude, "--fg", "--label", "auth", "Add login.", cwd=box.folder("api"), check=False)
    box.wait_quiet()
    size = {"COLUMNS": str(COLUMNS), "LINES": str(ROWS)}
    shown = box.wakeline("report", env=size).stdout
    return f"$ wakeline report\n{shown}"


def top(box, codex, claude) -> str:
    claude.model.quota = {"five_hour": 37, "weekly": 22}
    shop, docs = box.folder("shop"), box.folder("docs-site")
    session = claude.run("Fix the cart.", cwd=shop)
    box.wakeline("run", "--session", session, "--label", "test suite", "--", "sh", "-c", JOB)
    session = claude.run("Open a pull request.", cwd=docs)
    schedule = ["--every", "30m", "--name", "check the PR", "Look at the pull request."]
    box.wakeline("schedule", "add", "--session", session, *schedule)
    codex.model.quota["weekly"] = 71
    codex.model.push(Shell("true"), Limit(7190))
    codex.run("Migrate the invoices.", cwd=box.folder("billing-api"))
    box.wait_wake(kind="limit")

    def tmux(*arguments) -> str:
        return box.run("tmux", "-u", "-f", "/dev/null", "-S", box.root / "top", *arguments).stdout

    tmux("new-session", "-d", "-x", COLUMNS, "-y", ROWS, "wakeline top")
    box.wait(lambda: re.search(r"(?s)64%.*RECENT.*limited", tmux("capture-pane", "-p")))
    return tmux("capture-pane", "-p", "-e")


def svg(screen: str, title: str) -> str:
    """Each word in its own place, so that the columns hold whatever the reader's font."""
    console, lines = Console(file=io.StringIO()), Text.from_ansi(screen).split()
    while not lines[-1].plain.strip():
        lines.pop()
    shapes = []
    for row, line in enumerate(lines):
        x, y = MARGIN, MARGIN + row * LINE
        for text, style, _ in line.render(console):
            shapes += _shapes(text, style, x, y)
            x += cell_len(text) * CELL
    width, height = COLUMNS * CELL + 2 * MARGIN, len(lines) * LINE + 2 * MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        ' font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="15">\n'
        f'<title>{title}</title>\n<rect width="100%" height="100%" rx="8" fill="#0d1117"/>\n'
        f"{''.join(shapes)}</svg>\n"
    )


def _shapes(text, style, x, y):
    colour = COLOURS.get(style and style.color and style.color.number, "#e6edf3")
    paint = f'fill="{"#8b949e" if style and style.dim else colour}"'
    paint += ' font-weight="bold"' if style and style.bold else ""
    for word in re.finditer(r"█+|░+|[^ █░]+", text):
        left, width = x + word.start() * CELL, len(word[0]) * CELL
        if word[0][0] in "█░":
            fill = paint if word[0][0] == "█" else 'fill="#30363d"'
            yield f'<rect x="{left}" y="{y + 3}" width="{width}" height="{LINE - 6}" {fill}/>\n'
        else:
            place = f'x="{left}" y="{y + 15}" textLength="{width}"'
            yield f"<text {place} {paint}>{html.escape(word[0])}</text>\n"


for scene in (report, top):
    with Box() as box, fakes.load("codex") as one, fakes.load("claude") as other:
        hosts = drivers.load("codex")(box, one), drivers.load("claude")(box, other)
        for host in hosts:
            host.setup()
        picture = svg(scene(box, *hosts), f"wakeline {scene.__name__}")
        Path(sys.argv[1], f"{scene.__name__}.svg").write_text(picture, encoding="utf-8")
        box.end_processes()
