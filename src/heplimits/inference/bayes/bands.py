"""Expected limits: the limits of five data sets that stand for fluctuations of the background."""

import math
from dataclasses import replace

import numpy as np

from heplimits.arrays import Flags, Floats
from heplimits.fitting.structure import GAUSSIAN
from heplimits.inference.bayes.marginal import Marginal, marginalise
from heplimits.inference.bayes.table import ImproperPosteriorError
from heplimits.inference.profile import Profile
from heplimits.levels import BAND_SIGMAS
from heplimits.models.base import Model
from heplimits.models.binned import BinnedModel

_TILTS = np.append(0.0, np.geomspace(0.02, 50, 150))
"""In standard deviations, were the data Gaussian."""
_LARGEST_EXPONENT = 50.0
_RESOLVED = 1e-9


def expected_limits(observed: Marginal) -> tuple[float, ...]:
    """From -2 to +2 sigma. A limit is infinite if the posterior of its data set is improper."""
    model, index = observed.model, observed.index
    profile = Profile.observed(model, index, 0.0, model.parameters.upper.item(index)).asimov(0.0)
    median = _limit(observed, profile.data)
    tested = median if 0 < median < math.inf else observed.scale
    if not _RESOLVED < profile.rise(tested)[0] < math.inf:
        return (median,) * len(BAND_SIGMAS)
    data = fluctuations(model, profile.best.values, profile.at(tested).values)
    others = [row for row, sigmas in zip(data, BAND_SIGMAS, strict=True) if sigmas]
    with observed.run.job("Expected limits") as job:
        limits = list(job.map(_limit, observed, others, slow=observed.sampled is not None))
    return tuple(sorted([*limits, median]))  # Noise can swap limits that are all but equal.


def fluctuations(model: Model, null: Floats, signal: Floats) -> list[Floats]:
    """The most likely data, under the ``null`` values, for each band of the likelihood ratio.

    They lie in the exponential family through the two Asimov data sets, ``n0 (n1 / n0)^t`` for
    counts and ``a0 + t (a1 - a0)`` for Gaussian data, where the deviance from the null is N^2.
    """
    start, end = model.expected_data(null), model.expected_data(signal)
    is_gaussian = _is_gaussian(model, len(start))
    moves = ~is_gaussian & (start > 0) & (end > 0)
    log_ratios = np.log(np.divide(end, start, out=np.ones(len(start)), where=moves))

    def tilted(tilts: Floats) -> Floats:
        factors = np.exp(np.minimum(np.outer(tilts, log_ratios), _LARGEST_EXPONENT))
        return np.where(is_gaussian, start + np.outer(tilts, end - start), start * factors)

    def statistic(tilts: Floats) -> Floats:
        data = tilted(tilts)
        return model.evaluate(data, null).deviance - model.evaluate(data, signal).deviance

    # The deviance from the null is the integral of t d(statistic), which needs no saturated model.
    variance = np.diff(statistic(np.array([-0.01, 0.01]))).item() / 0.04
    if not 0 < variance < math.inf:
        return [start] * len(BAND_SIGMAS)
    tilts = np.concatenate([-_TILTS[:0:-1], _TILTS]) / math.sqrt(variance)
    with np.errstate(invalid="ignore"):
        steps = np.nan_to_num(abs(np.diff(statistic(tilts)) * (tilts[1:] + tilts[:-1])) / 2)
    below, above = np.split(np.minimum(steps, 1e6), 2)
    roots = np.concatenate([-np.sqrt(below[::-1].cumsum())[::-1], [0.0], np.sqrt(above.cumsum())])
    return list(tilted(np.interp(BAND_SIGMAS, roots, tilts)))


def _is_gaussian(model: Model, size: int) -> Flags:
    flags = np.zeros(size, bool)
    flags[size - len(model.constraints) :] = ~model.constraints.is_poisson
    if isinstance(model, BinnedModel):
        flags[: model.bins] = model.likelihood.structure.term == GAUSSIAN
    return flags


def _limit(like: Marginal, data: Floats) -> float:
    model = replace(like.model, data=data)
    try:
        return float(marginalise(model, like.index, like.prior, like.goal, like.run).ends[-1])
    except ImproperPosteriorError:
        return math.inf
