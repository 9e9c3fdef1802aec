"""Codex keeps a goal and a token count for the whole session, not for one run."""

import time
from types import SimpleNamespace

import pytest
from harness.tasks import ending, supervise, task

from wakeline.hosts.codex import act
from wakeline.hosts.kit.fakes import Hang, Say


@pytest.mark.no_setup
def test_a_session_with_a_goal_has_its_rounds_and_tokens_counted_once(codex, box):
    session = codex.closed_with_goal()
    codex.model.push(
        Say("One.", when=lambda request: "Do the work." in request.text),
        ending(when=lambda request: "Round 2" in request.text),
        Hang(times=2),  # for the goal's own turns, should they get as far as a request
    )
    began = time.time()
    supervise(codex, "Do the work.", "--session", session, "--fg", "--max-rounds", "2", flags=[])
    done = task(box)
    assert act.ROLE.left_goal_open(SimpleNamespace(id=session, home=str(codex.home)), began)
    assert (done["rounds"], done["restarts"]) == (2, 0)
    assert done["tokens"] == sum(codex.model.bills()[-2:])
    box.wait_quiet()
    assert box.wakes(all=True, kind="retry") == []
