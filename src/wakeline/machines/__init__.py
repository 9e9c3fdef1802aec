"""Watching and steering other machines, by running their own wakeline through the user's `ssh`.

Each machine keeps its own daemon and store, so no wake depends on anything here.
"""
