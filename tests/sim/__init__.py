"""The real daemon, store and triggers, against a scripted host and clock."""
