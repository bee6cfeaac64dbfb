"""``heplimits interval``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.job_options import compares_priors, method_options
from heplimits.cli.options import choice_option, level_option, model_options
from heplimits.cli.output import shows_result
from heplimits.results.base import Result


@click.command("interval")
@shows_result
@model_options
@choice_option(
    "--method", "profile feldman-cousins bayes bayes-central bayes-upper", "The kind of interval"
)
@click.option("--parameter", metavar="NAME", help="The parameter; by default the POI.")
@level_option(hl.ONE_SIGMA)
@method_options
@compares_priors
def command(model: "hl.Model", **options: Any) -> Result:
    """A two-sided interval on one parameter."""
    return hl.interval(model, **options)
