"""`machines` and `--on`, through a real ssh and sshd."""

import json
import os
import re
import subprocess
from types import SimpleNamespace

import pytest
from harness.box import WAKELINE
from harness.machines import SHELLS
from harness.scene import filling, keep_daemon_away, owe
from harness.tui import Tui

from wakeline.core.errors import UserError
from wakeline.machines import adding, host_places, known
from wakeline.setup import origin
from wakeline.system import homes

pytestmark = pytest.mark.hosts  # for OpenSSH, tmux and the shells

AWKWARD = [
    *("", " ", "'", "''", '"', "\\", "\\\\", "\\'", "a\\", "\\n", "-n", "=ls", "%h", "~", "*", "#"),
    *("$(touch ran)", "`touch ran`", "(touch ran)", "$HOME", "{a,b}", "!!", "a;b|c&d>ran"),
    *("it's\n\n'two'\r\n\tlines\n", "naïve 日本語 🙂 \uf600\ufdd0", os.fsdecode(b"\xff\x01\x1b")),
]
# A stand-in for wakeline that shows exactly what has reached it.
ECHO = """
import json, os, sys
print(json.dumps([sys.argv[1:], sys.stdin.buffer.read().hex(), os.getcwd()]))
sys.exit("on stderr") if "fail" in sys.argv else sys.exit(42)
"""


def refusal(box, *words, **options):
    done = box.wakeline(*words, check=False, **options)
    return done.returncode, done.stderr


@pytest.mark.parametrize("shell", SHELLS)
def test_wakeline_is_found_and_words_and_input_arrive_unchanged(laptop, box, shell):
    laptop.machine("desk", box, shell)
    for name in (".bashrc", ".zshenv", ".config/fish/config.fish"):
        with (box.home / name).open("a") as file:
            file.write("printf 'Welcome {to} the desk'\n")
    added = laptop.box.json("machines", "add", "desk")
    assert (added["program"], added["hosts"]) == (str(box.bin / "wakeline"), [])
    assert laptop.box.json("--on", "desk", "status")["state_dir"] == str(box.state)

    box.program("wakeline", ECHO)
    (folder := box.home / "it's a \\ $(folder)").mkdir()
    words, given = ["new-verb", *AWKWARD, "--", "--cd", "x"], b"\n~.\n" + bytes(range(256)) * 400
    command = [WAKELINE, "--on", "desk", "--cd", f"~/{folder.name}", *words]
    process = laptop.box.spawn(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert json.loads(process.communicate(given)[0]) == [words, given.hex(), str(folder)]
    assert process.returncode == 42
    assert not list(box.root.rglob("ran"))


def test_machines_are_listed_and_removed_and_mistakes_are_named(laptop, box):
    machine, mine = laptop.machine("desk", box), laptop.box
    laptop.dead_end("off", listening=False)
    assert "No machine has been added" in mine.wakeline("machines", "list").stdout
    assert "--on work setup" in mine.wakeline("machines", "add", "desk", "--name", "work").stdout
    assert mine.wakeline("machines", "list").stdout == f"work  desk  {box.bin}/wakeline\n"
    assert mine.wakeline("--on", "work", "--version").stdout.startswith("wakeline ")
    assert "Nothing is waiting" in mine.wakeline("--on", "work").stdout
    assert machine.logins() == 3
    completing = {"_WAKELINE_COMPLETE": "bash_complete", "COMP_CWORD": "2"}
    offered = mine.wakeline(env={**completing, "COMP_WORDS": "wakeline\n--on\nw"}).stdout
    assert offered == "plain,work\n"

    for words, code, said in (
        ("machines add -oProxyCommand=x", 1, "for an option"),
        ("machines add you@-x", 1, "for an option"),
        ("machines add a;b", 1, "not a destination"),
        ("machines add desk:22", 1, "ssh://USER@HOST:PORT"),
        ("machines add desk --name here", 1, "stands for this machine"),
        ("machines add off --name work", 1, "work is the name of desk"),
        ("machines add off", 1, "Connection refused"),
        ("machines add desk --program /bin/true", 1, "does not answer as wakeline"),
        ("--on wrok status", 1, "There are: work."),
        ("--on work supervise Work.", 1, "--on work --cd DIR"),
        ("--on work supervise --cd nowhere Work.", 1, "work: it has no folder nowhere"),
        (f"--on work --cd {mine.home}/shop status", 1, "give: --cd '~/shop'"),
        ("--on here status", 1, "stands for this machine"),
        ("status --on work", 2, "--on goes before the command"),
        ("--everywhere status", 2, "--everywhere goes after the command"),
        ("--on work mcp", 1, "no agent may"),
        ("--on work stauts", 2, "Did you mean"),
        (f"--on work send {'x' * 125_000}", 1, "pipe it in"),
        ("--cd x status", 2, "only with --on"),
        ("status --everywhere --line", 2, "one machine"),
        ("status --timeout 5s", 2, "only with --everywhere"),
    ):
        exit_code, errors = refusal(mine, *words.split())
        assert exit_code == code and said in errors, (words[:40], errors)

    (box.bin / "wakeline").unlink()
    assert "machines add desk --name work" in refusal(mine, "--on", "work", "status")[1]
    advice = refusal(mine, "machines", "add", "desk")[1]
    assert "wakeline is not installed there" in advice and "install.sh" in advice
    laptop.dead_end("desk", listening=False)
    done = mine.wakeline("--on", "work", "status", "--json", check=False)
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (255, "unreachable")

    mine.wakeline("machines", "remove", "work")
    assert mine.json("machines", "list") == {"machines": []}
    (mine.state / "known-machines.json").write_text('[{"name": "a"}]')
    code, errors = refusal(mine, "disable", "--everywhere")
    assert code == 1 and "Only this machine is disabled" in errors and "is damaged" in errors
    assert not mine.json("status")["enabled"]


DESK = {"name": "desk", "destination": "you@desk", "program": "/bin/wakeline"}


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({}, "it is not a list of machines"),
        ([DESK, DESK], "two machines are called desk"),
        ([DESK, {"name": "lab"}], 'entry 2 needs a line of text as its "destination"'),
        ([DESK | {"path": "\ud800"}], 'entry 1 needs a line of text as its "path"'),
        ([DESK | {"name": "my desk"}], "in entry 1, 'my desk' cannot be a machine's name"),
        ([DESK | {"destination": "-x"}], "in entry 1, ssh would take '-x' for an option"),
    ],
)
def test_a_mistake_in_an_edited_list_is_named(box, entries, cause):
    box.state.mkdir(exist_ok=True)
    (box.state / known.FILE).write_text(json.dumps([DESK]), encoding="utf-8-sig")
    assert known.every() == [known.Machine("desk", "you@desk", "/bin/wakeline")]
    (box.state / known.FILE).write_text(json.dumps(entries))
    with pytest.raises(UserError, match=f"is damaged: {cause}"):
        known.every()


