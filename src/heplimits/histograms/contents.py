"""What a reader finds, flow bins included, and the checks that make a histogram of it."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Floats, as_floats
from heplimits.errors import InputError
from heplimits.histograms.record import Histogram, check_bin_count

_LARGEST = 1e100  # Squares of numbers below this do not overflow,
_NARROWEST = 1e-100  # nor do their ratios to this.

Role = Literal["data", "sample", "shape"]
"""Bare counts are Poisson counts as data, and exact as a sample. A shape needs no variances."""


class Contents(NamedTuple):
    """Unchecked bins. One with an infinite edge is a flow bin."""

    counts: ArrayLike
    edges: ArrayLike
    variances: ArrayLike | None = None
    label: str = ""
    categories: tuple[str, ...] = ()
    lost_weights: bool = False
    """The source was filled with weights, and kept no sum of their squares."""


def checked(contents: Contents, *, fold: bool, role: Role) -> Histogram:
    """The histogram of ``contents``, its flow bins dropped or folded into their neighbours."""
    counts = _column(contents.counts, "the counts")
    edges = _edges(contents.edges, len(counts))
    variances = _variances(contents, counts, role)
    first, stop = int(edges[0] == -np.inf), len(counts) - int(edges[-1] == np.inf)
    check_bin_count(stop - first)
    if first >= stop:
        raise InputError("there is no bin with two finite edges")
    counts, variances = (_inner(column, first, stop, fold) for column in (counts, variances))
    return Histogram(
        edges=edges[first : stop + 1],
        counts=counts,
        variances=variances,
        masked=np.zeros(len(counts), dtype=bool),
        label=contents.label,
        categories=contents.categories,
    )


def _column(values: ArrayLike, what: str) -> Floats:
    if np.ma.is_masked(values):
        raise InputError(f"{what} are a masked array; give all bins, and windows with mask=")
    column = as_floats(values, what)
    if column.ndim != 1 or not column.size:
        raise InputError(f"{what}: expected one number for each bin, found shape {column.shape}")
    if np.abs(column).max() > _LARGEST:
        raise InputError(f"{what}: expected numbers below {_LARGEST:g}")
    return column


def _edges(values: ArrayLike, bins: int) -> Floats:
    try:
        edges = np.array(values, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the edges: expected numbers ({error})") from None
    if edges.shape != (bins + 1,):
        hint = "; the order is (counts, edges)" if edges.shape == (bins - 1,) else ""
        raise InputError(f"{bins} counts need {bins + 1} edges, found shape {edges.shape}{hint}")
    if (np.abs(edges[np.isfinite(edges)]) > _LARGEST).any():
        raise InputError(f"the edges: expected numbers below {_LARGEST:g}")
    with np.errstate(invalid="ignore"):
        rising = np.diff(edges) > _NARROWEST
    if not rising.all():
        index = rising.argmin()
        low, high = edges[index : index + 2]
        raise InputError(f"the edges must increase, but bin {index} is from {low:g} to {high:g}")
    return edges


def _variances(contents: Contents, counts: Floats, role: Role) -> Floats:
    if contents.variances is not None:
        variances = _column(contents.variances, "the variances")
        if len(variances) != len(counts):
            raise InputError(f"there are {len(counts)} counts, but {len(variances)} variances")
        if variances.min() < 0:
            raise InputError(f"the variance of bin {variances.argmin()} is {variances.min():g}")
        return variances
    if contents.lost_weights and role != "shape":
        raise InputError(
            "the histogram was weighted or scaled, but keeps no variances; fill one with "
            "Weight storage, or give (counts, edges) to do without them"
        )
    if role != "data":
        return np.zeros(len(counts))
    if counts.min() < 0:
        raise InputError(
            f"the count of bin {counts.argmin()} is {counts.min():g}; only a weighted "
            "histogram can be negative, and it needs its variances"
        )
    return counts


def _inner(column: Floats, first: int, stop: int, fold: bool) -> Floats:
    inner = column[first:stop].copy()
    if fold:
        inner[0] += column[:first].sum()
        inner[-1] += column[stop:].sum()
    return inner
