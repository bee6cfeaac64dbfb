"""``heplimits impacts``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.exports import exports_result
from heplimits.cli.options import model_options
from heplimits.cli.output import shows_result
from heplimits.results.base import Result


@click.command("impacts")
@shows_result
@exports_result
@model_options
@click.option("--parameter", metavar="NAME", help="The parameter that moves; by default the POI.")
@click.option("--method", default="refit", show_default=True, help="Or covariance.")
def command(model: "hl.Model", **options: Any) -> Result:
    """The nuisance parameters, ranked by how far they move the POI."""
    return hl.impacts(model, **options)
