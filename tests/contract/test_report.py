"""The morning after, on each real host: `report`, `sessions`, and what they read."""

import json
import shlex

import pytest
from harness.tasks import ending, supervise

from wakeline import hosts
from wakeline.hosts.kit.fakes import Limit, Say, Shell

QUESTION = "Should tokens expire after an hour or a day?"
JOB = 'until [ -e "$HOME/go" ]; do sleep 0.1; done; sleep 1'
COMMIT = "git add . && git -c user.name=A -c user.email=a@example.com commit -qm Work"


def by_name(box, *command):
    return {row["name"]: row for row in box.json(*command)["sessions"]}


def run_titled(host, title, **options):
    """OpenCode alone does not show a session under its first prompt."""
    naming = ["--title", title] if host.name == "opencode" else []
    return host.run(title, *host.unrestricted(), *naming, **options)


@pytest.mark.timeout(400)
@pytest.mark.usually_on("claude", "codex")
def test_a_night_is_read_and_answered_without_an_id(host, box):
    host.model.push(Shell("true"), Limit(3), Shell("echo a > invoices.sql"), Say("Migrated."))
    run_titled(host, "Migrate the invoices", cwd=box.folder("billing"))
    box.wait_wake(kind="limit", state="delivered")
    box.wait_quiet()

    run_titled(host, "Fix the cart, and then tidy up its tests", cwd=box.folder("shop"))
    host.model.push(Say("The tests pass.\n\nShall I open a pull request?"))
    box.wakeline("run", "--session", "Fix the cart", "--", "sh", "-c", JOB)
    box.wait_wake(kind="job", state="waiting")
    (box.home / "go").touch()
    box.wait_wake(kind="job", state="delivered")
    box.wait_quiet()

    host.model.push(Shell(f"echo a > guide.md && {COMMIT}"), ending("The guide is written."))
    supervise(host, "--fg", "--label", "docs", "Write a guide.", cwd=box.folder("site"))
    host.model.push(ending(f"Login works.\n\n{QUESTION}", "BLOCKED"))
    supervise(host, "--fg", "--label", "auth", "Add login.", cwd=box.folder("api"), check=False)
    box.wait_quiet()

    requests = len(host.model.requests())
    text, rows = box.wakeline("report").stdout, by_name(box, "report")
    auth, cart, docs, invoices = rows.values()
    assert list(rows) == ["auth", cart["name"], "docs", "Migrate the invoices"]
    assert QUESTION in auth["needs_you"] and "pull request?" in cart["needs_you"]
    assert (docs["needs_you"], docs["answer"]) == (None, "The guide is written.")
    assert (docs["git"]["commits"], docs["git"]["files"]) == (1, 1)
    assert docs["tokens"] == host.model.billed(docs["session_id"])
    assert (invoices["answer"], invoices["git"]["untracked"]) == ("Migrated.", 1)
    assert invoices["waited_for"]["limit"] > 0 and cart["waited_for"]["job"] > 0
    assert bool(docs["cost_usd"]) == (host.name == "claude")
    assert text.index(QUESTION) < text.index("The guide is written.") < text.index("Migrated.")
    assert "BLOCKED" not in text and "DONE" not in text and "(limit)" in text and "(job)" in text
    assert list(by_name(box, "sessions")) == ["auth", "docs", cart["name"], invoices["name"]]
    assert "  │ Login works.\n  │\n" in box.wakeline("report", "auth").stdout
    assert len(host.model.requests()) == requests

    commands = [line.partition("Answer: ")[2] for line in text.splitlines() if "Answer: " in line]
    assert commands == [
        'wakeline reply auth "..."',
        "wakeline reply 'Fix the cart, and then tidy' \"...\"",
    ]
    host.model.push(
        ending("They expire hourly.", session=auth["session_id"]),
        Say("It is open.", session=cart["session_id"]),
    )
    for command, row in zip(commands, (auth, cart), strict=True):
        box.wakeline(*shlex.split(command)[1:-1], "The first.")
        assert host.model.wait_for(
            lambda r, row=row: r.session == row["session_id"] and "The first." in r.text
        )
    box.wait_quiet()
    rows = by_name(box, "report")
    assert [row["needs_you"] for row in rows.values()] == [None] * 4
    assert rows["auth"]["answer"] == "They expire hourly."
    assert "Migrate the" not in json.dumps(box.json("history", "--since", "1d"))


@pytest.mark.no_setup
def test_tokens_are_counted_once_with_those_of_a_subagent(host, box):
    if host.name == "opencode":
        providers = json.loads((host.home / "opencode.json").read_text())["provider"]
        providers["fake"]["models"]["usual"]["cost"] = {"input": 1, "output": 1}
        host.configure({"provider": providers})
    host.model.push(
        host.subagent("Help."),
        Say("From the subagent.", 1000, when=lambda request: request.subagent),
    )
    terminal = host.open(*host.unrestricted())
    terminal.ask("Begin.")
    host.model.wait_for(lambda request: request.subagent)
    summariser, home = hosts.summariser(host.name), str(host.home.resolve())

    def is_counted():
        expected = host.model.billed()
        written = [root for root in summariser.roots(home, 0) if not root.problem]
        found = [summariser.spending(root.session, 0) for root in written]
        return len(host.model.requests()) > 2 and [one.tokens for one in found] == [expected]

    box.wait(is_counted)
    [root] = summariser.roots(home, 0)
    assert summariser.answer(root.session).text == "ok"
    if host.name == "opencode":
        assert root.title == ""  # and not OpenCode's "New session - TIME"
        assert summariser.spending(root.session, 0).cost_usd > 0.001


@pytest.mark.no_setup
def test_a_session_has_its_generated_title_until_it_is_renamed(host, box, monkeypatch):
    render = host.model.render
    words = json.dumps({"title": "A session"}) if host.name == "claude" else "A session"

    def with_title(step, request):
        return render(step if request.purpose == "turn" else Say(words), request)

    monkeypatch.setattr(host.model, "render", with_title)
    if host.name == "opencode":
        host.configure({"agent": {}})
    terminal = host.open()
    prompt = "Look into the failures of the login page."
    terminal.ask(prompt)
    title = "A session" if host.makes_up_titles else prompt
    box.wait(lambda: list(by_name(box, "sessions")) == [title])
    assert by_name(box, "sessions")[title]["cwd"] == str(box.project)
    if host.name != "opencode":  # there, both titles are one column
        box.wait(lambda: by_name(box, "report", terminal.session)[title]["answer"])
        terminal.submit("/rename my own name")
        box.wait(lambda: list(by_name(box, "sessions")) == ["my own name"])
