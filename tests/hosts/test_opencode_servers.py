"""Which OpenCode processes are a client's server, and which of those may wake a session."""

import os
import time

import pytest

from wakeline.core.model import Session
from wakeline.hosts.opencode import database_file, default_home, launch, registry, servers
from wakeline.system import files

SDK = ("serve", "--hostname=127.0.0.1", "--port=4096")
HELPER = "/Applications/App.app/Contents/Frameworks/App Helper.app/Contents/MacOS/App Helper"


def described(*arguments, binary="opencode", **variables):
    return launch.describe(binary, [binary, *arguments], {**os.environ, **variables})


@pytest.mark.parametrize(
    ("arguments", "variables", "name"),
    [
        (SDK, {"OPENCODE_CONFIG_CONTENT": "{}", "OPENCODE_CLIENT": "desktop"}, "sdk"),
        (SDK, {}, "other"),
        (["serve", "--port", "4096"], {"OPENCODE_CONFIG_CONTENT": "{}"}, "other"),
        (["serve"], {"OPENCODE_CLIENT": "desktop"}, "desktop"),
        (["run", "serve"], {"OPENCODE_CLIENT": "desktop"}, None),  # in the app's terminal
        ([], {"OPENCODE_CLIENT": "desktop"}, None),
    ],
)
def test_a_client_is_told_by_how_its_server_was_started(arguments, variables, name):
    client = described(*arguments, **variables)["client"]
    assert (client and client["name"]) == name


def test_electrons_flags_do_not_block_a_resume():
    entry = described("--type=utility", "--lang=en-US", binary=HELPER)
    assert entry["client"]["name"] == "desktop" and not entry["launch"]["unknown"]


def test_a_server_wakes_only_a_session_that_gains_no_rights_by_it(box):
    def presence(server, loaded_at=None, **fields):
        entry = server | {"folders": [str(box.project)], "loaded_at": loaded_at or time.time() + 60}
        files.write_json(os.path.join(registry.enrol(os.getpid()), registry.PROCESS), entry)
        found = session._replace(**fields)
        return servers.presence(found, database_file(os.environ), found.cwd)

    home, plain = default_home(os.environ), described("serve")
    session = Session("opencode", home, "ses_one", cwd=str(box.project), launch=plain["launch"])
    assert presence(plain).via
    assert presence(plain, cwd=str(box.folder("other"))) is None
    assert presence(plain, supervised=True) is None
    assert presence(described(*SDK, OPENCODE_CONFIG_CONTENT="{}")) is None

    allowing = described("serve", OPENCODE_PERMISSION='{"bash": "allow"}')
    assert "another OPENCODE_PERMISSION" in presence(allowing).detail
    assert "not known" in presence(plain, launch=None).detail
    walled = plain["launch"] | {"walls": {"a made-up sandbox": ["on"]}}
    assert "a made-up sandbox" in presence(plain, launch=walled).detail

    with_key = described("serve", OPENCODE_CONFIG_CONTENT='{"apiKey": "made-up-key"}')
    assert "made-up-key" not in str(with_key)
    assert presence(with_key, launch=with_key["launch"]).via
    assert "another OPENCODE_CONFIG_CONTENT" in presence(plain, launch=with_key["launch"]).detail

    (settings := box.project / "opencode.json").write_text("{}")
    os.utime(settings, (200, 200))
    assert "before they were changed" in presence(plain, loaded_at=100, turn_at=300).detail
    assert presence(plain, loaded_at=100, turn_at=150).via
