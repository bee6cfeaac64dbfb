"""Credible limits and intervals on any model."""

import math

from heplimits.errors import InputError
from heplimits.inference.bayes.marginal import marginalise
from heplimits.inference.bayes.priors import PriorChoice, Range, choose_prior
from heplimits.inference.bayes.results import CredibleInterval, CredibleLimit
from heplimits.inference.bayes.settings import Goal, Run, goal_and_run
from heplimits.inference.calculators.settings import Settings
from heplimits.models.base import Model


def credible_limit(
    model: Model,
    cl: float,
    settings: Settings,
    prior: PriorChoice | None,
    prior_range: Range | None,
) -> CredibleLimit:
    """The ``cl`` quantile of ``p(mu) ~ prior(mu) * integral of L(mu, theta) d theta``.

    The likelihood includes the constraint terms, and the prior is flat in ``theta`` within its
    bounds (Particle Data Group, Review of Particle Physics, "Statistics": Bayesian intervals).
    """
    goal, run = goal_and_run("bayes-upper", cl, settings)
    model.check_testable()
    chosen = choose_prior(model, model.poi_index, prior, prior_range)
    return CredibleLimit.of(marginalise(model, model.poi_index, chosen, goal, run))


def credible_interval(
    model: Model,
    method: str,
    parameter: str | None,
    cl: float,
    settings: Settings,
    prior: PriorChoice | None,
    prior_range: Range | None,
) -> CredibleInterval:
    """A region of one parameter, by default the POI, that holds the posterior probability ``cl``.

    ``"bayes"`` is the shortest such region, which may have several pieces; ``"bayes-central"``
    leaves equal tails; ``"bayes-upper"`` starts where the prior does. The prior is that of
    ``parameter``, and the precision is relative to the region's length.
    """
    goal, run = goal_and_run(method, cl, settings)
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
