"""Where to look for a function whose place and scale are unknown."""

from collections.abc import Iterable

import numpy as np

from heplimits.arrays import Floats
from heplimits.distribution.family import Range
from heplimits.onedim.density import LogDensity

_DECADES = 45  # each way from 1, which takes in cross-sections in square centimetres
_STEPS_PER_DECADE = (4, 64, 1024)


def offsets(steps_per_decade: int) -> Floats:
    """Ascending offsets of both signs and of every size."""
    sizes = np.logspace(-_DECADES, _DECADES, 2 * _DECADES * steps_per_decade + 1)
    return np.concatenate([-sizes[::-1], [0.0], sizes])


def ladder(anchors: Iterable[float], ends: Range, steps_per_decade: int) -> Floats:
    """Ascending points strictly between ``ends``, spreading from them, zero and the anchors."""
    centres = np.unique([point for point in (0.0, *anchors, *ends) if np.isfinite(point)])
    points = np.unique(centres[:, None] + offsets(steps_per_decade))
    return points[(ends[0] < points) & (points < ends[1])]


def ladder_that_sees(function: LogDensity, anchors: Iterable[float], ends: Range) -> Floats:
    """A :func:`ladder` with a point where the logarithm ``function`` is finite, if any is found."""
    anchors = list(anchors)
    for steps in _STEPS_PER_DECADE:
        points = ladder(anchors, ends, steps)
        logs = function(points)
        if (logs > -np.inf).any():
            # A parameter that enters squared has a second peak, as narrow, in the mirror.
            seen = points[np.argmax(logs)]
            anchors += [seen, -seen]
            break
    return ladder(anchors, ends, _STEPS_PER_DECADE[0])


def innermost(ends: Range) -> Floats:
    """The first and last point of a :func:`ladder`. A density may be undefined on the very end."""
    return ladder([], ends, 1)[[0, -1]]


def out_to_bounds(pieces: Floats, grid: Floats, bounds: Range) -> Floats:
    """``pieces``, with those that reach an end of ``grid`` carried on to the bound."""
    return np.select([pieces == grid[0], pieces == grid[-1]], bounds, pieces)
