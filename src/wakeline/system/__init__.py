"""The operating system: paths, files, locks, processes, timers and services."""
