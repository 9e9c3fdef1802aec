import click

from wakeline.cli import _common, _installing
from wakeline.setup import install
from wakeline.setup.targets import Choice


@click.command("trust-hooks")
@_installing.choice_options
@_installing.dry_run_option
@click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)
@_common.state_dir_option
@_common.json_option
def command(choice: Choice, dry_run: bool) -> None:
    """Have the agents trust wakeline's hooks, and no others.

    Needed after installing by hand or as a plugin; `setup` does it by itself.
    """
    _common.show(install.trust_hooks(choice, dry_run=dry_run))
