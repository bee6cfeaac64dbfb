"""``heplimits fit``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.options import level_option, model_options
from heplimits.cli.output import shows_result
from heplimits.results.base import Result


@click.command("fit")
@shows_result
@model_options
@click.option("--minos", multiple=True, metavar="NAME", help="Add a MINOS interval.")
@level_option(hl.ONE_SIGMA)
def command(model: "hl.Model", **options: Any) -> Result:
    """The maximum-likelihood fit, with errors."""
    return hl.fit(model, **options)
