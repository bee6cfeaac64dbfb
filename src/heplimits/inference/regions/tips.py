"""Making sure that a traced region ends where the likelihood's does.

A lattice loses a strand once it is far thinner than a cell, and then draws a false tip. A fit that
holds only one of the two parameters follows such a strand at any width.
"""

import math

import numpy as np

from heplimits.arrays import Floats
from heplimits.inference.regions.outlines import Outline, shadow
from heplimits.inference.regions.pieces import open_region, too_thin
from heplimits.inference.regions.surface import Surface

_BEYOND = 0.02
"""How far past a tip to look, as a fraction of the piece's extent."""
_MARGIN = 0.05
"""A fit there must be this many sigmas below the level for the tip to be false."""
_MOST_DOUBLINGS = 30


def check_tips(
    surface: Surface, values: Floats, piece: Outline, region: Outline, level: float
) -> None:
    """Refuse a piece, traced round the minimum ``values``, that goes on past the whole region."""
    if not piece:
        return
    points = np.vstack(piece)
    for axis, end in np.ndindex(2, 2):
        along = points[:, axis] * (2 * end - 1)
        tip, step = points[along.argmax()], (2 * end - 1) * _BEYOND * np.ptp(along)
        stretches, beyond = shadow(region, axis), tip[axis] + step
        if not ((stretches[:, 0] <= beyond) & (beyond <= stretches[:, 1])).any():
            _follow(surface, surface.fit_at(values, tip).values, axis, step, level - _MARGIN)


def _follow(surface: Surface, values: Floats, axis: int, step: float, level: float) -> None:
    """Take ever longer steps from a tip, and raise unless the first one leaves the region."""
    model, index, end = surface.model, surface.indices[axis], int(step > 0)
    for steps in range(_MOST_DOUBLINGS):
        position = values[index] + step * 2**steps
        rise = math.inf
        if surface.bounds[axis, 0] <= position <= surface.bounds[axis, 1]:
            bounds = model.bounds_with(index, position, position)
            found = model.minimise_many(model.data, values, *bounds)
            values, rise = found.values[0], found.deviance.item() - surface.best.deviance
        if not rise < max(level, 0.0) ** 2:
            if steps == 0:
                return
            raise too_thin(surface.names)
    raise open_region(surface.names[axis], end)
