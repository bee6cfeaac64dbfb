"""Closed curves in a plane: finding them on a grid, and what they enclose."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Flags, Floats

Outline = tuple[Floats, ...]
"""Closed curves, each with one point to a row. They run anticlockwise, or clockwise round holes."""


def outline_below(x: Floats, y: Floats, heights: Floats, level: float) -> Outline:
    """The boundary of ``heights <= level``, closed along the grid's edge where it meets that.

    ``heights[i, k]`` belongs to ``x[i]`` and ``y[k]``, or to ``x[i, k]`` and ``y[i, k]``.
    """
    from contourpy import FillType, contour_generator

    generator = contour_generator(x.T, y.T, heights.T, fill_type=FillType.OuterOffset)
    filled: Any = generator.filled(min(heights.min(), level) - 1, level)
    pieces = zip(*filled, strict=True)
    return tuple(curve for piece, at in pieces for curve in np.split(piece, at[1:-1]))


def signed_area(curve: Floats) -> float:
    """The area that a closed curve encloses: negative if it runs clockwise."""
    x, y = (curve - curve[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def encloses(outline: Outline, x: ArrayLike, y: ArrayLike) -> Flags:
    """Whether each point is inside, by counting the sides to its right, or on the outline."""
    x, y = np.broadcast_arrays(x, y)
    inside, touching = np.zeros(x.shape, dtype=bool), np.zeros(x.shape, dtype=bool)
    for curve in outline:
        for (x0, y0), (x1, y1) in zip(curve[:-1].tolist(), curve[1:].tolist(), strict=True):
            turn = (x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)
            inside ^= ((y0 > y) != (y1 > y)) & ((turn > 0) == (y1 > y0))
            if x0 == x1 or y0 == y1:  # Along a parameter's bound, points lie exactly on a side.
                touching |= (turn == 0) & ((x - x0) * (x - x1) + (y - y0) * (y - y1) <= 0)
    return inside | touching


def shadow(outline: Outline, axis: int) -> Floats:
    """The stretches of one axis that lie under the outline, as ascending rows of (start, end)."""
    stretches: list[list[float]] = []
    for start, end in sorted((curve[:, axis].min(), curve[:, axis].max()) for curve in outline):
        if stretches and start <= stretches[-1][1]:
            stretches[-1][1] = max(stretches[-1][1], end)
        else:
            stretches.append([start, end])
    return np.reshape(stretches, (-1, 2))
