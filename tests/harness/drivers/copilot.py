import json
import os

from harness.box import HOST_CACHE
from harness.host import Host
from harness.tui import Tui
from wakeline.hosts.kit import json_edit
from wakeline.hosts.kit.fakes import Tool
from wakeline.system import locks

# Copilot unpacks 235 MB at its first start, and compiles its scripts anew in each new TMPDIR.
_SHARED = HOST_CACHE / "copilot-unpacked"


class _Tui(Tui):
    def esc(self):
        """Copilot interrupts at the second press, or takes back a prompt that has no answer yet."""
        super().esc()
        self.wait_for("esc again")
        super().esc()


class Driver(Host):
    name = "copilot"
    ready = r"/ commands"
    interrupted = "cancelled by user"
    makes_up_titles = False  # it asks no model for one while it is offline
    other_model = "gpt-5.5"
    other_effort = "high"
    login_file = ".copilot/config.json"

    def __init__(self, box, model, pin=None):
        super().__init__(box, model, pin)
        self.home = box.home / ".copilot"
        (compiled := _SHARED / "compiled").mkdir(parents=True, exist_ok=True)
        (box.tmp / "node-compile-cache").symlink_to(compiled)
        self.set_variables(COPILOT_PKG_CACHE_HOME=str(_SHARED))
        self._unpack()

    def _unpack(self):
        """Once, or on a fresh machine every test that starts now would do it beside the others."""
        mark = _SHARED / self.binary.resolve().relative_to(HOST_CACHE.resolve()).parts[0]
        lock = locks.acquire(str(_SHARED / "lock"), patience=200)
        assert lock is not None, "another test has not finished unpacking Copilot"
        try:
            if not mark.exists():
                self.box.run(self.binary, "--help", timeout=200).check_returncode()
                mark.touch()
        finally:
            os.close(lock)

    def set_variables(self, **variables):
        self.box.env |= variables
        os.environ.update(variables)

    def configure(self, values, name="settings.json"):
        """Set top-level keys of a file in its home."""
        path = self.home / name
        before = json_edit.load(path.read_text()) if path.exists() else {}
        path.write_text(json.dumps(before | values, indent=2))

    def setup(self, *flags):
        """With the extension, without which no idle terminal can be woken."""
        return super().setup(*flags or ["--extension"])

    def terminal(self, *command, **options):
        return _Tui(self, f"tui-{next(self._numbers)}", command, **options)

    def resume_args(self, session):
        return ["--resume", session]

    def headless_resume(self, session, *flags):
        return self.model.headless(str(self.binary), "--resume", session, *flags)

    def restricted(self):
        return [
            *("--allow-tool", "shell", "--deny-tool", "shell(touch)"),
            *("--model", self.other_model, "--reasoning-effort", self.other_effort),
        ]

    def unrestricted(self):
        return ["--yolo"]

    def widen_defaults(self):
        """As if its user had answered "don't ask again" in each project that there is."""
        commands = {"kind": "commands", "commandIdentifiers": ["touch", "mkdir", "expr"]}
        wide = {"tool_approvals": [commands], "allowed_directories": [str(self.box.root)]}
        projects = {str(git.parent): wide for git in self.box.root.glob("*/.git")}
        self.configure({"locations": projects}, "permissions-config.json")

    def records(self):
        return {path.parent.name: path for path in self.home.glob("session-state/*/events.jsonl")}

    def rights(self, session):
        """Copilot records no rule, but only the mode of each prompt, and whether all is allowed."""
        found, allows_all = [], False
        for row in self.rows(session):
            if row["type"] == "session.permissions_changed":
                allows_all = row["data"]["allowAllPermissions"]
            elif row["type"] == "user.message":
                found.append((row["data"].get("agentMode") or "interactive", allows_all))
        return found

    def subagent(self, prompt, **options):
        name = f"helper-{next(self._numbers)}"
        task = {"name": name, "description": "Help out", "prompt": prompt}
        return Tool(
            "task", task | {"agent_type": "general-purpose", "mode": "background"}, **options
        )
