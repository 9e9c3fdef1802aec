"""Calling git so that it runs nothing that an agent has written or chosen.

Git is given the user's own git folder and an index of wakeline's. No hook ever runs. In the
worktree every filter is off. The user's filters run only in an *attribute folder*, which holds the
base commit's `.gitattributes` files and nothing else.
"""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO, Any

from wakeline.core.errors import UserError
from wakeline.core.text import one_line
from wakeline.system import processes

PATIENCE = 1800.0  # seconds for one call; a checkout may have to fetch large files
ATTRIBUTES = ".gitattributes"
SUBMODULE, SYMLINK = "160000", "120000"  # modes

_SETTINGS = (
    *(f"core.hooksPath={os.devnull}", "core.fsmonitor=", "core.untrackedCache=false"),
    *("core.splitIndex=false", "core.sparseCheckout=false", "core.ignoreStat=false"),
    *("core.safecrlf=false", "core.quotePath=false", "submodule.recurse=false"),
)
# With these a shell would point git elsewhere, or let it ask in a window.
_UNWANTED = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"),
    *("GIT_NAMESPACE", "GIT_ATTR_SOURCE", "DISPLAY", "WAYLAND_DISPLAY", "GPG_TTY", "SSH_ASKPASS"),
)
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}


class Git:
    """Git in one folder, with no terminal. A call that fails raises `UserError`."""

    def __init__(self, folder: str, env: Mapping[str, str]) -> None:
        self.folder = folder
        self.env = {name: env[name] for name in env if name not in _UNWANTED} | _NO_PROMPTS
        self.settings: tuple[str, ...] = _SETTINGS

    def but(self, *settings: str, **variables: str) -> "Git":
        changed = Git(self.folder, {})
        changed.env, changed.settings = self.env | variables, (*self.settings, *settings)
        return changed

    def __call__(
        self, *words: str, stdin: bytes | IO[bytes] = b"", patience: float = PATIENCE
    ) -> str:
        return os.fsdecode(self.output(words, stdin, patience)).removesuffix("\n")

    def ask(self, *words: str) -> str:
        """For a question whose answer may be "there is none", which is ""."""
        try:
            return self(*words)
        except UserError as error:
            if error.code != "git_failed":
                raise
            return ""

    def names(self, *words: str, stdin: bytes = b"") -> list[str]:
        """The fields that a command with `-z` prints."""
        return os.fsdecode(self.output(words, stdin)).split("\0")[:-1]

    def output(
        self, words: Sequence[str], stdin: bytes | IO[bytes] = b"", patience: float = PATIENCE
    ) -> bytes:
        program = shutil.which("git", path=self.env.get("PATH"))
        if not program:
            raise UserError("no_git", "git is not on PATH.", "Install it.")
        if not os.path.isdir(self.folder):
            message = f"The repository is gone from {self.folder}."
            raise UserError("no_repository", message, "If you have moved it, move it back.")
        options = [word for setting in self.settings for word in ("-c", setting)]
        child = processes.detach(
            [os.path.abspath(program), *options, *words],
            self.env,
            cwd=self.folder,
            stdin=subprocess.PIPE if isinstance(stdin, bytes) else stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        try:
            printed, said = child.communicate(stdin if isinstance(stdin, bytes) else None, patience)
        except subprocess.TimeoutExpired:
            processes.end_tree(child.pid)
            message = f"git {words[0]} did not end within {patience:.0f} seconds."
            raise UserError("git_hung", message) from None
        if child.returncode:
            why = one_line(said.decode(errors="replace")[-300:], 300).rstrip(".")
            raise UserError("git_failed", f"git {words[0]} failed: {why or child.returncode}.")
        return printed

    def commit_named(self, name: str) -> str:
        """Its id, or "" if there is no such commit."""
        return self.ask("rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}")

    def entries(self, commit: str) -> dict[str, tuple[str, str]]:
        """The mode and the id of each of its files, by path."""
        found = {}
        for line in self.names("ls-tree", "-r", "-z", "--full-tree", commit):
            about, _, path = line.partition("\t")
            mode, _, blob = about.split()
            found[path] = mode, blob
        return found

    def filters(self) -> dict[str, dict[str, str]]:
        """The filters in the user's config: for each, its `clean`, `smudge` and so on."""
        found: dict[str, dict[str, str]] = {}
        for line in self.names("config", "--list", "-z"):
            key, _, value = line.partition("\n")
            if key.startswith("filter."):
                name, _, part = key.removeprefix("filter.").rpartition(".")
                found.setdefault(name, {})[part] = value
        if odd := [name for name in found if "=" in name]:  # `-c` could not switch it off
            message = f"The name of the git filter {odd[0]!r} has an = in it."
            raise UserError("unsafe_filter", message, "Rename it.")
        return found

    def without_filters(self) -> "Git":
        parts = ("clean=", "smudge=", "process=", "required=false")
        return self.but(*(f"filter.{name}.{part}" for name in self.filters() for part in parts))


class Worktree:
    """`tree` is as `features/task/trees.py` describes it."""

    def __init__(self, tree: Mapping[str, Any], env: Mapping[str, str]) -> None:
        self.path: str = tree["path"]
        self.base: str = tree["base"]
        self.branch: str = tree["branch"]
        self.checkout: str = tree["checkout"]
        self.git_dir: str = tree["git_dir"]
        self.ref = f"refs/heads/{self.branch}"
        parent, name = os.path.split(self.path)
        self.own_git_dir = os.path.join(self.git_dir, "worktrees", name)
        self.private = os.path.join(parent, ".wakeline", name)  # out of the agent's reach
        self.index = os.path.join(self.private, "index")
        self.copied_list = os.path.join(self.private, "copied.json")
        self.env = env
        self.git = Git(self.git_dir, env).but(GIT_DIR=self.git_dir)

    def git_in(self, folder: str, index: str) -> Git:
        """With the user's filters on."""
        places = {"GIT_DIR": self.git_dir, "GIT_WORK_TREE": folder, "GIT_INDEX_FILE": index}
        return Git(folder, self.env).but(**places)

    def exists(self) -> bool:
        return os.path.isdir(self.path) and not os.path.islink(self.path)

    def require(self) -> None:
        if not self.exists():
            hint = f"To have it back: git worktree add -f {shlex.join([self.path, self.branch])}"
            raise UserError("no_worktree", "Its worktree is gone.", hint)

    def tip(self) -> str:
        commit = self.git.commit_named(self.ref)
        if not commit:
            message = f"The branch {self.branch} is gone from {self.checkout}."
            raise UserError("no_branch", message, "Make it again with: git branch")
        return commit

    def contains(self, path: str) -> bool:
        """Whether `path` is in the worktree, wherever its links lead."""
        inside = os.path.join(os.path.realpath(self.path), "")
        return os.path.join(os.path.realpath(path), "").startswith(inside)

    def checkouts(self) -> dict[str, dict[str, str]]:
        """The `HEAD` and `branch` of each of the repository's work trees, by its real path."""
        found = {}
        for block in self.git("worktree", "list", "--porcelain").strip("\n").split("\n\n"):
            fields = dict(line.partition(" ")[::2] for line in block.split("\n"))
            found[os.path.realpath(fields.get("worktree", self.git_dir))] = fields
        return found

    def refuse_if_checked_out_elsewhere(self) -> None:
        for folder, fields in self.checkouts().items():
            if fields.get("branch") == self.ref and folder != os.path.realpath(self.path):
                message = f"The branch {self.branch} is checked out in {folder}."
                raise UserError("branch_in_use", message, "Switch to another branch there.")

    @contextmanager
    def scratch(self) -> Iterator[str]:
        """Not in the system's temporary folder, which a sandboxed agent can write."""
        os.makedirs(self.private, 0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.private) as folder:
            yield folder

    def attribute_folder(self, scratch: str) -> Git:
        """Git in a new attribute folder, with an empty index."""
        folder = os.path.join(scratch, "attributes")
        os.mkdir(folder)
        for path, (mode, blob) in self.git.entries(self.base).items():
            if is_attributes(path) and mode not in (SYMLINK, SUBMODULE):
                write_new(os.path.join(folder, path), self.git.output(["cat-file", "blob", blob]))
        return self.git_in(folder, os.path.join(scratch, "attributes.index"))

    def filters_of_base(self) -> set[str]:
        """The names of those that its `.gitattributes` files use."""
        names = set()
        for path, (mode, blob) in self.git.entries(self.base).items():
            if is_attributes(path) and mode not in (SYMLINK, SUBMODULE):
                text = self.git("cat-file", "blob", blob)
                names |= set(re.findall(r"(?m)^[ \t]*[^#\s].*[ \t]filter=(\S+)", text))
        return names

    def share_index(self) -> None:
        """Let `git status` in the worktree agree with its branch."""
        is_own = os.path.isdir(self.own_git_dir) and not os.path.islink(self.own_git_dir)
        if is_own and self.checkouts().get(self.path, {}).get("branch") == self.ref:
            draft = os.path.join(self.own_git_dir, f"index.{os.urandom(8).hex()}")
            shutil.copy2(self.index, draft)
            os.replace(draft, os.path.join(self.own_git_dir, "index"))


def is_attributes(path: str) -> bool:
    return path.rpartition("/")[2].lower() == ATTRIBUTES


def write_new(path: str, content: bytes) -> None:
    """A file that is there already stays as it is."""
    if not os.path.lexists(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "xb") as file:
            file.write(content)


def joined(lines: Iterable[str]) -> bytes:
    """For a command with `-z --stdin`."""
    return b"".join(os.fsencode(line) + b"\0" for line in lines)


def filters_of(git: Git, paths: Iterable[str]) -> dict[str, str]:
    """The filter of each path that has one, by the attributes in the folder of `git`."""
    fields = git.names("check-attr", "-z", "--stdin", "filter", stdin=joined(paths))
    named = zip(fields[::3], fields[2::3], strict=True)
    return {path: name for path, name in named if name not in ("unspecified", "unset", "set")}
