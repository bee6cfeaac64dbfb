"""``heplimits significance``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.job_options import calculator_options
from heplimits.cli.options import model_options
from heplimits.cli.output import shows_result
from heplimits.results.base import Result


@click.command("significance")
@shows_result
@model_options
@click.option("--expected-poi", type=float, help="The POI for the expected significance.")
@calculator_options
def command(model: "hl.Model", **options: Any) -> Result:
    """The significance of an excess over the background."""
    return hl.significance(model, **options)
