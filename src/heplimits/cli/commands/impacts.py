"""``heplimits impacts``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.job_options import local_options
from heplimits.cli.options import choice_option, model_options
from heplimits.cli.output import export_options, shows_result
from heplimits.results.base import Result


@click.command("impacts")
@shows_result
@export_options
@model_options
@click.option("--parameter", metavar="NAME", help="The parameter that moves; by default the POI.")
@choice_option("--method", "refit covariance", "How the parameters are varied")
@local_options
def command(model: "hl.Model", **options: Any) -> Result:
    """The nuisance parameters, ranked by how far they move the POI."""
    return hl.impacts(model, **options)
