"""``heplimits correlations``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.options import model_options
from heplimits.cli.output import export_options, shows_result
from heplimits.results.base import Result


@click.command("correlations")
@shows_result
@export_options
@model_options
@click.option(
    "--threshold", default=0.2, show_default=True, help="Leave out parameters correlated less."
)
def command(model: "hl.Model", **options: Any) -> Result:
    """The correlation matrix of the fit."""
    return hl.correlations(model, **options)
