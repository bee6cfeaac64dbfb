"""The ``heplimits`` command: finds its subcommands, and turns errors into exit statuses."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from heplimits.cli import commands
from heplimits.errors import Error, InputError


class _Commands(click.Group):
    """Imports only the subcommand that is asked for, which keeps start-up short."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Error as error:
            failure = click.ClickException(str(error))
            failure.exit_code = 2 if isinstance(error, InputError) else 1  # type: ignore[misc]
            raise failure from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="heplimits")
def main() -> None:
    """Limits, intervals and peak fits for particle physics."""
