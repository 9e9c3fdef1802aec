import click

from wakeline.actions import replying
from wakeline.cli import _common, _messages


@click.command()
@_common.name_argument("name")
@click.argument("text")
@_common.json_option
@_common.state_dir_option
def command(name: str, text: str) -> None:
    """Answer a task or a session that waits for your word, and let it go on.

    A closed session is resumed. It never answers an approval. With -, TEXT is read from stdin.
    To a finished task that has a worktree, TEXT is more work on its branch, as a new task.
    """
    _common.show(replying.reply(name, _messages.text_or_stdin(text)))
