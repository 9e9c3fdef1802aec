import json
import os
import sqlite3
from contextlib import closing

from harness.host import Host
from harness.tui import Tui
from wakeline.hosts.kit.fakes import Tool


class _Tui(Tui):
    def esc(self):
        """OpenCode interrupts at the second press."""
        super().esc()
        self.wait_for("again to interrupt")
        super().esc()


class Driver(Host):
    name = "opencode"
    ready = r"(?s)(Build|Careful) (auto )?· (usual|other).*commands"
    other_model = "second/other"  # of another provider, since limits are held for each
    other_effort = "low"
    login_file = ".local/share/opencode/auth.json"

    def __init__(self, box, model, pin=None):
        super().__init__(box, model, pin)
        self.home = box.home / ".config" / "opencode"
        self.database = box.home / ".local" / "share" / "opencode" / "opencode.db"
        log = self.database.parent / "log" / "opencode.log"
        box.reporters["opencode.log"] = lambda: log.read_text("utf-8", "replace")[-4000:]
        variables = {"OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS": "true"}
        box.env |= variables
        os.environ.update(variables)
        careful = {"mode": "primary", "permission": {"bash": {"touch *": "deny"}}}
        self.configure({"agent": {"title": {"disable": True}, "careful": careful}})

    def configure(self, values):
        """Set top-level keys of opencode.json."""
        path = self.home / "opencode.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | values, indent=2))

    def query(self, sql, *values):
        with closing(sqlite3.connect(self.database, timeout=30)) as db, db:
            return db.execute(sql, values).fetchall()

    def wait_exited(self):
        """The last OpenCode to exit locks the database, which kills one that is starting."""
        self.box.wait(lambda: not self.box.named("opencode"), what="every OpenCode to exit")

    def open(self, *flags, **options):
        if "--variant" in flags:  # the terminal has no such flag, but remembers the last choice
            at = flags.index("--variant")
            path = self.box.home / ".local" / "state" / "opencode" / "model.json"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps({"variant": {self.other_model: flags[at + 1]}}))
            flags = flags[:at] + flags[at + 2 :]
        return super().open(*flags, **options)

    def terminal(self, *command, **options):
        return _Tui(self, f"tui-{next(self._numbers)}", command, **options)

    def resume_args(self, session):
        return ["--session", session]

    def headless_resume(self, session, *flags):
        return self.model.headless(str(self.binary), "--session", session, *flags)

    def restricted(self):
        return ["--agent", "careful", "--model", self.other_model, "--variant", self.other_effort]

    def unrestricted(self):
        return ["--auto"]

    def widen_defaults(self):
        self.configure({"permission": {"*": "allow", "external_directory": "allow"}})

    def records(self):
        roots = self.query("SELECT id FROM session WHERE parent_id IS NULL")
        return {session: self.database for (session,) in roots}

    def rows(self, session):
        sql = "SELECT data FROM message WHERE session_id = ? ORDER BY time_created, id"
        return [json.loads(data) for (data,) in self.query(sql, session)]

    def delete(self, session):
        self.query("DELETE FROM session WHERE id = ?", session)

    def rights(self, session):
        return [row["agent"] for row in self.rows(session) if row["role"] == "user"]

    def subagent(self, prompt, **options):
        task = {"description": "Help out", "prompt": prompt, "subagent_type": "general"}
        return Tool("task", task | {"background": True}, **options)
