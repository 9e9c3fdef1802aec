"""`setup` and `uninstall` against the real Codex, which says what it loads and trusts."""

import json
import threading
from pathlib import Path

import pytest
from harness.box import WAKELINE

from wakeline.hosts.codex import rpc
from wakeline.hosts.kit.fakes import Say, Shell

pytestmark = pytest.mark.no_setup

RELEASED_HOOKS = Path(__file__).parents[1] / "surface" / "release" / "codex" / "hooks.json"
THEIRS = {"hooks": [{"type": "command", "command": "echo theirs"}]}
HOOKS = json.dumps({"hooks": {"Stop": [THEIRS]}}, indent="\t").encode()
INLINE = b'[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = "command"\ncommand = "echo theirs"\n'
SAVED = {
    "nothing": (None, None),
    "windows": (
        b'\xef\xbb\xbf# mine\r\nmodel = "x" # why\r\n\r\n[tui]\r\n\tanimations=false',
        HOOKS,
    ),
    "hooks off": (b"[features]\nhooks = false\n# the end\n", b'{"hooks": {}}'),
    "inline hooks": (INLINE, None),
    "inline servers": (b'mcp_servers = {a = {command = "x", enabled = false}}\n', None),
    "hooks that Codex skips": (b"", b"\xef\xbb\xbf// mine\n" + HOOKS),
}


def listed(codex, trust=None):
    with rpc.private([str(codex.binary)], codex.box.env) as server:
        hooks = server.call("hooks/list", {"cwds": [str(codex.box.project)]})["data"][0]["hooks"]
        for hook in hooks:
            if trust and hook.get("command") == trust:
                value = {hook["key"]: {"trusted_hash": hook["currentHash"]}}
                write = {"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": value}
                server.call("config/value/write", write)
    return hooks


def trust_by_owner(codex):
    """The trust status of wakeline's hooks, and of the others by their command."""
    hooks = listed(codex)
    ours = [hook for hook in hooks if "wakeline" in hook.get("command", "wakeline")]
    theirs = {hook["command"]: hook["trustStatus"] for hook in hooks if hook not in ours}
    return [hook["trustStatus"] for hook in ours], theirs


@pytest.mark.parametrize(("config", "hooks"), SAVED.values(), ids=SAVED)
def test_only_our_hooks_are_trusted_and_the_files_come_back_exactly(codex, box, config, hooks):
    saved = {codex.home / "config.toml": config, codex.home / "hooks.json": hooks}
    for path, data in saved.items():
        path.unlink(missing_ok=True) if data is None else path.write_bytes(data)

    codex.setup()
    assert box.json("setup", "--yes", "--no-service")["changes"] == []
    ours, theirs = trust_by_owner(codex)
    assert ours == ["trusted"] * 8
    assert "trusted" not in theirs.values()

    box.wakeline("uninstall", "--yes")
    assert {path: path.read_bytes() if path.exists() else None for path in saved} == saved
    assert not list(codex.home.glob("*wakeline*")) and not (codex.home / "skills/wakeline").exists()


def test_a_home_with_odd_characters_is_trusted_and_left_empty_of_us(codex, box):
    home = box.home / 'it\'s "50%" $HOME: é.x'
    box.wakeline("setup", "--yes", "--no-service", f"--host-home=codex={home}")
    box.env["CODEX_HOME"] = str(home)
    assert trust_by_owner(codex) == (["trusted"] * 8, {})
    box.wakeline("uninstall", "--yes")
    assert not (home / "config.toml").exists() and not (home / "hooks.json").exists()


def test_the_old_version_trusts_the_same_hooks(old_codex):
    old_codex.setup()
    assert trust_by_owner(old_codex) == (["trusted"] * 8, {})


@pytest.mark.parametrize("pin", ["codex", "old_codex"])
def test_the_server_is_told_its_home(add_host, box, pin):
    codex = add_host("codex", pin)
    codex.setup()
    codex.model.push(Shell("true"), Say(gate=threading.Event()))
    codex.start("Do the work.", env={"CODEX_HOME": str(codex.home)})
    codex.model.wait_until(lambda: codex.model.requests()[1:], 60)
    server = box.wait(lambda: box.running(lambda process: "mcp" in process.cmdline()))[0]
    assert server.environ()["CODEX_HOME"] == str(codex.home)


