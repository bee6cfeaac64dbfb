"""``heplimits limit``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.exports import exports_result
from heplimits.cli.job_options import compares_priors, method_options
from heplimits.cli.options import level_option, model_options
from heplimits.cli.output import shows_result
from heplimits.results.base import Result


@click.command("limit")
@shows_result
@exports_result
@model_options
@level_option(0.95)
@click.option("--method", default="cls", show_default=True, help="Or clsb, bayes.")
@click.option("--statistic", default="qtilde", show_default=True, help="Or q.")
@method_options
@compares_priors
def command(model: "hl.Model", **options: Any) -> Result:
    """The upper limit on the parameter of interest."""
    return hl.upper_limit(model, **options)
