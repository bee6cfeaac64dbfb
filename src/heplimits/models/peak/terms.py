"""The term that each bin of a histogram adds to the likelihood."""

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Flags, Floats, as_floats
from heplimits.errors import InputError
from heplimits.fitting.structure import COUNT, GAUSSIAN
from heplimits.histograms.record import Histogram
from heplimits.models.peak.engines import Rows

_POOLED_EVENTS = 25.0


def poisson_rows(histogram: Histogram) -> Rows:
    """Poisson terms, scaled if events have weights (Bohm and Zech, NIM A 748 (2014) 1).

    A bin's own scale would rise and fall with its sum, and bias the fit downwards by about one
    event a bin. So a bin with few events takes its scale from a pool of its neighbours. Near a
    negative sum, where weights cancel and nothing is Poisson, the terms are Gaussian.
    """
    edges, counts, variances = histogram.edges, histogram.counts, histogram.variances
    if not histogram.is_weighted:
        return Rows(edges, np.full(len(counts), COUNT), np.where(histogram.masked, 0.0, 1.0))
    for index in np.flatnonzero((variances == 0) & (counts != 0)).tolist():
        raise InputError(f"{histogram.place(index)} holds {counts[index]:g}, but has no variance")
    sums, squares, negatives = _pooled(histogram)
    is_gaussian: Flags = (negatives > 0) & (variances > 0)
    weight = np.where(is_gaussian, 1.0, sums) / np.where(is_gaussian, variances, squares)
    term = np.where(is_gaussian, GAUSSIAN, COUNT)
    return Rows(edges, term, weight * ~histogram.masked, weighted=True)


def least_squares_rows(histogram: Histogram, errors: ArrayLike | None) -> Rows:
    """Gaussian terms, whose standard deviations are ``errors`` or the histogram's own."""
    variances, used = histogram.variances, ~histogram.masked
    if errors is not None:
        sigmas = as_floats(errors, "errors, one for each bin in the fit range", like=variances)
        variances = sigmas * np.abs(sigmas)
    for index in np.flatnonzero(used & (variances <= 0)).tolist():
        raise InputError(
            f"least squares needs an error above 0, but {histogram.place(index)} has none; give "
            "errors=, or fit counts with the Poisson likelihood"
        )
    weight = used / np.where(used, variances, 1.0)
    return Rows(histogram.edges, np.full(len(histogram), GAUSSIAN), weight, guarded=False)


def _pooled(histogram: Histogram) -> Floats:
    """Around each bin: the sum of |counts|, that of the variances, and the negative bins."""
    counts, variances, size = histogram.counts, histogram.variances, len(histogram)
    pooled = np.array([np.maximum(np.abs(counts), np.sqrt(variances)), variances, counts < 0])
    # Sums over `length` bins from each. Running totals would lose a falling spectrum's tail.
    blocks, length = np.pad(pooled, ((0, 0), (2 * size, size))), 1
    while length < size:
        is_short = (pooled[0] ** 2 < _POOLED_EVENTS * pooled[1]) | (pooled[1] == 0)
        centres = 2 * size + np.flatnonzero(is_short)
        if not len(centres):
            break
        pooled[:, is_short] += blocks[:, centres + length] + blocks[:, centres + 1 - 2 * length]
        blocks[:, :-length] += blocks[:, length:]
        length *= 2
    return pooled
