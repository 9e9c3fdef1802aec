"""Real git repositories of the throwaway user."""

import os


def git(box, *words, cwd=None):
    done = box.run("git", *words, cwd=cwd or box.project)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def commit(box, files, cwd=None):
    """Commit those files as the user, who is given an identity. Returns the commit."""
    git(box, "config", "--global", "user.name", "A User")
    git(box, "config", "--global", "user.email", "user@example.invalid")
    write(cwd or box.project, files)
    git(box, "add", "--", *files, cwd=cwd)
    git(box, "commit", "-qm", "By hand", cwd=cwd)
    return git(box, "rev-parse", "HEAD", cwd=cwd)


def subjects(box, branch):
    """Of the commits that the branch has and the user's has not, oldest first."""
    return git(box, "log", "--reverse", "--format=%s", f"HEAD..{branch}").splitlines()


def files_on(box, branch):
    return git(box, "ls-tree", "-r", "-z", "--name-only", branch).split("\0")[:-1]


def checkout_bytes(box):
    """The user's files, HEAD, index and git config."""
    paths = [path for path in box.project.rglob("*") if ".git" not in path.parts]
    paths += [box.project / ".git" / name for name in ("HEAD", "index", "config", "logs/HEAD")]
    found = {os.fspath(path): path.read_bytes() for path in paths if path.is_file()}
    return found, git(box, "rev-parse", "HEAD")
