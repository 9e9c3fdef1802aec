"""The Codex CLI adapter."""