def test_the_advice_installs_from_where_this_copy_came_from(laptop, box, monkeypatch):
    """Each command is run as a user would paste it, with a stand-in for the installer."""
    laptop.machine("desk", box, "fish")
    pipx = box.script("pipx", 'echo "$@"; test ! -f "$2" || cat "$2"')
    (source := laptop.box.root / "my checkout" / "src").mkdir(parents=True)
    for name in ("pyproject.toml", "README.md", "LICENSE", "install.sh", "w-1.whl"):
        (source.parent / name).write_text('echo "$0" "$@"\n')
    git = {
        "url": "https://example.invalid/w",
        "vcs_info": {"vcs": "git", "requested_revision": "v1"},
    }
    for record, expected in (
        (git, "install git+https://example.invalid/w@v1\n"),
        ({"url": source.parent.as_uri()}, "wakeline-source/install.sh --no-setup\n"),
        ({"url": (source.parent / "w-1.whl").as_uri()}, 'install ./w-1.whl\necho "$0" "$@"\n'),
    ):
        monkeypatch.setattr(origin, "find", lambda record=record: origin.Origin("pip", record))
        command = adding.install_advice("desk", {"pipx": str(pipx)}).splitlines()[-1]
        assert laptop.box.run("sh", "-c", command).stdout == expected


def test_a_hosts_home_is_also_the_one_that_setup_saw(box):
    home = str(box.home / "other")
    seen = {"CODEX_HOME": home, "PATH": "/opt/node:.:", "SSH_AUTH_SOCK": "/stale"}
    homes.remember(homes.Home("codex", home, "/opt/agent/codex", seen))
    host_places.take_on()
    assert os.environ["PATH"] == f"/opt/node:/opt/agent:{box.env['PATH']}"
    assert os.environ["CODEX_HOME"] == home and "SSH_AUTH_SOCK" not in os.environ


def test_the_users_ssh_config_neither_breaks_a_run_nor_lends_it_the_key_agent(laptop, box):
    machine, mine = laptop.machine("desk", box), laptop.box
    shown = 'echo "agent=${SSH_AUTH_SOCK-none} input=$(cat)"; test ! -t 1'
    laptop.list_machines(desk=box.script("shows", shown))
    agent = mine.root / "agent"
    mine.spawn("ssh-agent", "-D", "-a", str(agent), stdout=subprocess.DEVNULL)
    mine.wait(agent.exists)
    mine.env["SSH_AUTH_SOCK"] = str(agent)
    sharing = ("ControlMaster auto", f"ControlPath {mine.root}/master", "ControlPersist yes")
    laptop.configure("desk", "ForwardAgent yes", *sharing)
    assert mine.run("ssh", "desk", "printenv SSH_AUTH_SOCK").stdout
    # So the user's master connection is of no use, even to a session that asks for no agent.
    assert mine.run("ssh", "-a", "desk", "printenv SSH_AUTH_SOCK").stdout

    laptop.configure(
        "desk",
        *("RemoteCommand tmux attach", "RequestTTY force", "SessionType none", "StdinNull yes"),
        *("ForkAfterAuthentication yes", "ExitOnForwardFailure yes"),
        f"RemoteForward {mine.root}/forwarded {agent}",
        *("PermitLocalCommand yes", f"LocalCommand touch {mine.root}/ran"),
    )
    assert mine.wakeline("--on", "desk", "x", input="kept").stdout == "agent=none input=kept\n"
    assert machine.logins() == 2
    assert not (mine.root / "ran").exists() and not (mine.root / "forwarded").exists()
    mine.run("ssh", "-O", "exit", "desk")


