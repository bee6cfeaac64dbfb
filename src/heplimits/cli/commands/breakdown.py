"""``heplimits breakdown``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.groups import groups_option
from heplimits.cli.options import choice_option, model_options
from heplimits.cli.output import export_options, shows_result
from heplimits.results.base import Result


@click.command("breakdown")
@shows_result
@export_options
@model_options
@groups_option
@click.option("--parameter", metavar="NAME", help="Whose uncertainty; by default the POI's.")
@choice_option("--method", "refit covariance", "How the parameters are varied")
def command(model: "hl.Model", **options: Any) -> Result:
    """The uncertainty, split into statistics and groups of systematics."""
    return hl.breakdown(model, **options)
