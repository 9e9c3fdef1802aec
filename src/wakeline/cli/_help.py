"""What `wakeline --help` lists: every command, under what a person wants to do."""

from collections.abc import Collection
from typing import NamedTuple

import click


class Entry(NamedTuple):
    command: str
    sentence: str
    arguments: str = ""  # of its example

    def example(self) -> str:
        return f"wakeline {self.command} {self.arguments}".rstrip()


GROUPS = {
    "See what happened, and what is waiting": (
        Entry("report", "Read what was done overnight, and what needs you.", "--since 12h"),
        Entry("status", "See what is waiting, and why."),
        Entry("top", "Watch what is waiting, and act on it with a key."),
        Entry("sessions", "List your agents' recent sessions by name."),
        Entry("history", "List what wakeline saw and did.", "--since 12h"),
        Entry("usage", "See how much of each account's quota is used."),
        Entry("explain", "Learn why a session will or will not be woken.", "."),
        Entry("logs", "Read the output of a job or a task.", "--follow tests"),
    ),
    "Talk to a session": (
        Entry("reply", "Answer a task or a session that waits for you.", 'billing "Use Postgres."'),
        Entry("send", "Send a message, now or later.", '--session . --at 09:00 "Go on."'),
        Entry("attach", "Open a session in its agent, and take over.", "billing"),
    ),
    "Leave work to go on without you": (
        Entry(
            "supervise",
            "Have an agent work on a task until it is done.",
            '--label billing "Make the tests pass."',
        ),
        Entry("task", "List, review and change the tasks and their queue.", "list"),
        Entry(
            "run",
            "Run a command, and wake a session when it ends.",
            "--session . --label tests -- make test",
        ),
        Entry(
            "arm",
            "Wake a session when a check passes or a file appears.",
            "--session . --file done.txt",
        ),
        Entry(
            "schedule",
            "Send a prompt again and again.",
            'add --session . --every 10m "Check CI."',
        ),
        Entry("wait", "Have a script wait until a wake, job or task ends.", "billing --timeout 2h"),
    ),
    "Change what is waiting": (
        Entry("now", "Send a wake at once, or again.", "billing"),
        Entry("cancel", "Take a wake back, or all of a session's.", "billing"),
        Entry("disable", "Hold every wake, and delete nothing."),
        Entry("enable", "Let wakes go again."),
    ),
    "Reach your other machines, with --on NAME or --everywhere": (
        Entry("machines", "Add, list and remove machines that ssh reaches.", "add you@devbox"),
    ),
    "Set wakeline up, and keep it working": (
        Entry("setup", "Connect wakeline to your agents. Begin with this."),
        Entry("doctor", "Check the installation, and learn how to mend it.", "--live"),
        Entry("config", "Show or change the settings.", "keep_awake true"),
        Entry("notify", "See where notifications go, or try them.", "--test"),
        Entry("completion", "Have your shell complete commands and names.", "zsh"),
        Entry("update", "Upgrade wakeline, and refresh its hooks.", "--check"),
        Entry("uninstall", "Take wakeline out of your agents' settings.", "--dry-run"),
    ),
    "Do by hand what setup does for you": (
        Entry("trust-hooks", "Have the agents trust wakeline's hooks."),
        Entry("install-service", "Start wakeline at login, so that waits outlast a reboot."),
        Entry("uninstall-service", "Stop starting wakeline at login."),
        Entry("start", "Start the daemon, as after a reboot."),
        Entry("mcp", "Serve the scheduling tools to another MCP client.", "--session 01a2ad1b"),
    ),
}
POINTER = "\nTo see what else wakeline can do, run: wakeline --help"
_CLOSING = (
    "A wake is a message that wakeline owes to a session. Name a session by its task's label, "
    "the start of its title or id, or . for this folder's latest. "
    "To see a command's options, run: wakeline COMMAND --help"
)


def write_groups(formatter: click.HelpFormatter, commands: Collection[str]) -> None:
    for heading, entries in GROUPS.items():
        shown = [entry for entry in entries if entry.command in commands]
        # Each example is a row of its own, so that it is not run together with the sentence.
        rows = [
            row
            for entry in shown
            for row in ((entry.command, entry.sentence), ("", f"$ {entry.example()}"))
        ]
        with formatter.section(heading):
            formatter.write_dl(rows)
    formatter.write_paragraph()
    formatter.write_text(_CLOSING)