def test_a_jump_host_is_used_and_neither_prompts_nor_is_trusted_for_the_user(laptop, box):
    desk, gate, mine = laptop.machine("desk", box), laptop.machine("gate"), laptop.box
    laptop.reach("second", gate.port)
    laptop.configure("desk", "ProxyJump gate,second")
    laptop.list_machines(desk=WAKELINE)
    asked = mine.script("askpass", f"touch {mine.root}/asked; echo yes")
    mine.env |= {"SSH_ASKPASS": str(asked), "SSH_ASKPASS_REQUIRE": "force", "DISPLAY": "none"}
    trusted = laptop.known_hosts.read_text()
    for policy in ("ask", "accept-new"):
        laptop.configure("second", f"StrictHostKeyChecking {policy}")
        [entry] = mine.json("status", "--everywhere", "--timeout", "1m")["machines"]
        assert "a host key is not known yet" in entry["error"]
        assert refusal(mine, "--on", "desk", "status")[0] == 255
    assert laptop.known_hosts.read_text() == trusted and not (mine.root / "asked").exists()

    laptop.reach("second", gate.port, gate.host_key)
    [entry] = mine.json("status", "--everywhere", "--timeout", "1m")["machines"]
    assert (entry["error"], desk.logins()) == (None, 1)


def test_only_attach_and_top_get_a_terminal_and_the_rest_is_text(laptop, box):
    laptop.machine("desk", box)
    shown = r'test -t 0 && test -t 1; printf "\033[2J$1: $? $COLUMNS\n" >&2; test $1 != top || cat'
    shown += '; test $1 != logs || echo "Run: wakeline now a"'
    laptop.list_machines(desk=box.script("shows", shown))
    script = "echo wiped; for verb in attach logs; do wakeline --on desk $verb; done; echo ended; "
    script += "read -r line; wakeline --on desk top"
    tui = Tui(SimpleNamespace(box=laptop.box, name="on"), "on", ["sh", "-c", script])
    tui.wait_for(re.compile(r"Begin its commands with: wakeline --on desk\)\s+ended"))
    assert "attach: 0" in tui.screen() and "logs: 1 160" in tui.screen()
    assert "wiped" not in tui.screen()
    tui.keys("Enter")
    tui.wait_for("top: 0")


def test_an_interrupted_wait_leaves_no_process_there(laptop, box):
    keep_daemon_away()
    with filling() as context:
        wake = owe(context, "a")
    laptop.machine("desk", box)
    program = box.script("its-own", f'WAKELINE_STATE_DIR={box.state} exec {WAKELINE} "$@"')
    laptop.list_machines(desk=program)

    def waiting_there():
        return box.running(lambda process: process.cmdline()[-3:] == [WAKELINE, "wait", wake.id])

    waiting = laptop.box.spawn(WAKELINE, "--on", "desk", "wait", wake.id)
    box.wait(waiting_there)
    waiting.terminate()
    assert waiting.wait() == 1
    box.wait(lambda: not waiting_there(), what="the end of the wait there")
    assert [row["state"] for row in box.wakes()] == ["waiting"]


def test_no_agents_shell_reaches_a_machine(laptop, box):
    machine = laptop.machine("desk", box)
    laptop.list_machines(desk=WAKELINE)
    shells = ("CODEX_THREAD_ID", "CLAUDE_CODE_SESSION_ID", "SANDBOX_RUNTIME")
    shells += ("WAKELINE_OPENCODE_SESSION", "WAKELINE_JOB_ID", "WAKELINE_CONDITION_ID")
    verbs = ("status", "sessions", "report", "usage", "top", "task list", "disable", "enable")
    commands = ["--on desk status", "machines add desk", "machines list", "machines remove desk"]
    for number, words in enumerate([*commands, *(f"{verb} --everywhere" for verb in verbs)]):
        variables = {shells[number % len(shells)]: "a"}
        code, errors = refusal(laptop.box, *words.split(), env=variables)
        assert code == 1 and "cannot reach other machines" in errors, words
    assert "onnection" not in machine.log.read_text() and machine.logins() == 0
    assert laptop.box.json("status")["enabled"]
