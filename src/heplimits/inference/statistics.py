"""Profile-likelihood-ratio statistics for batches of data sets.

Cowan, Cranmer, Gross and Vitells, EPJ C 71 (2011) 1554, define q0, q, q-tilde, t and t-tilde.
Each is the deviance at the tested values, less its minimum over a range of those parameters.
"""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import ComputationError
from heplimits.jobs.pools import stop_if_abandoned
from heplimits.models.base import Model

TOY_TOLERANCE = 1e-4
"""How far above its minimum the deviance of a toy's fit may be."""
TIE_WIDTH = 5
"""Statistics that differ by less than this many fit tolerances are equal."""

_WELL_DEPTH = 1.0
"""A lower minimum that a quick fit misses is seldom lower by more than this."""
_FLAT = 1e-10
_FIRST_ROWS = 512
_SECONDS_BETWEEN_CHECKS = 0.2


class Statistic(NamedTuple):
    """``-2 ln(L(tested) / max L)``, where the maximum is over ``low <= parameters <= high``."""

    indices: tuple[int, ...]
    tested: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]
    tolerance: float = TOY_TOLERANCE

    @classmethod
    def two_sided(
        cls, model: Model, indices: Sequence[int], tested: Sequence[float]
    ) -> "Statistic":
        """t for any number of parameters, which is t-tilde where they have bounds."""
        low, high = (tuple(bounds[list(indices)].tolist()) for bounds in model.parameters.bounds)
        return cls(tuple(indices), tuple(map(float, tested)), low, high)

    @classmethod
    def for_limit(cls, model: Model, poi: float, low: float = 0.0) -> "Statistic":
        """q-tilde, or q if ``low`` is minus infinity."""
        return cls((model.poi_index,), (poi,), (low,), (poi,))

    @classmethod
    def for_discovery(cls, model: Model) -> "Statistic":
        """q0."""
        index = model.poi_index
        return cls((index,), (0.0,), (0.0,), (model.parameters.upper.item(index),))

    def of(self, model: Model, data: Floats, start: Floats, observed: float = math.nan) -> Floats:
        """The statistic for each row of ``data``, or NaN where a fit failed from every start.

        ``start`` is one row, best the conditional fit of the observed data. Where the likelihood
        has many minima, rows that another one could move past ``observed`` get further starts.
        """
        found, done, rows = np.empty(len(data)), 0, _FIRST_ROWS
        while done < len(data):
            stop_if_abandoned()
            began = time.perf_counter()
            found[done : done + rows] = self._fit(model, data[done : done + rows], start)
            done += rows
            rows = math.ceil(rows * _SECONDS_BETWEEN_CHECKS / (time.perf_counter() - began + 1e-5))
        if model.is_rugged:
            for row in np.flatnonzero(np.abs(found - observed) < min(_WELL_DEPTH, observed)):
                stop_if_abandoned()
                with suppress(ComputationError):  # The quick fits did converge.
                    found[row] = self._fit_with_care(model, data[row], start)
        return found

    def bounds(
        self, model: Model, low: Sequence[float], high: Sequence[float]
    ) -> tuple[Floats, Floats]:
        """The bounds for a fit in which the tested parameters lie between two sets of values."""
        lower, upper = (bounds.copy() for bounds in model.parameters.bounds)
        lower[list(self.indices)], upper[list(self.indices)] = low, high
        return lower, upper

    def _fit(self, model: Model, data: Floats, start: Floats) -> Floats:
        bounds = self.bounds(model, self.tested, self.tested)
        conditional = model.minimise_many(data, start, *bounds, self.tolerance)
        possible = np.isfinite(conditional.deviance)
        found = np.where(possible, 0.0, conditional.deviance)
        # Where the profile falls only out of the range, the conditional fit is the best one too.
        slope = conditional.gradient[:, list(self.indices)]
        falls = (slope > 0) & np.greater(self.tested, self.low)
        falls |= (slope < 0) & np.less(self.tested, self.high)
        # A fit that has switched the signal off by another parameter is no start for a free one.
        is_stuck = np.abs(slope).max(axis=1) < _FLAT
        rows = np.flatnonzero(possible & (falls.any(axis=1) | is_stuck))
        if len(rows):
            starts = conditional.values[rows]
            starts[is_stuck[rows]] = model.parameters.initial
            bounds = self.bounds(model, self.low, self.high)
            best = model.minimise_many(data[rows], starts, *bounds, self.tolerance)
            found[rows] = np.maximum(conditional.deviance[rows] - best.deviance, 0.0)
        return found

    def _fit_with_care(self, model: Model, data: Floats, start: Floats) -> float:
        fixed = self.bounds(model, self.tested, self.tested)
        conditional = model.minimise(data, start, *fixed)
        best = model.minimise(data, conditional.values, *self.bounds(model, self.low, self.high))
        again = model.minimise(data, best.values, *fixed, self.tolerance)
        return max(min(conditional.deviance, again.deviance) - best.deviance, 0.0)
