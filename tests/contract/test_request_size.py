"""What wakeline adds to each model request is small, and still leads to jobs and schedules."""

import json

import pytest

MOST_BYTES = 600
MOST_WITH_EVERY_SCHEMA = 2000  # in a host that sends each tool in full, whether or not it is used


def first_request(host):
    [request] = host.model.requests(host.run("Hello."))
    return json.dumps(request.body, ensure_ascii=False, separators=(",", ":"))


@pytest.mark.no_setup
def test_a_request_grows_little(host, box):
    bare = first_request(host)
    host.setup()
    request = first_request(host)

    added = len(request.encode()) - len(bare.encode())
    added -= (request.count(str(box.root)) - bare.count(str(box.root))) * len(str(box.root))
    assert added <= (MOST_WITH_EVERY_SCHEMA if "every_seconds" in request else MOST_BYTES)
    assert "polling" in request.partition("wakeline")[2]
    assert "something later or" in request
