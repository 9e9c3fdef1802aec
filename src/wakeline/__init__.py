"""Wakes a coding agent's session at the right moment, once, with the rights it had."""

__version__ = "0.1.0"