def test_hooks_before_and_behind_ours_keep_their_trust(codex, box):
    path = codex.home / "hooks.json"
    path.write_bytes(HOOKS)
    listed(codex, trust="echo theirs")
    codex.setup()
    document = json.loads(path.read_text())
    for command in ("echo doubtful", "echo later"):
        document["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": command}]})
    path.write_text(json.dumps(document))
    listed(codex, trust="echo later")
    theirs = {"echo theirs": "trusted", "echo doubtful": "untrusted", "echo later": "trusted"}

    box.wakeline("setup", "--yes", "--no-service", "--state-dir", box.home / "moved")
    assert trust_by_owner(codex) == (["trusted"] * 8, theirs)
    box.wakeline("uninstall", "--yes")
    assert trust_by_owner(codex) == ([], theirs)
    assert (codex.home / "config.toml").read_text().count("trusted_hash") == 2


def test_a_foreign_server_called_wakeline_is_left_alone(codex, box):
    codex.configure({"mcp_servers": {"wakeline": {"command": "sailing"}}})
    before = (codex.home / "config.toml").read_bytes()
    done = box.wakeline("setup", "--yes", check=False)
    assert done.returncode == 1 and "config.toml has an MCP server" in done.stderr
    box.wakeline("uninstall", "--yes")
    assert (codex.home / "config.toml").read_bytes() == before
    assert not (codex.home / "hooks.json").exists()


def test_the_printed_fragments_and_trust_hooks_make_an_install(codex, box):
    files = box.json("setup", "--print", "--host", "codex")["files"]
    for name in ("hooks.json", "config.toml"):
        with (codex.home / name).open("a") as file:
            file.write(files[str(codex.home / name)])
    box.wakeline("trust-hooks", "--dry-run")
    assert trust_by_owner(codex)[0] == ["untrusted"] * 8
    box.wakeline("trust-hooks")
    assert trust_by_owner(codex)[0] == ["trusted"] * 8


def test_a_project_that_is_not_trusted_is_left_for_the_user(codex, box):
    done = box.wakeline("setup", "--yes", "--project-dir", box.folder("strange"))
    assert "trust its folder" in done.stdout
    assert "trusted_hash" not in (codex.home / "config.toml").read_text()


def test_the_releases_hooks_pass_doctor_and_setup_renews_them_in_place(codex, box):
    def doctor():
        checks = box.json("doctor", "--host", "codex", check=False)["checks"]
        return {check["name"]: check["status"] for check in checks}

    codex.setup()
    path = codex.home / "hooks.json"
    released = RELEASED_HOOKS.read_text().replace("@PROGRAM@", WAKELINE)
    document = json.loads(released.replace("@STATE@", str(box.state)))
    document["hooks"]["Stop"].append(THEIRS)
    path.write_text(json.dumps(document))
    box.wakeline("trust-hooks")
    listed(codex, trust="echo theirs")
    assert {"hooks": "warn", "hook trust": "ok"}.items() <= doctor().items()

    codex.setup()
    assert trust_by_owner(codex) == (["trusted"] * 8, {"echo theirs": "trusted"})


def test_the_hooks_that_need_the_server_go_off_and_on_with_it(codex, box):
    codex.setup()
    config = codex.home / "config.toml"
    config.write_text(config.read_text().replace("env_vars", "enabled = false\nenv_vars"))
    box.wakeline("trust-hooks", check=False)
    checks = box.json("doctor", "--host", "codex", check=False)["checks"]
    assert [check["status"] for check in checks if check["name"] == "hook trust"] == ["ok"]
    tui = codex.open()
    tui.ask("Begin.")
    tui.wait_for("Worked for")
    assert "Hook failed" not in tui.screen()
    tui.close()

    codex.setup()
    assert [hook["enabled"] for hook in listed(codex)] == [True] * 8
