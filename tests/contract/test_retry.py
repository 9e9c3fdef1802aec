"""A turn that a passing fault cuts short is continued."""

import pytest

from wakeline.hosts.kit.fakes import DroppedStream, Hang, Limit, Status


def test_a_server_error_and_a_dropped_stream_are_retried_with_growing_pauses(host, box):
    box.settings('retry_delay = "1s"')
    host.model.push(Status(500), DroppedStream())
    session = host.run("Begin.")

    host.wait_woken(session, count=2)
    box.wait_quiet()
    first, second, third = (request.time for request in host.model.requests())
    assert second - first >= 1 and third - second >= 2
    assert [(w["kind"], w["state"]) for w in box.wakes(all=True)] == [("retry", "delivered")] * 2


@pytest.mark.usually_on("codex")
def test_a_setting_turns_retries_off(host, box):
    box.settings('retry = false\nretry_delay = "1s"')
    host.model.push(Status(500))
    host.run("Begin.")

    box.wait_quiet()
    assert len(host.model.requests()) == 1
    assert box.wakes(all=True) == []


@pytest.mark.portable_sample("claude")
@pytest.mark.usually_on("claude", "codex")
def test_a_resume_that_goes_silent_is_stopped_and_tried_again(host, box):
    box.settings('stall_after = "8s"\nretry_delay = "1s"')
    host.model.push(Limit(1), Hang())
    session = host.run("Begin.")

    assert host.wait_woken(session, count=2).mentions("Begin.")
    box.wait_quiet()
    assert len(host.woken()) == 2
    assert box.wakes() == []
