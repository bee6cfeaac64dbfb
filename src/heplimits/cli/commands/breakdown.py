"""``heplimits breakdown``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.exports import exports_result
from heplimits.cli.groups import groups_option
from heplimits.cli.options import model_options
from heplimits.cli.output import shows_result
from heplimits.results.base import Result


@click.command("breakdown")
@shows_result
@exports_result
@model_options
@groups_option
@click.option("--parameter", metavar="NAME", help="Whose uncertainty; by default the POI's.")
@click.option("--method", default="refit", show_default=True, help="Or covariance.")
def command(model: "hl.Model", **options: Any) -> Result:
    """The uncertainty, split into statistics and groups of systematics."""
    return hl.breakdown(model, **options)
