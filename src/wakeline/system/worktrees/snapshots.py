"""The worktree's files as a git tree, which is what a commit would hold, and their diff."""

import os
import re
import shutil
import stat
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from wakeline.core.errors import UserError
from wakeline.system import files
from wakeline.system.worktrees import leaving_out
from wakeline.system.worktrees.repository import SUBMODULE, Git, Worktree, filters_of, joined

_DIFF = ("diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv")


class Snapshot(NamedTuple):
    tip: str  # the branch's last commit
    tree: str
    left_out: dict[str, str]  # path -> why
    index_file: str  # in the scratch folder; it holds `tree`
    outside: Git  # in an attribute folder

    def has_changes(self) -> bool:
        return self.tree != self.outside("rev-parse", f"{self.tip}^{{tree}}")


def take(tree: Worktree, scratch: str) -> Snapshot:
    """It adds objects to the repository, and changes nothing else."""
    tree.require()
    tip, index = tree.tip(), os.path.join(scratch, "index")
    if os.path.exists(tree.index):  # it knows which files need not be read again
        shutil.copy2(tree.index, index)
    inside = tree.git_in(tree.path, index).without_filters()
    outside = tree.attribute_folder(scratch)
    inside("read-tree", "--reset", tip)
    inside("update-index", "-q", "--ignore-submodules", "--refresh")
    fields = inside.names("diff-files", "-z", "--name-status", "--ignore-submodules=all")
    changed = dict(zip(fields[1::2], fields[::2], strict=True))
    deleted = [path for path, how in changed.items() if how == "D"]
    inside("update-index", "--force-remove", "-z", "--stdin", stdin=joined(deleted))

    tracked = tree.git.entries(tip)
    copied = set(files.read_json(tree.copied_list) or ())
    untracked = inside.names("ls-files", "-z", "--others", "--exclude-standard")
    new = [path for path in untracked if path not in copied]
    filters = filters_of(outside, [*changed, *new])
    moved = _moved(inside, new, {path: tracked[path][1] for path in deleted})
    new = [path for path in new if path not in moved]
    new, left_out = leaving_out.left_out(tree.path, new, tracked, filters)
    written = [*(path for path, how in changed.items() if how != "D"), *moved, *new]
    meant = _meant_to_be_encrypted(tree, inside, written)
    plain, filtered = [], {}
    for path in written:
        mode = os.lstat(os.path.join(tree.path, path)).st_mode
        if stat.S_ISREG(mode) and path in filters:
            filtered[path] = filters[path]
        elif stat.S_ISREG(mode) and path in meant:
            left_out[path] = f"needs the filter {meant[path]}, which the base does not give it"
        elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
            plain.append(path)
        else:
            left_out[path] = "no longer a file"
    inside("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=joined(plain))
    cleaned = _cleaned(tree, outside, filtered, tracked)
    inside("update-index", "--add", "--replace", "-z", "--index-info", stdin=joined(cleaned))
    left_out |= _other_repositories(tree, tracked)
    return Snapshot(tip, inside("write-tree"), left_out, index, outside)


def diff(tree: Worktree, since: str, *, summary: bool = False) -> tuple[str, dict[str, str]]:
    """All work since that commit, committed or not, and what is left out of it."""
    with tree.scratch() as scratch:
        if tree.exists():
            _, until, left_out, _, git = take(tree, scratch)
        else:
            until, left_out, git = tree.tip(), {}, tree.attribute_folder(scratch)
        printed = git.output([*_DIFF, "--stat" if summary else "--patch", since, until])
    return printed.decode(errors="replace"), left_out


def diffstat(git: Git, since: str, until: str) -> dict[str, Any]:
    """In the terms of `system.git.changes`."""
    line = git.but(LC_ALL="C")(*_DIFF, "--shortstat", since, until)
    counts = {word: int(number) for number, word in re.findall(r"(\d+) (file|ins|del)", line)}
    names = {"files": "file", "insertions": "ins", "deletions": "del"}
    return {name: counts.get(word, 0) for name, word in names.items()}


def _moved(inside: Git, new: Collection[str], deleted: Mapping[str, str]) -> set[str]:
    """Those with the name and the content of a deleted file. `deleted` has each one's id.

    If they were left out, the commit would hold only the deletion.
    """
    names, blobs = set(map(os.path.basename, deleted)), set(deleted.values())
    alike = [
        path
        for path in new
        if os.path.basename(path) in names
        and path.isprintable()  # git is given one on each line
        and stat.S_ISREG(os.lstat(os.path.join(inside.folder, path)).st_mode)
    ]
    if not alike:
        return set()
    lines = os.fsencode("".join(f"./{path}\n" for path in alike))
    ids = inside("hash-object", "--stdin-paths", stdin=lines).split()
    return {path for path, blob in zip(alike, ids, strict=True) if blob in blobs}


def _meant_to_be_encrypted(tree: Worktree, inside: Git, paths: Collection[str]) -> dict[str, str]:
    """Those that the worktree's own attributes give to one of the base's filters, LFS aside."""
    wanted = filters_of(inside, paths)
    in_use = tree.filters_of_base() - {"lfs"} if wanted else set()
    return {path: name for path, name in wanted.items() if name in in_use}


def _cleaned(
    tree: Worktree,
    outside: Git,
    filtered: Mapping[str, str],
    tracked: Mapping[str, tuple[str, str]],
) -> list[str]:
    """Store each file through its filter. Returns their lines for the index."""
    if not filtered:
        return []
    require_filters(outside, set(filtered.values()))
    # Unless a filter is required, git stores the file as it is when the filter fails.
    git = outside.but(*(f"filter.{name}.required=true" for name in set(filtered.values())))
    heeds_modes = outside.ask("config", "--type=bool", "core.fileMode") != "false"
    lines = []
    for path in filtered:
        with open(os.path.join(tree.path, path), "rb") as file:
            is_program = os.fstat(file.fileno()).st_mode & stat.S_IXUSR
            blob = git("hash-object", "-w", "--stdin", f"--path={path}", stdin=file)
        mode = "100755" if is_program else "100644"
        if not heeds_modes:
            mode = tracked[path][0] if path in tracked else "100644"
        lines.append(f"{mode} {blob}\t{path}")
    return lines


def require_filters(git: Git, names: Collection[str]) -> None:
    known = git.filters()
    for name in sorted(names):
        commands = known.get(name, {})
        if not commands.get("clean") and not commands.get("process"):
            message = (
                f"The repository uses the git filter {name!r}, which your git config lacks, so"
                " files would be committed without it."
            )
            raise UserError("unsafe_filter", message, "Install or unlock it.")


def _other_repositories(tree: Worktree, tracked: Mapping[str, tuple[str, str]]) -> dict[str, str]:
    found = {".git/": leaving_out.NESTED} if os.path.isdir(f"{tree.path}/.git") else {}
    for path, (mode, _) in tracked.items():
        folder = os.path.join(tree.path, path)
        if mode == SUBMODULE and os.path.isdir(folder) and os.listdir(folder):
            found[f"{path}/"] = "a submodule"
    return found
