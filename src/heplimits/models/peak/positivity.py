"""Fits that keep the density positive everywhere, for when the engine's guards do not suffice.

The guard of `dips` follows one local minimum. It overlooks a second, as under a long tail, and it
jumps when its own vanishes. Guards at fixed points do neither, but need to be many. So fit with a
few, add more where the density is negative, and repeat: the exchange method.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from heplimits.arrays import Floats
from heplimits.fitting.engine import Minimum
from heplimits.models.peak.engines import component_rows
from heplimits.models.peak.spectrum import Spectrum

_CELLS_TO_GUARD, _CELLS_TO_SEARCH = 12, 100
_ZOOMS = 3
_NEAR_ZERO = 0.1
_ACROSS = np.linspace(0, 1, 33)
_MOST_EXCHANGES = 15
ROUNDING = 1e-8
"""A density that is within this part of its highest value from 0 counts as 0."""


def troughs(spectrum: Spectrum, values: Floats) -> tuple[Floats, Floats]:
    """Where negative peaks take the density near 0, and its value there, over its highest."""
    if not any(values[spectrum.first[k]] < 0 for k in spectrum.peaks):
        return np.empty(0), np.empty(0)
    x = spectrum.cells(values, _CELLS_TO_SEARCH)
    parts = _densities(spectrum, values, x)
    total, deficit = parts.sum(axis=0), -parts[spectrum.peaks].clip(max=0).sum(axis=0)
    highest = max(total.max(), 1 / spectrum.axis.length)
    before, after = np.append(total[1], total[:-1]), np.append(total[1:], total[-2])
    is_low = total <= np.minimum(np.minimum(before, after), _NEAR_ZERO * highest)
    lowest = np.flatnonzero(is_low & (deficit > ROUNDING * highest))
    low, high = x[(lowest - 1).clip(0)], x[(lowest + 1).clip(0, len(x) - 1)]
    places, depths = x[lowest], total[lowest]
    for _ in range(_ZOOMS if len(lowest) else 0):
        grid, step = low[:, None] + np.outer(high - low, _ACROSS), (high - low) * _ACROSS[1]
        heights = _densities(spectrum, values, grid.ravel()).sum(axis=0).reshape(grid.shape)
        places, depths = grid[np.arange(len(grid)), heights.argmin(axis=1)], heights.min(axis=1)
        low, high = np.maximum(places - step, low), np.minimum(places + step, high)
    return places, depths / highest


def negative_places(spectrum: Spectrum, values: Floats, slack: float = ROUNDING) -> Floats:
    """The lowest point of each stretch in which the density is negative."""
    places, depths = troughs(spectrum, values)
    return places[depths < -slack]


def fit_by_exchange(
    spectrum: Spectrum, start: Floats, fit: Callable[[Spectrum, Floats], Minimum]
) -> Minimum:
    """Repeat ``fit``, from a spectrum with its guards and a start, until nothing is negative."""
    points = spectrum.cells(start, _CELLS_TO_GUARD)
    for _ in range(_MOST_EXCHANGES):
        found = fit(replace(spectrum, guard_points=points), start)
        if not math.isfinite(found.deviance):
            return found
        if not len(places := negative_places(spectrum, found.values)):
            return found
        points, start = np.union1d(points, places), found.values
    return found._replace(deviance=math.nan)


def _densities(spectrum: Spectrum, values: Floats, x: Floats) -> Floats:
    return component_rows(spectrum, values, np.array(spectrum.axis[:2]), x)[:, 1:]
