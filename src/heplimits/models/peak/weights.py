"""Fitting weighted bins in effective events, the unit of all the engine's tolerances."""

import numpy as np

from heplimits.arrays import Floats
from heplimits.fitting.covariance import Covariance
from heplimits.fitting.engine import Engine, Minima, Minimum
from heplimits.fitting.structure import COUNT, EVENT, Structure


def effective_events(structure: Structure) -> Floats:
    """For each row, the events that a sum of weights of 1 stands for. Guards take the median."""
    counted = (structure.term == COUNT) & (structure.weight > 0)
    typical = np.median(structure.weight[counted]) if counted.any() else 1.0
    return np.where(counted, structure.weight, np.where(structure.term == EVENT, typical, 1.0))


class WeightedEngine(Engine):
    """Takes and gives sums of weights, for an engine whose rows are ``gain`` times as large."""

    def __init__(self, inner: Engine, gain: Floats) -> None:
        self._inner, self._gain = inner, gain
        self._data_gain = np.append(gain, np.ones(len(inner.state.structure.constrained)))

    def minimise(
        self, data: Floats, start: Floats, lower: Floats, upper: Floats, tolerance: float
    ) -> Minimum:
        return self._inner.minimise(data * self._data_gain, start, lower, upper, tolerance)

    def minimise_many(
        self, data: Floats, start: Floats, lower: Floats, upper: Floats, tolerance: float
    ) -> Minima:
        return self._inner.minimise_many(data * self._data_gain, start, lower, upper, tolerance)

    def evaluate(self, data: Floats, values: Floats, *, gradient: bool) -> Minima:
        return self._inner.evaluate(data * self._data_gain, values, gradient=gradient)

    def predict(self, values: Floats) -> Floats:
        return self._inner.predict(values) / self._gain

    def jacobian(self, values: Floats) -> Floats:
        return self._inner.jacobian(values) / self._gain[:, None]

    def covariance(self, data: Floats, values: Floats, lower: Floats, upper: Floats) -> Covariance:
        return self._inner.covariance(data * self._data_gain, values, lower, upper)
