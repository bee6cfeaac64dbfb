"""``heplimits limit``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.job_options import compares_priors, method_options
from heplimits.cli.options import choice_option, level_option, model_options, statistic_option
from heplimits.cli.output import export_options, shows_result
from heplimits.results.base import Result


@click.command("limit")
@shows_result
@export_options
@model_options
@level_option(0.95)
@choice_option("--method", "cls clsb bayes", "The kind of limit")
@statistic_option
@method_options
@compares_priors
def command(model: "hl.Model", **options: Any) -> Result:
    """The upper limit on the parameter of interest."""
    return hl.upper_limit(model, **options)
