"""Histograms that follow the UHI plottable protocol: hist, boost-histogram, uproot and ROOT."""

from typing import Any

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.histograms.contents import Contents
from heplimits.histograms.record import check_bin_count


def is_plottable(source: object) -> bool:
    """Whether ``source`` has what is read of the protocol."""
    return all(hasattr(source, name) for name in ("axes", "kind", "values", "variances"))


def read_plottable(source: Any, *, with_flow: bool) -> Contents:
    """The bins of ``source``. The protocol has no flow bins, but most libraries add them."""
    if len(source.axes) != 1:
        raise InputError(f"the histogram has {len(source.axes)} axes; project it onto one")
    if source.kind != "COUNT":
        raise InputError("the histogram is a profile, whose bins hold means and not counts")
    axis = source.axes[0]
    check_bin_count(len(axis))
    edges, categories = _edges_and_categories(axis)
    counts, variances = source.values(), source.variances()
    if with_flow:
        try:
            counts, variances = source.values(flow=True), source.variances(flow=True)
        except TypeError:
            raise InputError("this kind of histogram does not give its flow bins") from None
        extra = len(counts) - len(axis)
        below = int(getattr(axis.traits, "underflow", extra == 2))
        edges = np.concatenate(([-np.inf] * below, edges, [np.inf] * (extra - below)))
    lost_weights = variances is None and hasattr(source, "storage_type")
    return Contents(counts, edges, variances, _label(axis), categories, lost_weights)


def _edges_and_categories(axis: Any) -> tuple[Floats, tuple[str, ...]]:
    if axis.traits.discrete:
        names = list(axis)
        is_whole = all(type(name) is int for name in names)
        if names and is_whole and names == list(range(names[0], names[0] + len(names))):
            return names[0] - 0.5 + np.arange(len(names) + 1.0), ()
        return np.arange(len(names) + 1.0), tuple(map(str, names))
    # Most axes give their edges at once, far faster than the protocol's pairs.
    edges = getattr(axis, "edges", None)
    edges = np.asarray(edges() if callable(edges) else edges)
    if edges.ndim != 1:
        pairs = np.array(list(axis), dtype=float).reshape(-1, 2)
        if not np.allclose(pairs[1:, 0], pairs[:-1, 1], rtol=1e-12, atol=0):
            raise InputError("each bin must start where the one before it ends")
        edges = np.append(pairs[:, 0], pairs[-1:, 1])
    return edges, ()


def _label(axis: Any) -> str:
    label = axis.member("fTitle") if hasattr(axis, "member") else getattr(axis, "label", "")
    return str(label or "")
