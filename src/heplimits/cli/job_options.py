"""The options of commands that draw toys or run long."""

from functools import wraps
from typing import Any

import click

from heplimits.cli.options import Command, choice_option, combined
from heplimits.jobs.settings import DEFAULT_PRECISION, DEFAULT_SEED

local_options = combined(
    click.option("--workers", type=int, help="Threads to use; by default one to a core."),
    click.option(
        "--progress/--no-progress",
        default=None,
        help="Show a progress bar; by default only on a terminal.",
    ),
)
resource_options = combined(
    local_options,
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    click.option("--checkpoint", metavar="FILE", help="Keep finished work here, and resume."),
)
seed_option = click.option(
    "--seed", default=DEFAULT_SEED, show_default=True, help="The seed of the random numbers."
)
toys_option = click.option(
    "--toys", type=int, help="Toys per hypothesis; by default as many as the precision needs."
)
precision_option = click.option(
    "--precision",
    default=DEFAULT_PRECISION,
    show_default=True,
    help="The relative Monte Carlo error to aim for.",
)
calculator_option = choice_option(
    "--calculator", "auto asymptotic exact toys hybrid", "What gives the p-values"
)
calculator_options = combined(
    calculator_option, toys_option, precision_option, seed_option, resource_options
)
prior_options = combined(
    click.option(
        "--prior", metavar="TEXT", help="For bayes: flat, 1/sqrt, sqrt, log-uniform or a power."
    ),
    click.option(
        "--prior-range", type=(float, float), metavar="LOW HIGH", help="Where the prior is not 0."
    ),
)
method_options = combined(
    prior_options,
    calculator_option,
    toys_option,
    click.option(
        "--precision",
        type=float,
        help="The relative Monte Carlo error to aim for.  [default: 0.02; for bayes 0.01]",
    ),
    seed_option,
    resource_options,
)
"""For a command that has both frequentist and Bayesian methods."""


def compares_priors(command: Command) -> Command:
    """Give a command with Bayesian methods ``--across-priors``."""

    @wraps(command)
    def run_and_compare(*arguments: Any, across_priors: bool, **options: Any) -> Any:
        if across_priors and not options["method"].startswith("bayes"):
            raise click.UsageError("--across-priors compares posteriors; add --method bayes")
        result = command(*arguments, **options)
        return result.across_priors() if across_priors else result

    text = "For bayes: give the result for the priors flat, 1/sqrt and sqrt too."
    return click.option("--across-priors", is_flag=True, help=text)(run_and_compare)
