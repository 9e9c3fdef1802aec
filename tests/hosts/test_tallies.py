"""Counting tokens from a cursor, as a task does while its round runs."""

import json
from datetime import UTC, datetime
from pathlib import Path

from harness.records import place

from wakeline import hosts
from wakeline.hosts.kit import records


def reply(name, at, **counts):
    """The rows are Claude Code's."""
    usage = {f"{kind}_tokens": count for kind, count in counts.items()}
    row = {"type": "assistant", "timestamp": datetime.fromtimestamp(at, UTC).isoformat()}
    return json.dumps(row | {"message": {"id": name, "model": "m", "usage": usage}}) + "\n"


def total(dollars):
    return json.dumps({"type": "cost-state", "totalCostUSD": dollars}) + "\n"


class Followed:
    def __init__(self, text=""):
        self.session, self.cursor = place("claude", text.encode()), {}

    def add(self, text=""):
        with open(self.session.record, "a") as file:
            file.write(text)
        found = hosts.summariser("claude").spending(self.session, 2000, self.cursor)
        self.cursor = json.loads(json.dumps(found.cursor))
        return found


def test_all_four_kinds_count_once_however_the_record_is_cut():
    kinds = {"input": 1, "cache_read_input": 20, "cache_creation_input": 300}
    blocks = [reply("one", 3000, output=output, **kinds) for output in (1, 4000, 4000)]
    text = "".join([*blocks, total(3), reply("two", 3001, input=50_000), total(7)])
    record = Followed(reply("earlier", 1000, input=9) + total(1))
    for start in range(0, len(text), 37):
        found = record.add(text[start : start + 37])
    assert (found.tokens, found.cost_usd, found.recorded_cost, found.gap) == (54_321, 6, 6, "")


def test_only_what_is_new_is_read(monkeypatch):
    record = Followed("".join(reply(str(n), 3000, input=1) for n in range(1000)))
    record.add()
    read, read_lines = [], records.read_lines

    def spy(*arguments):
        lines, position = read_lines(*arguments)
        read.extend(lines)
        return lines, position

    monkeypatch.setattr(records, "read_lines", spy)
    assert (record.add().tokens, record.add(reply("new", 3001, input=1)).tokens) == (1000, 1001)
    assert len(read) == 1


def test_a_record_that_is_written_anew_is_not_counted_again():
    rows = [reply(str(n), 3000 + n, input=1) for n in range(1000)]
    record = Followed("".join(rows))
    record.add()
    Path(record.session.record).write_text("".join(rows[5:]))
    assert record.add(reply("new", 5000, input=1)).tokens == 1001


def test_a_figure_that_is_no_count_costs_only_its_own_row():
    wrong = (float("nan"), 2**63, -1, "many")
    record = Followed("".join(reply(str(count), 3000, input=count) for count in wrong))
    found = record.add(total(float("inf")) + reply("sound", 3001, input=5))
    assert (found.tokens, found.recorded_cost) == (5, 0) and "damaged" in found.gap


def test_the_cost_of_a_session_adopted_after_a_kill_goes_by_its_last_total():
    record = Followed(total(5) + reply("killed", 1000, input=9))
    assert record.add(reply("own", 3000, input=1) + total(7)).recorded_cost == 2
