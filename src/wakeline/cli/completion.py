import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print a completion script for your shell.

    \b
    Add its line to the shell's start-up file:
      ~/.bashrc                   eval "$(wakeline completion bash)"
      ~/.zshrc, after compinit    eval "$(wakeline completion zsh)"
      ~/.config/fish/config.fish  wakeline completion fish | source
    """
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(ctx.find_root().command, {}, "wakeline", "_WAKELINE_COMPLETE").source())
