"""`setup` and `trust-hooks`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from wakeline import hosts
from wakeline.core.errors import UserError
from wakeline.core.result import Result
from wakeline.hosts.kit.installing import Check, Piece, Target
from wakeline.ipc import doorbell
from wakeline.setup import changes, editors, extensions, service, showing, state, targets, welcome
from wakeline.setup.targets import Choice
from wakeline.system import environment, homes, paths, services, user_files

# Shows the first text, asks the second, and gives the answer.
Confirm = Callable[[str, str], bool]


def setup(
    choice: Choice,
    confirm: Confirm,
    *,
    dry_run: bool,
    with_service: bool,
    linger: bool | None,
    resume_editors: editors.Offer | None = None,
    extension: editors.Offer | None = None,
) -> Result:
    present = targets.installed(choice)
    state.require_usable()
    offers = [extensions.decided(target, extension or editors.Offer()) for target in present]
    chosen = [target for target, _ in offers]
    pieces = pieces_of(chosen)
    planned, by_hand, notes = changes.plan(pieces)
    unwanted = [piece for target in chosen for piece in extensions.unwanted(target)]
    removal = changes.plan(unwanted, remove=True)
    planned += removal.changes
    notes += map(showing.to_take_out, removal.by_hand)
    notes += [note for _, about_extension in offers for note in about_extension]
    notes += map(showing.to_add, by_hand)
    with_service = with_service and not choice.project
    if with_service and not services.manager().is_available():
        notes.append(f"No service: {services.manager().NAME} is not running. {service.WITHOUT}")
        with_service = False
    if with_service and (manual_service := service.to_add_by_hand()):
        notes.append(f"No service: {manual_service}")
        with_service = False
    shown = planned + (service.plan() if with_service else [])
    terms = terms_of(chosen)
    data = showing.report(shown, by_hand, dry_run)
    data["hosts"] = [_describe(target) for target in chosen]
    if dry_run:
        return Result(data | {"notes": notes}, "\n".join([showing.diff(shown), *terms, *notes]))
    if shown or terms:
        require(confirm, "\n".join([*showing.summary(shown), *terms]), "Set wakeline up?")
    if with_service and linger is None:
        linger = service.can_linger() and confirm("", service.LINGER_QUESTION)

    lines, partly_set_up = [], False
    unwritten = {left.piece.path for left in by_hand}
    with changes.all_or_nothing([p.path for p in pieces] + [c.path for c in planned]):
        changes.apply(planned)
        for target in chosen:
            is_whole = not any(piece.path in unwritten for piece in pieces_of([target]))
            findings = _activate(target, is_whole)
            notes += map(_in_words, findings)
            outcome = "is set up" if planned else "was already set up"
            if not is_whole or any(finding.status == "fail" for finding in findings):
                outcome, partly_set_up = "is only partly set up; see below", True
            lines.append(f"{targets.title(target)} {outcome}.")
        for target in chosen:
            _remember(target)
    state.release()
    if with_service:
        try:
            notes.append(service.install(bool(linger)).text)
        except UserError as error:
            notes.append(f"No service: {error.message} {service.WITHOUT}")
    doorbell.ring()
    lines += notes
    lines += editors.settle([target.host for target in chosen], resume_editors or editors.Offer())
    if planned:
        lines.append("Restart the sessions that are open.")
    has_service = services.is_current()
    lines += welcome.lines(partly_set_up, has_service)
    return Result(data | {"notes": notes, "service": has_service}, "\n".join(lines))


def _activate(target: Target, is_whole: bool) -> list[Check]:
    """A host that still lacks a file may well refuse, which must not undo the rest."""
    try:
        if not user_files.why_read_only(target.home):
            target.home.mkdir(parents=True, exist_ok=True)
        return hosts.installer(target.host).activate(target)
    except UserError as error:
        if is_whole:
            raise
        return [Check("setup", "fail", error.message, error.hint)]


def _in_words(finding: Check) -> str:
    return f"{finding.message} {finding.fix}".rstrip()


def fragments(choice: Choice, extension: bool | None = None) -> Result:
    """What `setup` would put in each file if it were empty, for an install by hand."""
    chosen = [replace(target, extension=extension) for target in targets.find(choice)]
    found = {str(piece.path): piece.add(None) for piece in pieces_of(chosen)}
    texts = {path: text for path, text in found.items() if text}
    blocks = [f"==> {path} <==\n{text}" for path, text in texts.items()]
    last = "Merge each into the file that it names, then run: wakeline trust-hooks"
    return Result({"files": texts}, "\n".join([*blocks, last]))


def trust_hooks(choice: Choice, *, dry_run: bool) -> Result:
    """The step of `setup` that follows the files, for hooks that came by hand or in a plugin."""
    chosen = [t for t in targets.installed(choice) if hosts.installer(t.host).NEEDS_TRUST]
    terms = terms_of(chosen)
    data = {"hosts": [_describe(target) for target in chosen], "dry_run": dry_run}
    if dry_run or not chosen:
        return Result(data, "\n".join(terms) or "No installed agent asks for trust in hooks.")
    notes: list[str] = []
    with changes.all_or_nothing(piece.path for piece in pieces_of(chosen)):
        for target in chosen:
            notes += map(_in_words, hosts.installer(target.host).activate(target))
            _remember(target)
    lines = notes or [f"{targets.title(target)} trusts wakeline's hooks." for target in chosen]
    return Result(data | {"notes": notes}, "\n".join(lines), int(bool(notes)))


def pieces_of(chosen: Sequence[Target]) -> list[Piece]:
    return [p for target in chosen for p in hosts.installer(target.host).pieces(target).values()]


def terms_of(chosen: Sequence[Target]) -> list[str]:
    return [term for target in chosen for term in hosts.installer(target.host).consent(target)]


def require(confirm: Confirm, text: str, question: str) -> None:
    if not confirm(text, question):
        raise UserError("declined", "Nothing was changed.")


def _describe(target: Target) -> dict[str, str | None]:
    project = str(target.project) if target.project else None
    return {"host": target.host, "home": str(target.home), "project": project}


def _remember(target: Target) -> None:
    paths.put_up_signpost()
    if target.project:  # the sweep of a home would reach every other project too
        return
    env = environment.storable(target.env, hosts.info(target.host).env_prefixes)
    homes.remember(homes.Home(target.host, str(target.home), target.binary or "", env))
