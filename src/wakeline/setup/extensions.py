"""The choice that `setup` offers about a host's extension, which is off unless it is asked for."""

from dataclasses import replace

from wakeline import hosts
from wakeline.hosts.kit.installing import Piece, Target
from wakeline.setup import targets
from wakeline.setup.editors import Offer


def decided(target: Target, offer: Offer) -> tuple[Target, list[str]]:
    """The target with its user's choice, and notes for them. With no choice it stays as it is."""
    installer = hosts.installer(target.host)
    if not installer.extension_pieces(target):
        return target, []
    if offer.answer is not None or installer.has_extension(target):
        is_new = offer.answer and not installer.has_extension(target)
        return replace(target, extension=offer.answer), [installer.EXTENSION] if is_new else []
    if offer.ask:
        wanted = offer.ask(installer.EXTENSION, "Turn the extension on?")
        return replace(target, extension=wanted), []
    how = f"To turn it on, run: {targets.setup_line(target)} --extension"
    return target, [f"{installer.EXTENSION} {how}"]


def unwanted(target: Target) -> list[Piece]:
    """The pieces of an extension that is installed, and that its user now turns down."""
    installer = hosts.installer(target.host)
    if target.extension is False and installer.has_extension(target):
        return list(installer.extension_pieces(target).values())
    return []
