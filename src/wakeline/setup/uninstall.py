"""`uninstall`."""

from collections.abc import Sequence
from pathlib import Path

from wakeline.core.errors import UserError
from wakeline.core.result import Result
from wakeline.core.text import one_line
from wakeline.hosts.kit.installing import Target
from wakeline.setup import changes, install, origin, service, showing, state, targets
from wakeline.setup.changes import Change
from wakeline.setup.targets import Choice
from wakeline.system import files, homes, paths

_MOST_SHOWN = 20


def uninstall(choice: Choice, confirm: install.Confirm, *, dry_run: bool, purge: bool) -> Result:
    chosen = targets.find(choice)
    planned, by_hand, notes = changes.plan(install.pieces_of(chosen), remove=True)
    notes += map(showing.to_take_out, by_hand)
    staying = [targets.title(target) for target in _staying(chosen)]
    if purge and staying:
        cause = f"The state is still used by {' and '.join(staying)}."
        raise UserError("still_in_use", cause, "Uninstall there too, or leave out --purge.")
    if purge and (names := one_line(", ".join(state.worktrees()))):
        cause = f"--purge would forget tasks that still have a worktree: {names}."
        hint = "Remove each with `wakeline task drop NAME`, or leave out --purge."
        raise UserError("still_in_use", cause, hint)
    last = purge or not (staying or choice.project)
    manual_service = service.to_remove_by_hand() if last else ""
    if manual_service:
        notes.append(manual_service)
    with_service = last and not manual_service
    shown = planned + (service.plan_removal() if with_service else [])
    notes += [
        f"The plugin stays in {targets.title(target)}. Remove it with that agent's plugin command."
        for target in chosen
        if targets.has_plugin(target)
    ]
    pending = _pending(None if last else chosen)
    terms = _consequences(pending, last=last, purge=purge)
    data = showing.report(shown, by_hand, dry_run)
    data |= {"pending": pending, "notes": notes, "purged": False}
    if dry_run:
        return Result(data, "\n".join([showing.diff(shown), *terms, *notes]))
    if shown or terms:
        install.require(confirm, "\n".join([*showing.summary(shown), *terms]), "Uninstall?")

    with changes.all_or_nothing(change.path for change in planned):
        changes.apply(planned)
        if with_service:
            service.remove()
        if not last and not choice.project:
            for target in chosen:
                homes.forget(target.host, str(target.home))
    changes.remove_if_empty(_folders_of(planned, chosen))
    if last:
        if not purge:
            files.remove(paths.state("homes.json"))  # no write, so a full disk is no obstacle
        state.hold()
        if purge:
            state.end_keepers()  # first, since a keeper's last act is to start a daemon
        service.stop_daemon()
        if purge:
            paths.take_down_signpost()
        notes += _last_words(purge)
    first = "Uninstalled. Restart the sessions that are open." if shown else "No agent was set up."
    if by_hand or manual_service:
        first = "Uninstalled, but for what is read-only. Restart the sessions that are open."
    return Result(data | {"notes": notes, "purged": purge}, "\n".join([first, *notes]))


def _staying(chosen: Sequence[Target]) -> list[Target]:
    """The homes that will go on using wakeline."""
    going = [(target.host, target.home) for target in chosen if not target.project]
    return [
        target
        for target in targets.find(Choice())
        if targets.has_plugin(target)
        or ((target.host, target.home) not in going and targets.is_set_up(target))
    ]


def _pending(chosen: Sequence[Target] | None) -> list[dict[str, str]]:
    try:
        owed = state.pending()
    except UserError:
        return []  # a damaged store must not stand in the way of leaving
    return [
        {"id": w.id, "kind": w.kind, "label": w.label, "host": s.host, "session_id": s.id}
        for w, s in owed
        if chosen is None
        or any(
            (s.host, Path(s.home)) == (t.host, t.home)
            and (not t.project or Path(s.cwd).is_relative_to(t.project))
            for t in chosen
        )
    ]


def _consequences(pending: list[dict[str, str]], *, last: bool, purge: bool) -> list[str]:
    lines = []
    if pending:
        lines.append("Still pending:")
        for wake in pending[:_MOST_SHOWN]:
            lines.append(
                "  " + one_line("{id} {kind} {label} for {host} {session_id}".format(**wake))
            )
        if len(pending) > _MOST_SHOWN:
            lines.append(f"  and {len(pending) - _MOST_SHOWN} more")
        if not purge:
            held = "They are held until you run setup again."
            lines.append(held if last else "They stay owed until you run: wakeline cancel")
    if last and (running := state.running_keepers()):
        fate = "are ended" if purge else "go on"
        lines.append(f"Jobs and resumed sessions that are running ({len(running)}) {fate}.")
    if purge and (names := ", ".join(path.name for path in state.purgeable())):
        lines.append(f"The state in {paths.state_dir()} is deleted: {names}.")
    return lines


def _folders_of(planned: Sequence[Change], chosen: Sequence[Target]) -> set[Path]:
    """The folders inside a home or project that a removed file may have left empty."""
    roots = [target.project or target.home for target in chosen]
    parents = {folder for change in planned for folder in change.path.parents}
    return {folder for folder in parents if any(root in folder.parents for root in roots)}


def _last_words(purge: bool) -> list[str]:
    lines = []
    if purge and (kept := ", ".join(state.purge())):
        lines.append(f"Kept in {paths.state_dir()}, as they may not be wakeline's: {kept}")
    elif not purge and Path(paths.state_dir()).exists():
        lines.append(f"History and settings stay in {paths.state_dir()}; --purge deletes them.")
    return [*lines, f"To remove the program itself: {origin.removal_line(origin.find())}"]
