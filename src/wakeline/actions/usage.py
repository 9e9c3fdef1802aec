"""How much of each account's quota is used. It asks the hosts, and never a model."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from wakeline import features, hosts
from wakeline.actions import callers, resolver
from wakeline.core.durations import format_duration
from wakeline.core.events import Quota, Window
from wakeline.core.model import Session
from wakeline.core.result import Result
from wakeline.core.text import one_line
from wakeline.core.times import format_local, parse_rfc3339, rfc3339
from wakeline.features.limit import holds, lifting
from wakeline.features.limit.holds import Account, Hold
from wakeline.ipc import doorbell
from wakeline.store import database, sessions, settings
from wakeline.store.database import Database
from wakeline.system import paths

Row = dict[str, Any]
Readings = dict[Account, Quota]

RECORDS = 5  # the newest ones are searched for a reading when the host gives none
WEEK = 7 * 86400


def usage(fail_above: float | None = None, only: Sequence[str] = ()) -> Result:
    """`only` has the hosts to ask and to show; none is all."""
    chosen = only or hosts.NAMES
    commands = settings.load(hosts.NAMES).commands
    with database.opened(read_only=True) as db:
        places = [*resolver.host_homes(), *sessions.homes(db)]
        places = [p for p in dict.fromkeys(places) if p[0] in chosen and os.path.isdir(p[1])]
    fresh: Readings = {}
    for host, home in places:
        if quota := read(Session(host, home, ""), commands.get(host, ())):
            fresh[Account(host, home, quota.provider, quota.account)] = quota
    _store(fresh, _of_limited_models(commands, chosen))
    with database.opened(read_only=True) as db:
        now = time.time()
        rows = [row for row in accounts(db, now, fresh, places) if row["host"] in chosen]
    for row in rows:
        if row["provider"]:
            row["provider"] = row["provider"].partition("@")[0]  # without an adapter's own mark
    return result(rows, fail_above, only, now)


def is_above(rows: list[Row], percent: float | None) -> bool:
    return percent is not None and any(_most_used(row) > percent for row in rows)


def result(rows: list[Row], fail_above: float | None, only: Sequence[str], now: float) -> Result:
    over = is_above(rows, fail_above)
    lines = [line for row in rows for line in _render(row, now)]
    unused = " or ".join(hosts.info(host).title for host in only)
    lines = lines or [
        f"{unused} has not been used here." if only else "No agent has been used here."
    ]
    lines += [f"The use is above {fail_above:g}%."] if over else []
    return Result({"accounts": rows}, "\n".join(lines), int(over))


def accounts(
    db: Database, now: float, fresh: Readings | None = None, places: Iterable[tuple[str, str]] = ()
) -> list[Row]:
    """Each account's newest reading and its limit, and an empty row for a place with neither."""
    known = [*holds.quotas(db).items(), *(fresh or {}).items()]
    newest: dict[Account, Quota | None] = {}
    for account, quota in sorted(known, key=lambda pair: pair[1].at, reverse=True):
        if quota.windows and not any(_same(account, other) for other in newest):
            newest[account] = quota
    limits = [hold for hold in holds.in_force(db, now) if not hold.model]
    for account in map(holds.account_of, limits):
        if not any(_same(account, other) for other in newest):
            newest[account] = None
    for place in set(places) - {account[:2] for account in newest}:
        newest[Account(*place, "", "")] = None
    return [_row(account, newest[account], limits, now) for account in sorted(newest)]


def of_account(
    db: Database, account: Account, now: float, fresh: Readings | None = None
) -> Row | None:
    """The newest reading and the limit of one account, without its name or place."""
    for row in accounts(db, now, fresh):
        other = Account(row["host"], row["home"], row["provider"] or "", row["account"] or "")
        if _same(account, other):
            return {name: value for name, value in row.items() if name not in Account._fields}
    return None


def window_name(minutes: int) -> str:
    return {0: "quota", holds.WEEK_MINUTES: "week"}.get(minutes) or format_duration(minutes * 60)


def resets_in_words(window: Row, now: float) -> str:
    if window["has_reset"]:
        return "has reset since"
    if not window["resets_at"]:
        return "no reset time"
    return f"resets in {format_duration(round(parse_rfc3339(window['resets_at']) - now))}"


