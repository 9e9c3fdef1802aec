"""What is particular to Claude Code: its own auto-continue, its menu, its logins and launches."""

import pytest

from wakeline.hosts.kit.fakes import Hang, Limit, Say

COUNTDOWN = "Continuing automatically"
NATIVE_PATIENCE = 200  # Claude Code continues by itself one or two minutes after the reset


def notices(claude, session):
    return [row.get("content", "") for row in claude.rows(session) if row["type"] == "system"]


@pytest.mark.timeout(400)
@pytest.mark.long
def test_an_open_session_gets_one_turn_whoever_continues_it(claude, box):
    """Two terminals share the long wait: wakeline stands back for one, and not for the other."""
    hurried, patient = claude.open(), claude.open()
    claude.model.push(Limit(20))
    for tui in (hurried, patient):
        tui.submit("Begin.")
    sessions = [hurried.session, patient.session]
    wakes = [box.wait_wake(session_id=session, state="waiting") for session in sessions]
    box.wait(lambda: not claude.model.active_limit())
    box.wakeline("now", wakes[0]["id"])

    def both_fired():
        return all(any(COUNTDOWN in text for text in notices(claude, s)) for s in sessions)

    box.wait(both_fired, NATIVE_PATIENCE)
    box.wait_wake(id=wakes[1]["id"], state="cancelled")
    for tui in (hurried, patient):
        tui.ask("Anything else?")
        assert [r.refused for r in claude.model.requests(tui.session)] == [True, False, False]
    assert [request.session for request in claude.woken()] == [hurried.session]


@pytest.mark.parametrize("limit", [Limit(3600), Limit(3 * 86400, "weekly")], ids=["hour", "days"])
def test_an_open_session_gets_one_turn_when_a_distant_limit_is_lifted(claude, box, limit):
    claude.model.push(limit, Say("Carried on."))
    tui = claude.open()
    tui.ask("Begin.")
    wake = box.wait_wake(kind="limit", state="waiting")
    claude.model.lift()
    box.wakeline("now", wake["id"])

    tui.wait_for("Carried on.")
    box.wait_wake(id=wake["id"], state="delivered")
    tui.ask("Anything else?")
    assert len(claude.model.requests()) == 3


def test_the_limit_menu_opens_when_asked_for_and_is_never_answered(claude, box):
    claude.model.push(Limit(3 * 86400, "weekly"), Say("Carried on."))
    tui = claude.open()
    tui.ask("Begin.")
    wake = box.wait_wake(kind="limit", state="waiting")
    tui.wait_for("This menu stays closed")
    tui.submit("/rate-limit-options")
    tui.wait_for("Upgrade your plan")
    claude.model.lift()
    box.wakeline("now", wake["id"])

    box.wait(lambda: "menu" in box.wakes()[0]["reason"])
    assert "Upgrade your plan" in tui.screen()
    assert claude.woken() == []
    tui.esc()
    tui.wait_for("Carried on.")


def test_esc_on_the_countdown_cancels_the_continue(claude, box):
    box.settings('stand_back = "1s"')
    claude.model.push(Limit(15))
    tui = claude.open()
    tui.ask("Begin.")
    tui.wait_for(COUNTDOWN)
    box.wait_wake(state="waiting")
    tui.esc()

    box.wait_wake(state="cancelled")
    assert claude.woken() == []


@pytest.mark.portable_sample("claude")
def test_a_login_in_a_variable_is_not_stored_and_needs_a_wrapper(claude, box):
    [(name, token)] = claude.use_token_login().items()
    claude.model.push(Limit(1))
    session = claude.run("Begin.")

    wake = box.wait_wake(session_id=session, state="blocked")
    assert "command" in wake["reason"]
    assert claude.woken() == []

    box.script("wrapper", f'{name}={token} exec claude "$@"')
    box.settings('[hosts.claude]\ncommand = ["wrapper"]')
    box.wakeline("now", wake["id"])
    assert claude.wait_woken(session).mentions("Begin.")
    box.wait_quiet()
    assert box.files_holding(token) == []


@pytest.mark.no_setup
def test_a_session_whose_launch_was_not_seen_is_blocked(claude, box):
    claude.model.push(Limit(1))
    session = claude.run("Begin.", *claude.restricted())
    claude.setup()
    box.wakeline("enable")

    box.wait_wake(session_id=session, state="blocked")
    assert len(claude.model.requests()) == 1


@pytest.mark.portable_sample("claude")
def test_reopening_a_session_stops_its_headless_resume(claude, box):
    claude.model.push(Limit(1), Hang())
    session = claude.run("Begin.")
    claude.wait_woken(session)
    program = str(claude.binary.resolve())
    headless = box.running(lambda process: process.exe() == program)
    assert headless

    tui = claude.open(resume=session)
    box.wait(lambda: not set(headless) & set(box.processes()), what="the headless run to end")
    tui.ask("I have it from here.")
    assert box.wakes() == []
    assert len(claude.model.requests()) == 3
