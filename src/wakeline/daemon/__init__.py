"""The one process that decides what is sent."""