def ask(session: Session, program: Sequence[str]) -> Quota | None:
    """The host's own reading. A sandbox would cut it off from its files and the network."""
    if not callers.may_start_programs():
        return None
    try:
        quota = hosts.observer(session.host).quota(session, program)
    except Exception:  # the host is missing, signed out or offline
        return None
    return quota


def read(bare: Session, program: Sequence[str]) -> Quota | None:
    """The host's reading, or else the newest one in its records."""
    observer = hosts.observer(bare.host)
    quota = ask(bare, program)
    if quota and quota.windows:
        return quota
    found: list[Quota] = []
    try:
        recent = [s for s in observer.recent(bare.home, time.time() - WEEK) if s.record]
        for session in sorted(recent, key=lambda s: os.path.getmtime(s.record))[-RECORDS:]:
            found += [e for e in observer.observe(session, True).events if isinstance(e, Quota)]
    except Exception:  # one host's unreadable records must not hide the other accounts
        pass
    return max(found, key=lambda reading: reading.at, default=None)


def _of_limited_models(
    commands: Mapping[str, Sequence[str]], chosen: Sequence[str]
) -> dict[Hold, Quota]:
    """A reading for each limit on one model, which the account's reading says nothing of."""
    with database.opened(read_only=True) as db:
        refused = {
            hold: holds.session_on_model(db, hold)
            for hold in holds.in_force(db, time.time())
            if hold.host in chosen and hold.model and hold.source in lifting.METERED
        }
    readings = {}
    for hold, session in refused.items():
        quota = ask(session, commands.get(hold.host, ())) if session else None
        account = holds.account_of(hold)
        if quota and _same(account, Account(hold.host, hold.home, quota.provider, quota.account)):
            readings[hold] = quota
    return readings


def _store(fresh: Readings, of_models: Mapping[Hold, Quota]) -> None:
    """A free reading lifts a hold. It starts no daemon, and makes no store where there is none."""
    if not fresh or not callers.may_start_programs() or not os.path.exists(paths.store_file()):
        return
    with database.opened() as db, database.transaction(db):
        context = features.context(db, settings.load(hosts.NAMES))
        used = holds.accounts_in_use(db)
        for account, quota in fresh.items():
            for twin in [other for other in used if _same(account, other)] or [account]:
                lifting.on_quota(context, twin, quota)
        for hold, quota in of_models.items():
            lifting.on_quota(context, holds.account_of(hold), quota, hold.model)
    doorbell.ring(start=False)


def _same(one: Account, other: Account) -> bool:
    """Not every record names its account."""
    return one == other or (one[:3] == other[:3] and not (one.account and other.account))


def _row(account: Account, quota: Quota | None, limits: list[Hold], now: float) -> Row:
    hold = next((hold for hold in limits if _same(account, holds.account_of(hold))), None)
    return {
        "host": account.host,
        "home": account.home,
        "provider": account.provider or None,
        "account": account.account or None,
        "read_at": rfc3339(quota.at) if quota else None,
        "age_seconds": max(round(now - quota.at), 0) if quota else None,
        "windows": [_window(window, now) for window in quota.windows] if quota else [],
        "limited": hold is not None,
        "limited_until": rfc3339(hold.until) if hold and hold.until else None,
    }


def _window(window: Window, now: float) -> Row:
    return {
        "name": window_name(window.minutes),
        "minutes": window.minutes,
        "used_percent": window.percent,
        "resets_at": rfc3339(window.resets_at) if window.resets_at else None,
        "has_reset": window.resets_at is not None and window.resets_at <= now,
    }


def _most_used(row: Row) -> float:
    current = (window["used_percent"] for window in row["windows"] if not window["has_reset"])
    return 100 if row["limited"] else max(current, default=0)


def _render(row: Row, now: float) -> Iterable[str]:
    yield "  ".join(map(one_line, filter(None, (row["host"], row["home"], row["account"]))))
    for window in row["windows"]:
        words = resets_in_words(window, now)
        if window["resets_at"]:
            words += f" ({format_local(parse_rfc3339(window['resets_at']), now)})"
        yield f"  {window['name']:<6}{window['used_percent']:>4.0f}% used, {words}"
    if row["limited_until"]:
        yield f"  Limited until {format_local(parse_rfc3339(row['limited_until']), now)}."
    elif row["limited"]:
        yield "  Limited, and no reset will help."
    if row["read_at"]:
        yield f"  Read {format_duration(row['age_seconds'])} ago."
    else:
        yield "  No reading: the host has given none. Some hosts, and API keys, never do."
