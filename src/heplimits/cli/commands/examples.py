"""``heplimits examples``."""

import click

import heplimits as hl


@click.command("examples")
@click.argument("folder", default="workspaces")
def command(folder: str) -> None:
    """Put the manual's example files in FOLDER, by default ./workspaces.

    A file that is already there is left as it is.
    """
    for path in hl.copy_examples(folder):
        click.echo(path)
