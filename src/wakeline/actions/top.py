"""All that `top` shows. It reads the store, and starts neither a daemon nor a host."""

from wakeline.actions import _lookup, history, status, usage

EVENTS = 5


def overview() -> status.Row:
    with _lookup.reading() as context:
        return {
            **status.snapshot(context),
            "accounts": usage.accounts(context.db, context.now),
            "history": history.events(context.db, EVENTS),
        }
