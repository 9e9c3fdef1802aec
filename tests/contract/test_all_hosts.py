"""One daemon serves every host, and one host's limit is no other's."""

from harness import drivers


def test_sessions_of_all_hosts_wait_at_once_and_a_limit_holds_back_only_its_own(add_host, box):
    hosts = [add_host(name) for name in drivers.NAMES]
    for host in hosts:
        host.model.limit(3600)
    sessions = [host.run("Begin.") for host in hosts]
    box.wait_wake(host="codex", reset_source="time from the quota reading")  # its final time
    wakes = [box.wait_wake(session_id=session, state="waiting") for session in sessions]
    assert sorted(wake["host"] for wake in wakes) == ["claude", "codex", "copilot", "opencode"]
    for session in sessions:
        box.wakeline("send", "--session", session, "And this.")

    for done, (host, session, wake) in enumerate(zip(hosts, sessions, wakes, strict=True), 1):
        host.model.lift(unseen=True)
        box.wakeline("now", wake["id"])
        assert "And this." in host.wait_woken(session).text
        box.wait_wake(id=wake["id"], state="delivered")
        for still_limited, its_wake in zip(hosts[done:], wakes[done:], strict=True):
            assert still_limited.woken() == []
            assert box.wakes(id=its_wake["id"], state="waiting", due_at=its_wake["due_at"])

    box.wait_quiet()
    assert [len(host.model.requests()) for host in hosts] == [2, 2, 2, 2]
