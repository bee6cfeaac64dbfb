"""Cutting a histogram to a range, and masking windows in it."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.histograms.record import EDGE_TOLERANCE, Histogram


def as_windows(windows: ArrayLike, what: str) -> Floats:
    """One pair ``(low, high)`` or several, as rows. An end may be infinite."""
    try:
        pairs = np.array(windows, dtype=float, ndmin=2)
    except (TypeError, ValueError, OverflowError):
        pairs = np.empty((1, 1))
    if not pairs.size:
        return np.empty((0, 2))
    if pairs.shape[1:] != (2,) or not (pairs[:, 0] < pairs[:, 1]).all():
        raise InputError(f"{what} needs a lower and then a higher number, not {windows!r:.200}")
    return pairs


def selected(histogram: Histogram, window: ArrayLike | None, masks: ArrayLike | None) -> Histogram:
    """The part of ``histogram`` in the range ``window``, less ``masks``."""
    # Masks come first, so that one outside the range is not mistaken for a slip.
    if masks is not None:
        histogram = _without(histogram, masks)
    if window is not None:
        histogram = _within(histogram, window)
    if histogram.masked.all():
        raise InputError("the mask leaves no bin")
    return histogram


def _within(histogram: Histogram, window: ArrayLike) -> Histogram:
    """The bins that lie wholly inside ``window``."""
    pairs = as_windows(window, "range")
    if len(pairs) != 1:
        raise InputError("range is one pair (low, high); leave out parts of it with mask=")
    (low, high), (starts, ends) = pairs[0], _cores(histogram)
    kept = np.flatnonzero((starts >= low) & (ends <= high))
    if not len(kept):
        raise InputError(f"the range {low:g} to {high:g} holds no whole bin: {_span(histogram)}")
    bins = slice(kept[0], kept[-1] + 1)
    return replace(
        histogram,
        edges=histogram.edges[bins.start : bins.stop + 1],
        counts=histogram.counts[bins],
        variances=histogram.variances[bins],
        masked=histogram.masked[bins],
        categories=histogram.categories[bins],
    )


def _without(histogram: Histogram, windows: ArrayLike) -> Histogram:
    """The histogram with every bin masked and erased that overlaps one of ``windows``."""
    masked, (starts, ends) = histogram.masked.copy(), _cores(histogram)
    for low, high in as_windows(windows, "mask"):
        overlaps = (ends > low) & (starts < high)
        if not overlaps.any():
            raise InputError(f"the mask {low:g} to {high:g} covers no bin: {_span(histogram)}")
        masked |= overlaps
    counts, variances = (np.where(masked, 0.0, x) for x in (histogram.counts, histogram.variances))
    return replace(histogram, counts=counts, variances=variances, masked=masked)


def _cores(histogram: Histogram) -> tuple[Floats, Floats]:
    """Each bin less a sliver at both ends, so that a rounded edge does not cost a bin."""
    sliver = EDGE_TOLERANCE * histogram.widths
    return histogram.edges[:-1] + sliver, histogram.edges[1:] - sliver


def _span(histogram: Histogram) -> str:
    return f"the histogram runs from {histogram.edges[0]:g} to {histogram.edges[-1]:g}"
