"""`doctor`: gathering the checks, and putting them into words."""

import time
from collections import Counter
from collections.abc import Callable

from wakeline import hosts, selftest
from wakeline.core.errors import UserError
from wakeline.core.result import Result
from wakeline.hosts.installing import Check, Target
from wakeline.setup import host_checks, own_checks, targets
from wakeline.setup.targets import Choice

Findings = list[tuple[Target | None, list[Check]]]

_MARKS = {"ok": "[ok]", "warn": "[--]", "fail": "[!!]"}


def examine(choice: Choice) -> Result:
    chosen = targets.find(choice)
    in_use = [t for t in chosen if targets.is_set_up(t) or targets.has_plugin(t)]
    # Leaving one agent out is a choice, unless it was asked about or is the only one.
    optional = bool(in_use) and not (choice.hosts or choice.homes)
    findings: Findings = [(None, list(own_checks.checks()))]
    for target in chosen:
        findings.append((target, list(host_checks.checks(target, target in in_use, optional))))
    return _report(findings)


def live(choice: Choice, say: Callable[[str], None]) -> Result:
    one_each = {target.host: target for target in targets.installed(choice)}
    return _report([(target, [_resumes(target, say)]) for target in one_each.values()])


def _resumes(target: Target, say: Callable[[str], None]) -> Check:
    title, started = hosts.load(target.host).TITLE, time.monotonic()
    try:
        selftest.live(target.host, target.binary or "", lambda step: say(f"{title}: {step}"))
    except UserError as error:
        fix = error.hint or "Run: wakeline update"
        return Check("live resume", "fail", error.message, fix)
    took = time.monotonic() - started
    return Check("live resume", "ok", f"{target.binary} was resumed after a limit ({took:.0f} s).")


def _report(findings: Findings) -> Result:
    lines, rows = [], []
    for target, checks in findings:
        lines.append(targets.title(target) if target else "wakeline")
        place = {"host": target and target.host, "home": target and str(target.home)}
        for check in checks:
            fix = check.fix.replace("{setup}", targets.setup_line(target)) if target else check.fix
            rows.append(check._asdict() | place | {"fix": fix})
            lines.append(f"  {_MARKS[check.status]} {check.name}: {check.message}")
            if fix:
                lines.append(f"       {fix}")
    count = Counter(row["status"] for row in rows)
    lines.append(f"{count['ok']} ok, {count['warn']} to note, {count['fail']} failed.")
    return Result(
        {"ok": not count["fail"], "checks": rows}, "\n".join(lines), min(count["fail"], 1)
    )
