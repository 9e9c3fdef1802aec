"""A task's files: the readable account of its run, and the agent's last answer."""

import os
import time
from contextlib import suppress

from wakeline.core.text import plain
from wakeline.features.api import Context
from wakeline.system import files, paths

MAX_ENTRY = 4000  # characters
MAX_SIZE = 8 * 2**20


def folder(task_id: str) -> str:
    return paths.state("tasks", task_id)


def path(task_id: str) -> str:
    return os.path.join(folder(task_id), "log")


def write(context: Context, task_id: str, text: str) -> None:
    text = plain(text[:MAX_ENTRY]).strip() + ("…" if len(text) > MAX_ENTRY else "")
    stamp = time.strftime("%b %d %H:%M:%S", time.localtime(context.now))
    # Further lines are indented, so that the agent's words cannot pass for an entry.
    entry = f"{stamp}  " + text.replace("\n", "\n" + " " * (len(stamp) + 4)) + "\n"
    cap = min(context.settings.log_cap, MAX_SIZE)
    with suppress(OSError):  # the task matters more than its account
        paths.folder("tasks", task_id)
        with open(path(task_id), "ab", opener=files.private) as file:
            if file.tell() + len(entry.encode()) > cap:
                kept = files.tail(path(task_id), cap // 2).partition("\n")[2]
                entry = f"[earlier lines were dropped]\n{kept}{entry}"
                file.truncate(0)
            file.write(entry.encode())


def read(task_id: str, position: int) -> tuple[str, int]:
    """The whole lines after `position`, and where they end."""
    with suppress(FileNotFoundError), open(path(task_id), "rb") as file:
        # If it has been cut down meanwhile, what is left has been seen.
        file.seek(position := min(position, file.seek(0, os.SEEK_END)))
        data = file.read()
        data = data[: data.rfind(b"\n") + 1]
        return data.decode(errors="replace"), position + len(data)
    return "", 0


def said(context: Context, task_id: str, text: str) -> None:
    """Keep the agent's latest words. A host may report the same ones twice."""
    if (text := plain(text)).strip() and text != answer(task_id):
        write(context, task_id, f"agent: {text}")
        replace_answer(task_id, text)


def answer(task_id: str) -> str:
    return files.tail(_answer_path(task_id), MAX_SIZE)


def replace_answer(task_id: str, text: str) -> None:
    with suppress(OSError):
        files.write(_answer_path(task_id), text.encode())


def keep_titles(task_id: str, titles: list[str]) -> None:
    """Those of a plan's items."""
    with suppress(OSError):
        files.write_json(os.path.join(folder(task_id), "titles.json"), titles)


def titles(task_id: str) -> list[str]:
    return files.read_json(os.path.join(folder(task_id), "titles.json")) or []


def forget_answer(task_id: str) -> None:
    files.remove(_answer_path(task_id))


def _answer_path(task_id: str) -> str:
    return os.path.join(folder(task_id), "answer")
