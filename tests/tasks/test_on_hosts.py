"""Tasks, through the installed command, on the real hosts."""

from harness.tasks import ending

from wakeline.hosts.fakes import Say, Shell


def supervise(host, *args, flags=None, **options):
    flags = host.unrestricted() if flags is None else flags
    return host.box.wakeline("supervise", "--host", host.name, *args, "--", *flags, **options)


def test_rounds_go_on_until_the_agent_is_done(host, box):
    host.model.push(Shell("echo hi"), Say("Half way."), ending())
    done = supervise(host, "Do it.", "--fg")
    print(done.stderr)
    assert done.stdout == "All done.\n"
    box.wait_quiet()
    print(box.wakeline("status", "--all").stdout, box.wakeline("history").stdout)
