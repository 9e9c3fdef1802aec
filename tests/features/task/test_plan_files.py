"""Reading a plan, and the options that go with it or with a list of hosts."""

import pytest

from wakeline.actions import plans

PLAN = """\
# Plan
- [ ] First
  - [ ] Nested
  - [x] Also nested

```markdown
- [ ] In a fence
```
* [X] Second
+ [ ] Third, with `code`
  ~~~
  - [ ] In its own fence
  ~~~

<!--
- [ ] Put off
-->

1. [ ] Fourth
2) [x] Fifth

- A phase, which is no item
    - [ ] Sixth
- [x](https://example.com) is a link
"""
READ = [
    (2, "First", "open"),
    (9, "Second", "done"),
    (10, "Third, with `code`", "open"),
    (19, "Fourth", "open"),
    (20, "Fifth", "done"),
    (23, "Sixth", "open"),
]


@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_a_dry_run_lists_the_items_and_no_box_in_a_fence(box, start, line_end):
    (box.project / "PLAN.md").write_bytes((start + PLAN.replace("\n", line_end)).encode())
    read = box.json("supervise", "--plan", "PLAN.md", "--dry-run")["plan"]
    assert [(item["line"], item["title"], item["state"]) for item in read] == READ
    assert box.json("task", "list")["tasks"] == []


def test_a_box_that_is_no_item_is_named():
    checklist = plans.read("- [ ] One\n\n-[ ] Two\n\n- [] Three\n- [ ]\n\n[ ] Four\n")
    assert checklist.lines()[1:] == [
        "  1. [ ] One",
        "Not read as an item, despite a box: line 3, 5, 6, 8.",
    ]


@pytest.mark.parametrize(
    ("content", "options", "told"),
    [
        (b"- [x] Done\n", [], "Every item is ticked"),
        (b"```\n- [ ] Example\n```\n", [], "no open item"),
        (b"", [], "no open item"),
        ("- [ ] One\n".encode("utf-16"), [], "not UTF-8"),
        (b"- [ ] One\n" * 30_000, [], "at most 200,000 bytes"),
        (b"- [ ] One\n", ["--once"], "does not go with --once"),
        (None, ["--plan", "nowhere.md"], "'nowhere.md' cannot be read"),
        (None, ["--dry-run"], "--dry-run needs --plan"),
        (None, ["--keep-going"], "--keep-going needs --plan"),
        (None, ["--host", "codex,codex"], "listed twice"),
        (None, ["--host", "codex,nobody"], "'nobody' is not one of"),
        (None, ["--host", "codex", "--switch-after", "1h"], "needs a second host"),
        (None, ["--host", "codex", "--flags", "claude="], "the task is for codex"),
        (None, ["--flags", "-s read-only"], "give HOST=FLAGS"),
        (None, ["--flags", "codex='a"], "cannot be split"),
        (None, ["--flags", "codex=", "--flags", "codex=-x"], "named twice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_cause(box, content, options, told):
    if content is not None:
        (box.project / "PLAN.md").write_bytes(content)
        options = ["--plan", "PLAN.md", *options]
    done = box.wakeline("supervise", "Work.", *options, check=False)
    assert done.returncode and told in " ".join(done.stderr.split())
