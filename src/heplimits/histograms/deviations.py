"""Error bars and pulls of a histogram's bins, weighted or not."""

import numpy as np
from scipy import special

from heplimits.arrays import Floats
from heplimits.histograms.record import Histogram
from heplimits.levels import ONE_SIGMA
from heplimits.onedim.levels import sigmas, usable_level
from heplimits.poisson.bars import bar_rule
from heplimits.poisson.tails import at_least, at_most, log_ratio

_FARTHEST_TAIL = 1e-250


def bar_ends(
    histogram: Histogram, *, method: str = "garwood", cl: float = ONE_SIGMA
) -> tuple[Floats, Floats]:
    """The ends of each bin's error bar, by a method of `hl.poisson.error_bars`.

    A bin's bar is ``s`` times that of its effective count ``sum w / s``, where ``s`` is from
    `Histogram.scales`. A bin that is no scaled Poisson count gets ``sum w +- sqrt(sum w^2)``.
    """
    counts, scales, is_poisson = histogram.counts, histogram.scales, histogram.is_poisson
    cl = usable_level(cl)
    lower, upper = bar_rule(method)(np.where(is_poisson, counts / scales, 0.0), cl)
    half = sigmas(cl) * np.sqrt(histogram.variances)
    return (
        np.where(is_poisson, lower * scales, counts - half),
        np.where(is_poisson, upper * scales, counts + half),
    )


def pulls(histogram: Histogram, expected: Floats) -> Floats:
    """How far each bin is from ``expected``, in sigmas. Infinite where the count is impossible.

    For a count n, ``z = Phi^-1(P(N < n) + P(N = n) / 2)``: the mid-p value of Lancaster,
    J. Am. Stat. Assoc. 56 (1961) 223. Unlike ``(n - nu) / sqrt(nu)``, it does not make a
    3 sigma excess of one event where 0.1 is expected.
    """
    counts, scales, is_poisson = histogram.counts, histogram.scales, histogram.is_poisson
    means = np.maximum(expected, 0.0) / scales
    counted = _mid_p_sigmas(np.where(is_poisson, counts / scales, 0.0), means)
    with np.errstate(divide="ignore", invalid="ignore"):
        measured = np.where(counts == expected, 0, (counts - expected) / histogram.variances**0.5)
    return np.where(is_poisson, counted, measured)


def _mid_p_sigmas(counts: Floats, means: Floats) -> Floats:
    usable = np.where(means > 0, means, 1.0)
    below = (at_most(counts - 1, usable) + at_most(counts, usable)) / 2
    above = (at_least(counts, usable) + at_least(counts + 1, usable)) / 2
    tail = np.where(counts > usable, above, below)
    # Where the tail underflows, the root of the deviance is as good.
    root = np.sqrt(np.maximum(-2 * log_ratio(counts, usable, counts), 0.0))
    size = np.where(tail > _FARTHEST_TAIL, -special.ndtri(tail), root)
    return np.where(means > 0, np.where(counts > usable, size, -size), np.where(counts, np.inf, 0))
