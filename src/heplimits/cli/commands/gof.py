"""``heplimits gof``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.job_options import precision_option, resource_options, seed_option, toys_option
from heplimits.cli.options import choice_option, model_options
from heplimits.cli.output import shows_result
from heplimits.results.base import Result


@click.command("gof")
@shows_result
@model_options
@choice_option("--calculator", "auto asymptotic toys", "What gives the p-value")
@toys_option
@precision_option
@seed_option
@resource_options
def command(model: "hl.Model", **options: Any) -> Result:
    """Goodness of fit, against the saturated model."""
    return hl.goodness_of_fit(model, **options)
