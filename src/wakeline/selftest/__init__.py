"""Proof on this machine, with no account, that a real host is resumed after a limit."""

from wakeline.selftest.resume import live

__all__ = ["live"]
