"""A task's git worktree: making it, committing in it, reading it and removing it.

An agent can write the worktree, and in some sandboxes the worktree's own git folder too. So git
is never left to find its way from there. `repository.py` says how it is called instead.
"""
