"""The contours around one minimum, with no range to supply."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Flags, Floats
from heplimits.errors import ComputationError
from heplimits.inference.regions.chart import Chart
from heplimits.inference.regions.lattice import refinements
from heplimits.inference.regions.outlines import Outline, outline_below

Heights = Callable[[Floats], Floats]
"""For rows (x, y), how many sigmas each is from being the best fit. Infinite where forbidden."""

_MOST_WIDENINGS = 30
_MOST_NARROWINGS = 20
_WALL = 3.0
"""Forbidden ground counts as this far above the highest level."""


class Piece(NamedTuple):
    """The outline of each level, and a chart that holds them whole."""

    outlines: list[Outline]
    chart: Chart


def trace_piece(heights: Heights, chart: Chart, levels: Floats, names: Sequence[str]) -> Piece:
    """The contours around the chart's origin. The chart grows or shrinks until it suits them."""
    exists = heights(chart.origin[None]).item() < levels[-1]
    for _ in range(_MOST_NARROWINGS):
        chart, lattice = _enclose(heights, chart, levels, names)
        outlines = [_outline(chart, lattice, level) for level in levels]
        narrower = chart.narrowed(np.vstack([chart.origin, *outlines[-1]])) if exists else None
        if narrower is None:
            return Piece(outlines, chart)
        chart = narrower
    raise too_thin(names)


def too_thin(names: Sequence[str]) -> ComputationError:
    """The error for a region that no lattice resolves."""
    return ComputationError(
        f"the region of {names[0]!r} and {names[1]!r} is too thin to trace, and may not close. "
        "Narrow their bounds, or choose parameters in which it is rounder, such as logarithms"
    )


def open_region(name: str, end: int) -> ComputationError:
    """The error for a region that has no lower (0) or no upper (1) ``end``."""
    return ComputationError(
        f"the region does not close towards {('low', 'high')[end]} {name!r}: the data do not "
        "limit it at this level. Give the parameter bounds, or choose a lower level"
    )


def merged(known: Outline, new: Outline) -> Outline:
    """Both outlines as one. Two charts may hold the same curve, which is then kept once."""
    return (*known, *(curve for curve in new if not any(_alike(curve, old) for old in known)))


def _enclose(
    heights: Heights, chart: Chart, levels: Floats, names: Sequence[str]
) -> tuple[Chart, Floats]:
    for _ in range(_MOST_WIDENINGS):
        lattice, cut = _sample(heights, chart, levels)
        if not cut.any():
            return chart, lattice
        chart = chart.widened(cut)
    axis, end = np.argwhere(cut)[0].tolist()
    raise open_region(names[axis], end)


def _sample(heights: Heights, chart: Chart, levels: Floats) -> tuple[Floats, Flags]:
    """The finest lattice, or the first to show that some sides of the chart cut the region."""

    def finite_heights(u: Floats, v: Floats) -> Floats:
        return np.nan_to_num(heights(chart.points(u, v)), posinf=levels[-1] + _WALL)

    for lattice in refinements(finite_heights, levels, chart.origin_coordinates):
        cut = chart.cut_sides(lattice <= levels[-1])
        if cut.any():
            break
    return lattice, cut


def _outline(chart: Chart, lattice: Floats, level: float) -> Outline:
    along = np.linspace(0, 1, len(lattice))
    # Rounding puts the points along an edge exactly on it.
    return tuple(
        chart.points(*curve.round(12).T) for curve in outline_below(along, along, lattice, level)
    )


def _alike(first: Floats, second: Floats) -> bool:
    boxes = np.array([(curve.min(axis=0), curve.max(axis=0)) for curve in (first, second)])
    shift = np.abs(boxes[0] - boxes[1]) / np.ptp(boxes, axis=(0, 1))
    return bool((shift < 0.1).all())
