"""A model that looks for all the minima of its likelihood, and fits from each of them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.fitting.engine import Minima, Minimum
from heplimits.models.binned import BinnedModel

DEFAULT_STARTS = 64

_MOST_WELLS = 12
_RELEVANT_RISE = 100.0
"""A minimum this far above the lowest plays no part in any interval or toy."""
_SAME_DEVIANCE = 1e-3
_SEARCH_TOLERANCE = 1e-6


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MultiStartModel(BinnedModel):
    """For likelihoods of unknown shape.

    The observed data are fitted once from many scattered starts. If these end in different
    places, every later fit is repeated from each of those, and the lowest result is kept.
    """

    scales: Floats
    """Each parameter's natural step."""
    starts: int = DEFAULT_STARTS

    @cached_property
    def wells(self) -> Floats:
        """The minima for the observed data, lowest first. None are listed if there is only one."""
        distinct: list[Minimum] = []
        for found in sorted(self._scattered_fits(), key=lambda fit: fit.deviance):
            if not any(self._is_same_well(found, known) for known in distinct):
                distinct.append(found)
        if len(distinct) < 2:
            return np.empty((0, len(self.parameters)))
        highest = distinct[0].deviance + _RELEVANT_RISE
        return np.array([fit.values for fit in distinct[:_MOST_WELLS] if fit.deviance < highest])

    def _attempt(
        self, data: Floats, start: Floats, lower: Floats, upper: Floats, tolerance: float
    ) -> Minimum:
        found = self._attempt_many(data, start, lower, upper, tolerance)
        return Minimum(found.values[0], found.deviance.item(), found.gradient[0])

    def _attempt_many(
        self, data: Floats, start: Floats, lower: Floats, upper: Floats, tolerance: float
    ) -> Minima:
        engine = self.likelihood.engine
        best = engine.minimise_many(data, self._nudged(start, upper), lower, upper, tolerance)
        for well in self.wells:
            found = engine.minimise_many(data, self._nudged(well, upper), lower, upper, tolerance)
            is_lower = found.deviance < best.deviance - 10 * tolerance
            is_lower |= np.isnan(best.deviance)
            for kept, new in zip(best, found, strict=True):
                kept[is_lower] = new[is_lower]
        return best

    def _nudged(self, start: Floats, upper: Floats) -> Floats:
        """A fit could not leave a start at which the yields are stationary, as x^2 is at 0."""
        step = 0.01 * self.scales
        return np.where(start + step < upper, start + step, start - step)

    def _scattered_fits(self) -> list[Minimum]:
        lower, upper = self.parameters.bounds
        engine, fits = self.likelihood.engine, []
        for start in self._scattered_starts():
            try:
                found = engine.minimise(self.data, start, lower, upper, _SEARCH_TOLERANCE)
            except InputError:  # The function is not defined that far out.
                continue
            if math.isfinite(found.deviance):
                fits.append(found)
        return fits

    def _scattered_starts(self) -> Floats:
        """The start itself, and points near it, far from it, of the other sign and all over."""
        initial, (lower, upper) = self.parameters.initial, self.parameters.bounds
        rng, shape = np.random.default_rng(0), (self.starts, len(initial))
        reach = self.scales * 10 ** rng.uniform(0, 2, (self.starts, 1))
        nearby = initial + reach * rng.standard_normal(shape)
        rescaled = initial * 10 ** rng.normal(0, 0.4, shape) * rng.choice([-1, 1, 1], shape)
        starts = np.where((rng.random(shape) < 0.5) & (initial != 0), rescaled, nearby)

        # One start in each of equal slices of a bounded parameter's range.
        slices = np.argsort(rng.random(shape), axis=0) + 0.5
        spread = np.isfinite(upper - lower) & (np.arange(self.starts) % 4 > 0)[:, None]
        across = np.where(spread, lower, 0) + np.where(spread, upper - lower, 0) * slices / shape[0]
        starts = np.where(spread, across, starts)

        constrained, width = self.constraints.parameter, self.constraints.width
        near_measured = rng.normal(self.data[self.bins :], width, (self.starts, len(width)))
        starts[:, constrained] = near_measured
        starts = np.where(starts < lower, 2 * lower - starts, starts)
        starts[0] = initial
        return np.clip(starts, lower, upper)

    def _is_same_well(self, first: Minimum, second: Minimum) -> bool:
        if abs(first.deviance - second.deviance) > _SAME_DEVIANCE:
            return False
        # Not the midpoint, which in a periodic likelihood may be a third minimum.
        between = first.values + 0.382 * (second.values - first.values)
        try:
            barrier = self.evaluate(self.data, between).deviance.item() - first.deviance
        except InputError:
            return False
        return barrier < _SAME_DEVIANCE
