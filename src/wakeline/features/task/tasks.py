"""The stored tasks."""

from wakeline.features.task.rounds import Task
from wakeline.store import clock
from wakeline.store.database import Database
from wakeline.store.table import Table

TASKS = Table(
    "task",
    Task,
    "id",
    json=(
        *("env", "launch", "tree", "gate", "ceiling", "plan", "relay", "errands", "afterwards"),
        *("turn", "earlier_sessions", "denied", "restarts", "changes"),
    ),
    columns={"env_holder": "lender"},
)
_TREE_TO_COME = (
    "ended_at IS NULL AND json_extract(tree, '$.git_dir') = ?"
    " AND json_extract(tree, '$.start') IS NULL"
)
_NEWEST = "ORDER BY state = 'running' DESC, ended_at IS NULL DESC, created_at DESC"


def of_session(db: Database, session: int) -> Task | None:
    """The session's task, unless it is done or stopped."""
    return TASKS.first(db, "session = ? AND ended_at IS NULL", session)


def newest_of(db: Database, session: int) -> Task | None:
    """The session's last task, ended or not."""
    return TASKS.first(db, "session = ? ORDER BY created_at DESC", session)


def label_of(db: Database, session: int) -> str:
    task = TASKS.first(db, "session = ? AND label != '' ORDER BY created_at DESC", session)
    return task.label if task else ""


def that_left(db: Database, session: int) -> Task | None:
    """The task that has gone on from that session to another."""
    left = "? IN (SELECT value FROM json_each(earlier_sessions))"
    return TASKS.first(db, f"phase != 'queued' AND {left}", session)


def running(db: Database) -> list[Task]:
    """Those that have begun, and have not halted."""
    return TASKS.select(db, "state = 'running' AND phase != 'queued'")


def being_counted(db: Database) -> list[Task]:
    """Those that have begun, until their last tokens are counted."""
    is_open = "ended_at IS NULL OR json_extract(ceiling, '$.cursors') NOT NULL"
    return TASKS.select(db, f"phase != 'queued' AND ({is_open})")


def with_ceiling(db: Database, session: int) -> Task | None:
    """`of_session`, if that task has a ceiling and has spent anything."""
    is_set = "coalesce(json_extract(ceiling, '$.max_tokens'), json_extract(ceiling, '$.max_cost'))"
    return TASKS.first(db, f"session = ? AND ended_at IS NULL AND tokens AND {is_set}", session)


def every(db: Database) -> list[Task]:
    """Oldest first."""
    return TASKS.select(db, "1 ORDER BY created_at, rowid")


def holder_of(db: Database, env_digest: str) -> str:
    """The keeper that holds the environment with that digest for some task, or ""."""
    where = "env_digest = ? AND lender != '' AND ended_at IS NULL ORDER BY rowid DESC"
    task = TASKS.first(db, where, env_digest)
    return task.env_holder if task else ""


def save(db: Database, task: Task) -> Task:
    """Write what differs from the stored row."""
    return TASKS.refresh(db, TASKS.get(db, task.id), **task._asdict())


def relaunched(db: Database) -> list[Task]:
    """Those whose session has been opened in another way than their rounds open it."""
    other = "launch IS NOT (SELECT launch FROM session WHERE key = task.session)"
    return TASKS.select(db, f"phase != 'queued' AND ended_at IS NULL AND {other}")


def untidy(db: Database) -> list[Task]:
    return TASKS.select(db, "untidy")


def finished_with(db: Database, before: float) -> list[Task]:
    return TASKS.select(db, "ended_at < ? AND NOT untidy", before)


def uses_keeper(db: Database, name: str) -> bool:
    """Whether that keeper holds the environment of any task."""
    return TASKS.has(db, "lender = ?", name)


def with_tree(db: Database) -> list[Task]:
    return TASKS.select(db, "tree != '{}' ORDER BY rowid")


def folders_in_use(db: Database) -> list[str]:
    """Those of the tasks that have no worktree, and have not ended."""
    query = "SELECT DISTINCT folder FROM task WHERE ended_at IS NULL AND tree = '{}'"
    return [folder for (folder,) in db.execute(query)]


def queued_unguarded(db: Database) -> list[Task]:
    """The queued tasks that have no note yet of the agent settings in their user's checkout."""
    note = "json_extract(gate, '$.settings.trusted'), json_extract(gate, '$.settings.originals')"
    return TASKS.select(db, f"phase = 'queued' AND ended_at IS NULL AND coalesce({note}) IS NULL")


def in_worktree(db: Database, path: str) -> list[Task]:
    return TASKS.select(db, "json_extract(tree, '$.path') = ? ORDER BY rowid", path)


def reserved_branches(db: Database, git_dir: str) -> dict[str, str]:
    """The branches that tasks have yet to make in that repository, with those tasks' ids."""
    query = f"SELECT json_extract(tree, '$.branch'), id FROM task WHERE {_TREE_TO_COME}"
    return dict(db.execute(query, (git_dir,)))


def starting_from(db: Database, git_dir: str, branch: str) -> list[Task]:
    """Those whose worktree has yet to be made from that branch."""
    where = f"{_TREE_TO_COME} AND json_extract(tree, '$.start_at') = ?"
    return TASKS.select(db, where, git_dir, f"refs/heads/{branch}")


# These give the running tasks first, and then the newest:


def labelled(db: Database, label: str) -> list[Task]:
    return TASKS.select(db, f"label = ? AND label != '' {_NEWEST}", label)


def starting_with(db: Database, prefix: str) -> list[Task]:
    """Those whose id, or whose session's, starts so."""
    where = (
        "?1 != '' AND (substr(id, 1, length(?1)) = ?1 OR session IN"
        " (SELECT key FROM session WHERE substr(id, 1, length(?1)) = ?1))"
    )
    return TASKS.select(db, f"{where} {_NEWEST}", prefix)


def in_folder(db: Database, folder: str) -> list[Task]:
    where = "(folder = ?1 OR (SELECT cwd FROM session WHERE key = task.session) = ?1)"
    return TASKS.select(db, f"{where} {_NEWEST}", folder)


def mend_times(db: Database, now: float) -> None:
    """After the clock was set back. A pause before a round keeps its length."""
    ahead = "kind = 'task' AND created_at > :future AND due_at > :future"
    clock.mend_wakes(db, now, "due_at = :now + (due_at - created_at)", ahead)
    clock.mend_stamps(db, now, "task", "since", "heed_from", "woke_at")
