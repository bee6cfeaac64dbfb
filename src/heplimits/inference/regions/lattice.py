"""Sampling a function on the unit square, finely only where its contours need it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heplimits.arrays import Flags, Floats, Indices

Function = Callable[[Floats, Floats], Floats]
"""Heights, whose squares are about quadratic near a minimum, at coordinates between 0 and 1."""

_FIRST_NODES, _TRUSTED_NODES, _MOST_NODES = 9, 33, 1025
_SURPRISE = 6e-3
"""Where interpolation was off by fewer sigmas, the halved cells are four times better still."""
_NEIGHBOURS = np.indices((3, 3)).reshape(2, 9, 1) - 1


def refinements(function: Function, levels: Floats, seed: Floats) -> Iterator[Floats]:
    """The heights on ever finer square lattices, until the contours at ``levels`` have settled.

    A new node is evaluated if a contour may pass by it, and interpolation has lately failed
    nearby. All others are interpolated. ``seed`` is the place of a minimum: the contours round it
    are found however small they are, and are followed from there.
    """
    known = unsettled = np.ones((_FIRST_NODES, _FIRST_NODES), dtype=bool)
    heights = function(*_nodes(known) / (_FIRST_NODES - 1)).reshape(known.shape)
    lowest = np.searchsorted(levels, function(seed[:1], seed[1:]).item())
    while unsettled.any() and len(heights) < _MOST_NODES:
        yield _with_valleys(function, heights, levels, _border(known))
        heights, known = _halved(heights), _spread_out(known)
        doubtful = _halved(unsettled.astype(np.float32)) > 0
        patch = _around(np.rint(seed[:, None] * (len(heights) - 1)).astype(np.intp), len(heights))
        heights[patch] = function(*np.reshape(patch, (2, 9)) / (len(heights) - 1))[:, None]
        known[patch] = True
        doubtful[_around(np.reshape(patch, (2, 9)), len(heights))] = True
        unsettled = _resolve(function, heights, known, doubtful, levels)
        unsettled[patch] |= np.searchsorted(levels, heights[patch].min()) > lowest
        unsettled |= len(heights) < _TRUSTED_NODES
    yield _with_valleys(function, heights, levels, known & unsettled)


def _resolve(
    function: Function, heights: Floats, known: Flags, doubtful: Flags, levels: Floats
) -> Flags:
    """Evaluate doubtful nodes near contours, in place. Return where interpolation was poor."""
    size, unsettled = len(heights), np.zeros_like(known)
    while True:
        nodes = _nodes((doubtful | unsettled) & ~known)
        nodes = nodes[:, _near_contour(heights[_around(nodes, size)], levels)]
        if not nodes.size:
            return unsettled
        found = function(*nodes / (size - 1))
        surprising = np.abs(found - heights[*nodes]) > _SURPRISE
        heights[*nodes], known[*nodes] = found, True
        unsettled[_around(nodes[:, surprising], size)] = True


def _near_contour(patches: Floats, levels: Floats) -> Flags:
    """For columns of nine heights, whether a level is within reach of the middle one.

    Reaching in both directions at the steepest slope catches a valley so narrow that the nodes
    on both of its sides are above the level.
    """
    middle, lowest, highest = patches[4], patches.min(axis=0), patches.max(axis=0)
    reach = 0.6 * np.maximum(highest - middle, middle - lowest)
    lowest, highest = np.minimum(lowest, middle - reach), np.maximum(highest, middle + reach)
    near: Flags = np.searchsorted(levels, lowest) < np.searchsorted(levels, highest, side="right")
    return near


def _with_valleys(function: Function, heights: Floats, levels: Floats, among: Flags) -> Floats:
    """A copy in which a valley that passes between two nodes lends its floor to both.

    So a strand of a region that is thinner than a cell stays in one piece, at the cell's width.
    """
    lowered, size = heights.copy(), len(heights)
    for step in np.eye(2, dtype=np.intp)[:, :, None]:
        nodes = _nodes(among)
        nodes = nodes[:, ((nodes - step >= 0) & (nodes + step < size)).all(axis=0)]
        before, at, after = (heights[*(nodes + k * step)] ** 2 for k in (-1, 0, 1))
        is_valley = (at < before) & (at <= after)
        shift = (before - after)[is_valley] / (2 * (before - 2 * at + after)[is_valley])
        if not is_valley.any():
            continue
        nodes = nodes[:, is_valley]
        floor = function(*(nodes + shift * step) / (size - 1))
        for side in nodes, nodes + np.where(shift > 0, step, -step):
            # The floor matters only where it lies within a level that this node does not.
            matters = np.searchsorted(levels, floor) < np.searchsorted(levels, lowered[*side])
            lowered[*side[:, matters]] = floor[matters]
    return lowered


def _nodes(flags: Flags) -> Indices:
    return np.array(np.divmod(np.flatnonzero(flags), len(flags)))


def _around(nodes: Indices, size: int) -> tuple[Indices, ...]:
    """The index of each node's patch of nine, as a column."""
    return tuple((nodes[:, None] + _NEIGHBOURS).clip(0, size - 1))


def _border(flags: Flags) -> Flags:
    border = flags.copy()
    border[1:-1, 1:-1] = False
    return border


def _halved(coarse: NDArray[Any]) -> NDArray[Any]:
    fine = _spread_out(coarse)
    fine[1::2, ::2] = (coarse[:-1] + coarse[1:]) / 2
    fine[:, 1::2] = (fine[:, :-1:2] + fine[:, 2::2]) / 2
    return fine


def _spread_out(coarse: NDArray[Any]) -> NDArray[Any]:
    fine = np.zeros((2 * len(coarse) - 1,) * 2, dtype=coarse.dtype)
    fine[::2, ::2] = coarse
    return fine
