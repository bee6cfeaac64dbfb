"""``heplimits inspect``."""

import click

import heplimits as hl
from heplimits.cli.options import model_options
from heplimits.cli.output import prints_result
from heplimits.results.base import Result


@click.command("inspect")
@prints_result
@model_options
def command(model: "hl.Model") -> Result:
    """What a workspace holds, and what may make its fits fragile."""
    return hl.inspect(model)
