"""``heplimits pulls``."""

import click

import heplimits as hl
from heplimits.cli.options import model_options
from heplimits.cli.output import export_options, shows_result
from heplimits.results.base import Result


@click.command("pulls")
@shows_result
@export_options
@model_options
def command(model: "hl.Model") -> Result:
    """The pulls and constraints of the nuisance parameters."""
    return hl.pulls(model)
