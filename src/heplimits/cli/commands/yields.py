"""``heplimits yields``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.groups import control_option
from heplimits.cli.options import model_options
from heplimits.cli.output import export_options, shows_result
from heplimits.results.base import Result


@click.command("yields")
@shows_result
@export_options
@model_options
@control_option
@click.option("--per-bin", is_flag=True, help="Give each bin a column, not each channel.")
def command(model: "hl.Model", **options: Any) -> Result:
    """The yield of each sample, before and after the fit."""
    return hl.yields(model, **options)
