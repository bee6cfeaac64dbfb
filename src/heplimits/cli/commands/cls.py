"""``heplimits cls``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.job_options import calculator_options
from heplimits.cli.options import model_options, statistic_option
from heplimits.cli.output import shows_result
from heplimits.results.base import Result


@click.command("cls")
@shows_result
@model_options
@click.option("--test-poi", default=1.0, show_default=True, help="The value to test.")
@statistic_option
@calculator_options
def command(model: "hl.Model", **options: Any) -> Result:
    """CLs for one value of the parameter of interest."""
    return hl.cls(model, **options)
