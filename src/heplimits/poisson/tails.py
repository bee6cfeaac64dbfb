"""Poisson probabilities that keep their precision at large means and far into the tails.

A Poisson tail is a gamma integral: P(N >= n | mean) = P(Gamma(n) <= mean).
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike
from scipy import special

from heplimits.arrays import Floats
from heplimits.onedim.elementwise import some, where

Numbers = Floats | float

MOST_EVENTS = 1e9
"""The largest count or mean for which intervals are computed."""

# scipy cuts its series for the lower gamma tail short: beyond 4.5 sigma it is 3% off at a shape
# of 1e7. Expansions for large shapes take over well before that.
_SADDLE_POINT_FROM = 1e5
_SERIES_FROM = 1e4
_SERIES_SIGMAS = 9.0
_VANISHING = 1e-290  # dividing by less could overflow


def at_most(count: Numbers, mean: Numbers) -> Floats:
    """P(N <= count), which is 0 for a count of -1."""
    tail: Floats = where(count < 0, 0.0, _gamma_tail(count + 1, mean, special.gammaincc, -1.0))
    return tail


def at_least(count: Numbers, mean: Numbers) -> Floats:
    """P(N >= count)."""
    tail: Floats = where(count > 0, _gamma_tail(count, mean, special.gammainc, 1.0), 1.0)
    return tail


def log_ratio(count: Numbers, mean: Numbers, reference: Numbers) -> Floats:
    """ln P(count | mean) - ln P(count | reference), without cancellation.

    A reference of zero goes with a count of zero.
    """
    excess, unit = mean - reference, where(reference > _VANISHING, reference, 1.0)
    near, far = special.xlog1py(count, excess / unit), special.xlogy(count, mean / unit)
    ratio: Floats = where(abs(excess) < unit / 2, near, far) - excess
    return ratio


def log_probability(count: ArrayLike, mean: ArrayLike) -> Floats:
    """ln P(count | mean)."""
    counts, means = np.asarray(count, float), np.asarray(mean, float)
    return np.asarray(special.xlogy(counts, means) - means - special.gammaln(counts + 1))


def likely_range(mean: float) -> tuple[int, int]:
    """The first count, and one past the last, outside which less than 1e-18 lies."""
    reach = 9 * math.sqrt(mean)
    return max(math.floor(mean - reach), 0), math.ceil(mean + reach) + 25


def likely_counts(mean: float) -> tuple[Floats, Floats]:
    """The counts in :func:`likely_range`, and their probabilities."""
    counts = np.arange(*likely_range(mean), dtype=float)
    weights = np.exp(log_probability(counts, mean))
    return counts, weights / weights.sum()


def gamma_below(shape: ArrayLike, probability: ArrayLike) -> Floats:
    """The point with ``probability`` of a gamma distribution below it; 0 for a shape of 0."""
    return _gamma_quantile(shape, probability, special.gammaincinv, 1.0)


def gamma_above(shape: ArrayLike, probability: ArrayLike) -> Floats:
    """The point with ``probability`` of a gamma distribution above it; 0 for a shape of 0."""
    return _gamma_quantile(shape, probability, special.gammainccinv, -1.0)


def _gamma_tail(shape: Numbers, mean: Numbers, tail: Callable[..., Floats], sign: float) -> Floats:
    if not some(shape > _SADDLE_POINT_FROM):
        return tail(shape, mean)
    with np.errstate(all="ignore"):
        pull = (mean - shape) / np.sqrt(shape)
        far = (shape > _SADDLE_POINT_FROM) & (abs(pull) > 4) & (mean > 0)
        # Barndorff-Nielsen's r*, whose relative error falls as shape^(-3/2).
        root = np.sign(pull) * np.sqrt(-2 * log_ratio(shape, mean, shape))
        sigmas = root + np.log(pull / root) / root
    return np.where(far, special.ndtr(sign * sigmas), tail(shape, np.where(far, 0.0, mean)))


def _gamma_quantile(
    shape: ArrayLike, probability: ArrayLike, inverse: Callable[..., Floats], sign: float
) -> Floats:
    shapes, tail = np.asarray(shape, float), np.asarray(probability, float)
    sigmas = sign * special.ndtri(tail)
    large = (shapes >= _SERIES_FROM) & (abs(sigmas) < _SERIES_SIGMAS)
    quantile = np.zeros(large.shape)
    if large.any():
        with np.errstate(all="ignore"):
            quantile = np.where(large, _cornish_fisher(shapes, sigmas), 0.0)
    rest = ~large & (shapes > 0)
    quantile[rest] = inverse(*(np.broadcast_to(item, rest.shape)[rest] for item in (shapes, tail)))
    return quantile


def _cornish_fisher(shape: Floats, z: Floats) -> Floats:
    """The gamma quantile at ``z`` sigmas, as a series in the inverse root of the shape."""
    terms = [
        z,
        (z**2 - 1) / 3,
        (z**3 - 7 * z) / 36,
        -(3 * z**4 + 7 * z**2 - 16) / 810,
        (9 * z**5 + 256 * z**3 - 433 * z) / 38880,
        (12 * z**6 - 243 * z**4 - 923 * z**2 + 1472) / 204120,
    ]
    root = np.sqrt(shape)
    return np.asarray(shape + root * polyval(1 / root, np.array(terms), tensor=False))
