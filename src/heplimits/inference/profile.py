"""The profile likelihood of one parameter, for one data set."""

import math
from bisect import bisect_left, insort

from heplimits.arrays import Floats
from heplimits.fitting.engine import Minimum
from heplimits.inference.search import Crossing, find_crossing
from heplimits.models.base import Model

_IMPROVEMENT = 1e-7
"""A fit lower than the best by this much has found another minimum, not rounding noise."""
_STEP = 1e-4
"""The smallest step in a profile that is worth looking into."""


class Profile:
    """Conditional fits, each started from the nearest so far and each done once.

    ``best`` is the free fit with the parameter between ``low`` and ``high``. It is redone
    whenever a conditional fit beats it, so read it after the conditional fits.
    """

    def __init__(
        self, model: Model, data: Floats, index: int, low: float, high: float, best: Minimum
    ) -> None:
        self.model, self.data, self.index, self.low, self.high = model, data, index, low, high
        self.best = best
        self.improvements = 0
        """How often the best fit was replaced by a lower one."""
        self.revisions = 0
        """How often that happened to any fit, which outdates a search in progress."""
        self._points, self._known = {self.best_value: best}, [self.best_value]
        self._lower, self._upper = model.bounds_with(index, low, high)

    @classmethod
    def observed(cls, model: Model, index: int, low: float, high: float) -> "Profile":
        """The profile of the model's own data, with the parameter between ``low`` and ``high``."""
        bounds = model.bounds_with(index, low, high)
        best = model.minimise(model.data, model.parameters.initial, *bounds)
        if best.deviance == math.inf:
            raise model.impossible_data(best.values)
        return cls(model, model.data, index, low, high, best)

    @property
    def best_value(self) -> float:
        """The parameter's value in the best fit."""
        return self.best.values.item(self.index)

    @property
    def highest_rise(self) -> float:
        """The largest finite rise that has been seen."""
        return max(point.deviance for point in self._points.values()) - self.best.deviance

    def at(self, value: float) -> Minimum:
        """The fit with the parameter fixed. Its deviance is infinite if that is not allowed."""
        if value in self._points:
            return self._points[value]
        neighbours = self._neighbours(value)
        point = self._minimise(value, value, self._points[neighbours[0]].values)
        if point.deviance == math.inf:
            return point
        self._keep(value, point)
        for other in neighbours:
            self._reconcile(value, other)
        return self._points.get(value) or self.at(value)

    def rise(self, value: float) -> tuple[float, float]:
        """``-2 ln(L(value) / L(best))``, and its slope."""
        point = self.at(value)
        return max(point.deviance - self.best.deviance, 0.0), point.gradient.item(self.index)

    def crossing(self, threshold: float, *, guess: float, bound: float) -> Crossing:
        """Where the rise reaches ``threshold``, on the way from the best fit to ``bound``."""
        target = math.sqrt(threshold)

        def excess(value: float) -> tuple[float, float]:
            # The root of the rise is nearly straight, so Newton needs few steps.
            rise, slope = self.rise(value)
            root = math.sqrt(rise)
            return root - target, slope / (2 * root) if 0 < root < math.inf else 0.0

        while True:
            revisions = self.revisions
            found = find_crossing(
                excess, inside=self.best_value, guess=guess, bound=bound, floor=-target
            )
            if revisions == self.revisions:
                return found

    def values_at(self, value: float) -> Floats:
        """The parameters with which to draw toys or make Asimov data for ``value``.

        Events that are impossible there, as a count is without background at POI = 0, say
        nothing about the other parameters, and are left out of the fit.
        """
        point = self.at(value)
        if point.deviance == math.inf:
            bounds = self.model.bounds_with(self.index, value, value)
            data = self.model.possible_data(point.values)
            point = self.model.minimise(data, self.model.parameters.initial, *bounds)
        if point.deviance == math.inf:
            raise self.model.impossible_data(point.values)
        return point.values

    def asimov(self, value: float) -> "Profile":
        """The profile of the Asimov data from the fit at ``value``."""
        values = self.values_at(value)
        data = self.model.expected_data(values)
        self._lower[self.index] = self._upper[self.index] = value
        best = self.model.minimise(data, values, self._lower, self._upper)
        return Profile(self.model, data, self.index, value, value, best)

    def _neighbours(self, value: float) -> list[float]:
        """The known values on either side, the nearer first."""
        place = bisect_left(self._known, value)
        found = self._known[max(place - 1, 0) : place + 1]
        return found[::-1] if value - found[0] > found[-1] - value else found

    def _keep(self, value: float, point: Minimum) -> None:
        self._points[value] = point
        insort(self._known, value)
        if point.deviance < self.best.deviance - _IMPROVEMENT and self.low <= value <= self.high:
            self.best = self._minimise(self.low, self.high, point.values)
            self.improvements, self.revisions = self.improvements + 1, self.revisions + 1
            # Earlier points may lie in the higher well.
            self._points = {value: point, self.best_value: self.best}
            self._known = sorted(self._points)

    def _reconcile(self, value: float, other: float) -> None:
        """Fit two points from each other, if their slopes cannot join them in one smooth curve.

        One of them may then lie in a higher well, which would put a false step in the profile.
        """
        if value not in self._points or other not in self._points:
            return
        first, second = self._points[value], self._points[other]
        change, span = second.deviance - first.deviance, other - value
        miss = change - span * first.gradient.item(self.index)
        other_miss = change - span * second.gradient.item(self.index)
        if miss * other_miss <= 0 or min(abs(miss), abs(other_miss)) < _STEP:
            return
        for at, old, start in (value, first, second), (other, second, first):
            new = self._minimise(at, at, start.values)
            if new.deviance < old.deviance - _STEP:
                self.revisions += 1
                self._known.remove(at)
                neighbours = self._neighbours(at)
                self._keep(at, new)
                for neighbour in neighbours:
                    self._reconcile(at, neighbour)
                return

    def _minimise(self, low: float, high: float, start: Floats) -> Minimum:
        self._lower[self.index], self._upper[self.index] = low, high
        return self.model.minimise(self.data, start, self._lower, self._upper)
