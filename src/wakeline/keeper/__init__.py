"""A small process that owns one command, its output and its exit status, and outlives the daemon.

Each kind of keeper is a module here with `keep(name, spec) -> result`.
"""
