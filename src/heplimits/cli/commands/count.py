"""``heplimits count``: intervals for one count over a known background."""

import contextlib

import click

from heplimits import poisson
from heplimits.cli.output import shows_result
from heplimits.errors import InputError
from heplimits.results.base import Result


def _name_or_power(text: str) -> str | float:
    with contextlib.suppress(ValueError):
        return float(text)
    return text


# Unknown options pass as the argument, so that a count of -1 is refused as a negative count.
@click.command("count", context_settings={"ignore_unknown_options": True})
@shows_result
@click.argument("count", type=float, metavar="N")
@click.option("-b", "--background", default=0.0, help="Expected background events.  [default: 0]")
@click.option("--efficiency", default=1.0, help="Events for each unit of signal.  [default: 1]")
@click.option(
    "--method",
    type=click.Choice(list(poisson.METHODS)),
    metavar="NAME",
    help=f"Show only one of: {', '.join(poisson.METHODS)}.",
)
@click.option("--cl", type=float, help="The level, as a probability.  [default: 0.9]")
@click.option("--delta", type=float, help="Profile methods: the fall in ln L, in place of --cl.")
@click.option(
    "--prior",
    type=_name_or_power,
    metavar="PRIOR",
    help="Bayesian methods: flat, jeffreys, or a power of the signal.  [default: flat]",
)
@click.option("--uniform", type=float, help="Randomized methods: the number added to the count.")
@click.option("--seed", type=int, help="Randomized methods: the seed of that number.  [default: 0]")
def command(
    count: float,
    background: float,
    efficiency: float,
    method: str | None,
    cl: float | None,
    delta: float | None,
    prior: str | float | None,
    uniform: float | None,
    seed: int | None,
) -> Result:
    """Intervals for the signal, from N events over a known background."""
    if method is not None:
        return poisson.interval(
            count,
            background=background,
            efficiency=efficiency,
            method=method,
            cl=cl,
            delta=delta,
            prior=prior,
            uniform=uniform,
            seed=seed,
        )
    if (delta, uniform, seed) == (None, None, None):
        return poisson.compare(
            count, background=background, efficiency=efficiency, cl=cl, prior=prior
        )
    raise InputError("--delta, --uniform and --seed need the --method that they apply to")
