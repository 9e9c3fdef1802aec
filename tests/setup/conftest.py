import pytest


@pytest.fixture
def tree():
    """A function that gives every file, link and folder below a path, for comparing."""

    def read(root):
        return {
            str(path.relative_to(root)): (path.is_symlink(), path.is_file() and path.read_bytes())
            for path in root.rglob("*")
        }

    return read


@pytest.fixture
def claude_home(box):
    """Setting Claude Code up never runs it, so its version is all that a stand-in needs."""
    box.script("claude", "echo 2.1.358")
    (box.home / ".claude").mkdir()
    return box.home / ".claude"
