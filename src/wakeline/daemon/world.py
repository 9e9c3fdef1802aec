"""Everything outside the store that the daemon acts on. A simulation puts its own in its place."""

import os
import queue
import shutil
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from wakeline import hosts
from wakeline.core.model import Json, Session
from wakeline.features.api import Done
from wakeline.hosts.api import Actor, Observer
from wakeline.hosts.kit import records
from wakeline.hosts.kit.launches import RUN_VARIABLE
from wakeline.hosts.values import Command
from wakeline.ipc import env_holders, keepers, notices
from wakeline.ipc.outbox import Outbox
from wakeline.system import awake, confinement, files, git, notifications, paths, wsl


class World:
    def __init__(self, interrupt: Callable[[], None]) -> None:
        self._interrupt = interrupt
        self.finished: queue.SimpleQueue[tuple[str, Done, Any]] = queue.SimpleQueue()
        self.walls: confinement.Walls = confinement.walls()

    def observer(self, host: str) -> Observer:
        return hosts.observer(host)

    def actor(self, host: str) -> Actor:
        return hosts.actor(host)

    def work(self, label: str, work: Callable[[], Any], done: Done) -> None:
        """Do something slow beside the loop, so that no session delays another."""

        def run() -> None:
            try:
                result = work()
            except Exception as error:
                result = error
            self.finished.put((label, done, result))
            self._interrupt()

        threading.Thread(target=run, name=label, daemon=True).start()

    def clear_outbox(self, session: Session) -> None:
        if session.id:
            Outbox(session.host, session.home, session.id).clear()
            _prompt_box(session).clear()

    def leave_for_prompt(self, session: Session, text: str) -> None:
        _prompt_box(session).put(text)

    def withdraw_from_prompt(self, session: Session, token: str) -> bool:
        """Whether no hook has taken that message, and none ever will."""
        return _prompt_box(session).withdraw(token)

    def lies_ready(self, session: Session) -> bool:
        return os.path.exists(_prompt_box(session).path("message"))

    def show(self, session: Session, line: str, until: float) -> None:
        """Have the session's own screen say `line`, unless it does. "" takes the line away."""
        if notices.leave(Outbox(session.host, session.home, session.id), line, until):
            self.actor(session.host).point_to_notice(session)

    def obstacle(self, session: Session, program: Sequence[str]) -> str:
        """Why the session could not be resumed now, or "" if it could. Nothing is started."""
        return self.actor(session.host).obstacle(session, program)

    def start_run(self, name: str, command: Command, limits: Json | None) -> None:
        env = {**command.env, RUN_VARIABLE: name, paths.STATE_VARIABLE: paths.state_dir()}
        spec = {"kind": "headless", **command._asdict(), "env": env, "limits": limits}
        env_holders.start_keeper(name, spec)

    def stop_run(self, name: str) -> None:
        files.write(keepers.path(name, "stopped"), b"")  # so its keeper ends any strays too
        keepers.stop(name)

    def start_keeper(self, name: str, spec: dict[str, Any]) -> None:
        """With the shell's environment that `spec["env"]` names, if that is still held."""
        env_holders.start_keeper(name, spec)

    def walls_around(self, env: Mapping[str, str]) -> confinement.Walls:
        """What would confine a keeper that is started with `env`."""
        return env_holders.walls(env)

    def discard(self, name: str) -> None:
        """End a keeper, and remove what it has left."""
        env_holders.dismiss(name)
        files.remove(keepers.path(name, "ticket"))
        for _ in range(200):
            keepers.stop(name)
            if keepers.phase(name) != "running":
                break
            time.sleep(0.05)
        shutil.rmtree(keepers.path(name), ignore_errors=True)

    def git_base(self, folder: str, env: Mapping[str, str]) -> str:
        return git.base(folder, env)

    def git_changes(self, folder: str, env: Mapping[str, str], since: str) -> dict[str, Any]:
        return git.changes(folder, env, since)

    def inhibit_sleep(self) -> awake.Inhibitor:
        return awake.Inhibitor()

    def hold_distribution(self) -> awake.Inhibitor:
        command = wsl.command("cat")
        return awake.Inhibitor([command] if command else [], wsl.environment())

    def notify(self, channel: notifications.Channel, message: notifications.Message) -> str:
        """Returns what went wrong, or ""."""
        return notifications.send(channel, message)

    def run_result(self, name: str) -> dict[str, Any] | None:
        """How the run ended, with the end of its stderr as `said`; None while it goes on."""
        phase = keepers.phase(name)
        if phase in keepers.LIVING or (phase == "lost" and keepers.child_lives(name)):
            return None
        return {**keepers.result(name), "said": files.tail(keepers.path(name, "errors"), 600)}

    def run_output(self, name: str, position: int) -> tuple[list[bytes], int]:
        try:
            with open(keepers.path(name, "output"), "rb") as file:
                return records.read_lines(file, position, file.seek(0, 2))
        except FileNotFoundError:
            return [], position


def _prompt_box(session: Session) -> Outbox:
    return Outbox(session.host, session.home, session.id, for_prompt=True)
