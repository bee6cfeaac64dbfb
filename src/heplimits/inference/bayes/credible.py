"""Credible limits and intervals on any model."""

import math

from heplimits.errors import InputError, check_choice
from heplimits.inference.bayes.marginal import marginalise
from heplimits.inference.bayes.priors import PriorChoice, Range, choose_prior
from heplimits.inference.bayes.results import CredibleInterval, CredibleLimit
from heplimits.inference.bayes.settings import Goal, Run
from heplimits.jobs.settings import DEFAULT_SEED
from heplimits.levels import ONE_SIGMA
from heplimits.models.base import Model
from heplimits.onedim.credible import CREDIBLE_METHODS


def credible_limit(
    model: Model,
    *,
    cl: float = 0.95,
    prior: PriorChoice | None = None,
    prior_range: Range | None = None,
    precision: float | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    progress: bool | None = None,
) -> CredibleLimit:
    """The ``cl`` quantile of ``p(mu) ~ prior(mu) * integral of L(mu, theta) d theta``.

    The likelihood includes the constraint terms, and the prior is flat in ``theta`` within its
    bounds (Particle Data Group, Review of Particle Physics, "Statistics": Bayesian intervals).

    Args:
        model: Any model with a POI.
        cl: The posterior probability below the limit.
        prior: ``"flat"`` (the default), ``"1/sqrt"``, ``"sqrt"``, ``"log-uniform"``, any other
            power of the POI, a scipy distribution, or a function that gives a density.
        prior_range: Where the prior is not 0; by default from 0 to infinity.
        precision: The relative Monte Carlo error to reach; by default 0.01.
        seed: For the random numbers, if any are needed.
        workers: The number of threads, which does not change the result.
        progress: Whether to show a progress bar; by default only on a terminal.
    """
    goal, run = Goal.checked("bayes-upper", cl, precision), Run.checked(seed, workers, progress)
    model.check_testable()
    chosen = choose_prior(model, model.poi_index, prior, prior_range)
    return CredibleLimit.of(marginalise(model, model.poi_index, chosen, goal, run))


def credible_interval(
    model: Model,
    *,
    method: str = "bayes",
    parameter: str | None = None,
    cl: float = ONE_SIGMA,
    prior: PriorChoice | None = None,
    prior_range: Range | None = None,
    precision: float | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    progress: bool | None = None,
) -> CredibleInterval:
    """A region of one parameter, by default the POI, that holds the posterior probability ``cl``.

    ``"bayes"`` is the shortest such region, which may have several pieces; ``"bayes-central"``
    leaves equal tails; ``"bayes-upper"`` starts where the prior does. The prior is that of
    ``parameter``, and ``precision`` is relative to the region's length. The other options are
    those of `credible_limit`.
    """
    check_choice("method", method, CREDIBLE_METHODS)
    goal, run = Goal.checked(method, cl, precision), Run.checked(seed, workers, progress)
    index = model.poi_index if parameter is None else free_index(model, parameter)
    chosen = choose_prior(model, index, prior, prior_range)
    model = with_poi_confined(model, [index], goal, run)
    return CredibleInterval.of(marginalise(model, index, chosen, goal, run))


def free_index(model: Model, parameter: str) -> int:
    """The position of a parameter, which must be free."""
    index = model.parameters.index(parameter)
    lower, upper = model.parameters.bounds
    if lower[index] == upper[index]:
        raise InputError(f"{parameter!r} is fixed, so it has no posterior")
    return index


def with_poi_confined(model: Model, kept: list[int], goal: Goal, run: Run) -> Model:
    """If the POI is to be integrated out, give it the range of its default prior as bounds.

    Its own posterior is found first, so that an improper one is refused here as anywhere.
    """
    if not model.has_poi:
        return model
    index = model.parameters.index(str(model.poi))
    if index in kept or model.parameters.fixed[index]:
        return model
    prior = choose_prior(model, index, None, None)
    if prior.high == math.inf:
        prior = marginalise(model, index, prior, goal._replace(method="bayes-upper"), run).cut.prior
    return model.with_parameters(bounds={str(model.poi): (prior.low, prior.high)})
