"""Every flag of each pinned host is known, and the settings decide about newer ones."""

import re

import pytest
from harness.records import capture, observe, place

from wakeline import hosts
from wakeline.core.settings import parse
from wakeline.hosts.kit import new_flags
from wakeline.hosts.values import Parcel, Refused
from wakeline.system import environment, files, paths

HELP = {
    "codex": [[], ["exec"], ["resume"], ["fork"], ["exec", "resume"], ["exec", "review"]],
    "claude": [[]],
    "opencode": [[], ["run"], ["serve"], ["web"], ["acp"]],
    "copilot": [[]],
}


@pytest.mark.no_setup
def test_every_flag_of_the_host_is_in_its_table(host, box):
    known, offered = hosts.launcher(host.name).FLAGS, set()
    for words in HELP[host.name]:
        done = box.run(host.binary, *words, "--help")
        for line in re.findall(r"(?m)^ {2,6}(-[\w-]+(?:, -[\w-]+)*)", done.stdout + done.stderr):
            offered |= set(line.split(", "))
    if host.name == "copilot":  # whose script for completion has the hidden ones too
        script = box.run(host.binary, "completion", "bash").stdout
        offered |= set(re.findall(r"(?<!\S)--[\w-]+", re.search(r'opts="-v (.*)"', script)[1]))
    assert len(offered) > 20
    assert offered - {*known, "-h", "--help", "-v", "-V", "--version"} == set()


@pytest.mark.no_setup
def test_every_hidden_flag_of_claude_code_is_in_its_table(claude, box):
    """Its program has the flags' names close together. It is asked about each that is not known."""
    program = claude.binary.read_bytes()
    middle = program.index(b"--thinking-display <")
    names = re.findall(
        rb"--[a-z][a-z0-9]*(?:-[a-z0-9]+)*", program[middle - 15000 : middle + 15000]
    )
    unknown = {name.decode() for name in names} - {*hosts.launcher("claude").FLAGS}
    assert len(names) > 100
    for flag in sorted(unknown - {"--help", "--version"}):
        assert f"unknown option '{flag}'" in box.run(claude.binary, flag, "--no-such").stderr


def resumed(box, host, words, **settings):
    known = hosts.launcher(host)
    launch = known.record("sh", box.env)
    launch["unknown"] = new_flags.found_in(host, known.FLAGS.parse(words), known.FLAGS)
    assert "private" not in str(launch)
    _, session = observe(place(host, capture(host, "normal-finish")))
    session = session._replace(launch=launch, cwd=str(box.project))
    session = new_flags.settled(session, parse({"hosts": {host: settings}}, hosts.NAMES))
    return " ".join(hosts.actor(host).resume(session, Parcel("", "", False), ()).argv)


@pytest.mark.posix
@pytest.mark.parametrize("host", ["codex", "claude"])
def test_a_newer_flag_blocks_until_the_settings_carry_or_drop_it(box, host):
    words = ["--deny", "a", "b", "--level=2", "--depth", "3", "word", "--calm", "a private prompt"]
    with pytest.raises(Refused, match=r"--deny, --level, --depth, --calm.*carry_flags"):
        resumed(box, host, words)
    carry = ["--deny VALUE...", "--level", "--depth VALUE", "--calm", "--never-given"]
    command = resumed(box, host, words, carry_flags=carry)
    assert "--deny a b --level=2 --depth 3 --calm" in command and "--never-given" not in command
    command = resumed(box, host, words, carry_flags=carry[1:], drop_flags=["--deny", "--level"])
    assert "--deny" not in command and "--level=2" in command  # to carry is the safer of the two
    with pytest.raises(Refused, match="may be secret"):
        resumed(box, host, ["--api-token", "private"], carry_flags=["--api-token VALUE"])


def test_a_value_that_is_no_plain_word_is_kept_only_for_a_flag_that_is_to_be_carried(box):
    options = [("--engine", []), ("", ["v2"])]
    assert new_flags.found_in("codex", options, {})[0]["words"] == [None]
    paths.folder()
    files.write(paths.settings_file(), b'hosts.codex.carry_flags = ["--engine VALUE"]')
    assert new_flags.found_in("codex", options, {})[0]["words"] == ["v2"]


def test_a_switch_or_the_path_of_a_secret_is_no_secret(box):
    (file := box.home / "account.json").touch()
    kept = {
        "CLAUDE_CODE_USE_VERTEX": "1",
        "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1",
        "CLAUDE_CODE_API_KEY_HELPER_TTL_MS": "60000",
        "GOOGLE_APPLICATION_CREDENTIALS": str(file),
        "CLAUDE_CODE_CUSTOM_OAUTH_URL": "https://login.example/oauth",
        "GOOGLE_CLOUD_PROJECT": "shop",
        "AWS_SHARED_CREDENTIALS_FILE": str(file),
    }
    secrets = {"AWS_SECRET_ACCESS_KEY": "made-up", "AZURE_KEY_FILE": "no path, but the key itself"}
    secrets |= {"AZURE_STORAGE_CONNECTION_STRING": "a=b", "GCP_SERVICE_ACCOUNT_JSON": "{}"}
    launch = hosts.launcher("claude").record("claude", kept | secrets)
    assert (launch["env"], launch["login"]) == (kept, "")
    assert environment.is_secret("ANTHROPIC_BASE_URL", "https://me:word@gateway.example")
