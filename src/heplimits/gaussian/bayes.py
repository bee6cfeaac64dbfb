"""The posterior of a Gaussian's mean above a boundary."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.onedim.credible import Prior, half_line_posterior, log_prior
from heplimits.onedim.density import Density
from heplimits.onedim.search import find_root

NAMED_PRIORS = {"flat": 0.0, "sqrt": 0.5}
"""Each is this power of the distance from the boundary."""

_DEEP = -10.0  # for a pull below this, the plain formula subtracts two nearly equal numbers


def flat_prior_ends(pull: Floats, method: str, cl: float) -> tuple[Floats, Floats]:
    """The credible interval, in sigmas above the boundary, for a flat array of ``pull``."""
    if method == "bayes-central":
        return _exceeded(pull, (1 + cl) / 2), _exceeded(pull, (1 - cl) / 2)
    limit = _exceeded(pull, 1 - cl)
    if method == "bayes-upper":
        return np.zeros_like(pull), limit
    half = -special.ndtri(((1 - cl) + cl * special.ndtr(-pull)) / 2)
    return np.maximum(pull - half, 0.0), np.where(pull > half, pull + half, limit)


def by_quadrature(value: float, sigma: float, boundary: float, prior: Prior) -> Density:
    """The posterior of the mean's distance from the boundary, for any prior."""
    pull = (value - boundary) / sigma
    best = max(pull, 0.0)
    log_weight = _log_weight(NAMED_PRIORS[prior] if isinstance(prior, str) else prior, boundary)

    def log_posterior(distance: Floats) -> Floats:
        step = distance / sigma - best
        return step * (pull - best - step / 2) + log_weight(distance)

    return half_line_posterior(log_posterior, best * sigma, sigma / max(1.0, -pull), prior)


def _log_weight(prior: float | Callable[[Any], Any], boundary: float) -> Callable[[Floats], Floats]:
    """A user's prior is a function of the mean, and a power law one of the distance."""
    if callable(prior):
        inside = np.nextafter(boundary, np.inf)  # the prior may have a pole on the boundary
        return lambda distance: log_prior(prior, np.maximum(boundary + distance, inside))
    if prior <= -1:
        raise InputError(
            f"a prior with the power {prior:g} gives a posterior that cannot be normalised at the "
            "boundary; use a power above -1"
        )
    return lambda distance: log_prior(prior, distance)


def _exceeded(pull: Floats, probability: float) -> Floats:
    """Solve Phi(pull - mean) / Phi(pull) = ``probability``."""
    log_probability = np.log(probability)
    mean: Floats = pull - special.ndtri_exp(log_probability + special.log_ndtr(pull))
    depth = -pull[pull < _DEEP]

    def margin(mean: Floats) -> Floats:
        mills = special.erfcx((depth + mean) / np.sqrt(2)) / special.erfcx(depth / np.sqrt(2))
        return np.asarray(np.log(mills) - mean * (depth + mean / 2) - log_probability)

    mean[pull < _DEEP] = find_root(margin, 0.0, -2 * log_probability / depth)
    return np.maximum(mean, 0.0)
