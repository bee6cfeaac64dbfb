"""The ``heplimits`` command: finds its subcommands, and turns errors into exit statuses."""

import atexit
import gc
import os
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from heplimits.cli import commands
from heplimits.errors import Error, InputError


class _Commands(click.Group):
    """Imports only the subcommand that is asked for, which keeps start-up short."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run as a process of its own, in which these settings take a quarter off the start-up."""
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Jobs bring their own threads.
        gc.set_threshold(100_000)  # Imports make many objects, and little garbage.
        atexit.register(gc.freeze)
        return super().__call__(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        command.short_help = str(command.help).partition("\n")[0]  # Whole, where click would cut.
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Error as error:
            failure = click.ClickException(str(error))
            failure.exit_code = 2 if isinstance(error, InputError) else 1  # type: ignore[misc]
            raise failure from error
        except MemoryError as error:
            raise click.ClickException("there is not enough memory for this job") from error


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="To start: heplimits examples && heplimits limit workspaces/shape.json",
)
@click.version_option(package_name="heplimits")
def main() -> None:
    """Limits, intervals and peak fits for particle physics.

    A WORKSPACE is a HistFactory JSON file, a HEPData archive, or - for standard input. The exit
    status is 0 for a result, 2 for bad input and 1 for a computation that failed.
    """
