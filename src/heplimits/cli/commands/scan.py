"""``heplimits scan``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.options import model_options, number_list
from heplimits.cli.output import shows_result
from heplimits.results.base import Result


@click.command("scan")
@shows_result
@model_options
@click.option("--parameter", metavar="NAME", help="The parameter; by default the POI.")
@click.option("--values", callback=number_list, metavar="X,Y,...", help="Where to evaluate it.")
@click.option("--points", default=41, show_default=True, help="How many, across 3 sigmas each way.")
def command(model: "hl.Model", **options: Any) -> Result:
    """The profile likelihood of one parameter."""
    return hl.scan(model, **options)
