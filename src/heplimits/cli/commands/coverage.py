"""``heplimits coverage``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.job_options import (
    calculator_option,
    prior_options,
    resource_options,
    seed_option,
)
from heplimits.cli.options import assignments, choice_option, model_options, number_list
from heplimits.cli.output import shows_result
from heplimits.results.base import Result


@click.command("coverage")
@shows_result
@model_options
@click.option(
    "--values", required=True, callback=number_list, metavar="X,Y,...", help="The true values."
)
@choice_option(
    "--method",
    "profile feldman-cousins cls clsb bayes bayes-central bayes-upper",
    "The method to test",
)
@click.option("--parameter", metavar="NAME", help="The parameter; by default the POI.")
@click.option(
    "--truth",
    multiple=True,
    metavar="NAME=VALUE",
    callback=assignments,
    help="The true value of another parameter; by default fitted.",
)
@click.option("--cl", type=float, help="The level; by default 0.95 for limits, else one sigma.")
@click.option("--delta", type=float, help="The drop in ln L of a profile interval, for --cl.")
@prior_options
@calculator_option
@click.option("--toys", type=int, help="Toys at each true value; by default 10,000 or 1,000.")
@click.option("--inner-toys", type=int, help="Per hypothesis, for a method that draws toys.")
@click.option("--pulls", default=1000, show_default=True, help="How many toys get a pull.")
@seed_option
@resource_options
def command(model: "hl.Model", **options: Any) -> Result:
    """How often a method covers the true value, with bias and pulls."""
    return hl.coverage(model, **options)
