"""The Python face of the compiled minimiser."""

from collections.abc import Iterator
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.fitting import batches
from heplimits.fitting.compilation import Entry, compile_entry
from heplimits.fitting.covariance import KINDS, Covariance, block_places
from heplimits.fitting.records import Layout, Record
from heplimits.fitting.state import Predictor, new_state
from heplimits.fitting.structure import Structure


class Minimum(NamedTuple):
    """The result of one fit."""

    values: Floats
    deviance: float
    """Infinite if no parameters within the bounds are allowed; NaN if the fit failed."""
    gradient: Floats
    """Of the deviance. For a fixed parameter, this is the slope of its profile."""


class Minima(NamedTuple):
    """The results of a batch of fits, one row to a fit, as in `Minimum`."""

    values: Floats
    deviance: Floats
    gradient: Floats


class Engine:
    """Fits and evaluates one likelihood. It owns working arrays, so each thread needs its own.

    Inputs are copied into buffers of the right shape, so no argument can make a kernel read
    past an array. A parameter whose bounds are equal is fixed.
    """

    def __init__(self, structure: Structure, model: Predictor) -> None:
        self.model, self.state = model, new_state(structure)
        self.batch = batch = batches.new_batch(model, self.state)
        self._record = Record(batch)
        self._address = self._record.address
        self._entries = _Entries(self._record.layout, type(model))
        self._block_places = block_places(structure)
        self._first = batch.data[0], batch.values[0], batch.lower[0], batch.upper[0]
        self._first_gradient, self._first_yields = batch.gradient[0], batch.yields[0]

    def minimise(
        self, data: Floats, start: Floats, lower: Floats, upper: Floats, tolerance: float
    ) -> Minimum:
        """Fit one data set."""
        first = self._first
        first[0][...], first[1][...], first[2][...], first[3][...] = data, start, lower, upper
        deviance = self._run(self._entries.fit, 1, tolerance)
        return Minimum(first[1].copy(), deviance, self._first_gradient.copy())

    def minimise_many(
        self, data: Floats, start: Floats, lower: Floats, upper: Floats, tolerance: float
    ) -> Minima:
        """Fit many data sets. Each argument is one row for all fits, or a row for each."""
        batch = self.batch
        size = _row_count(data, start, lower, upper)
        shape = size, len(self.state.x)
        found = Minima(np.empty(shape), np.empty(size), np.empty(shape))
        for part, rows in self._load(size, data, start, lower, upper):
            self._run(self._entries.fit, rows, tolerance)
            found.values[part], found.gradient[part] = batch.values[:rows], batch.gradient[:rows]
            found.deviance[part] = batch.deviance[:rows]
        return found

    def evaluate(self, data: Floats, values: Floats, *, gradient: bool) -> Minima:
        """The deviance for rows of data or of values. The gradient is empty unless asked for."""
        size = _row_count(data, values)
        found = Minima(values, np.empty(size), np.empty((size, len(self.state.x) * gradient)))
        for part, rows in self._load(size, data, values):
            self._run(self._entries.evaluate, rows, gradient)
            found.deviance[part] = self.batch.deviance[:rows]
            if gradient:
                found.gradient[part] = self.batch.gradient[:rows]
        return found

    def predict(self, values: Floats) -> Floats:
        """The yields for one row of values, or for each of many."""
        if values.ndim == 1:
            self._first[1][...] = values
            self._run(self._entries.evaluate, 1, 0.0)
            return np.array(self._first_yields)
        yields = np.empty((len(values), len(self.state.yields)))
        for part, rows in self._load(len(values), self._first[0], values):
            self._run(self._entries.evaluate, rows, 0.0)
            yields[part] = self.batch.yields[:rows]
        return yields

    def jacobian(self, values: Floats) -> Floats:
        """d yield / d parameter, as bins x parameters."""
        self._first[1][...] = values
        self._run(self._entries.evaluate, 1, 1.0)
        state, structure = self.state, self.state.structure
        jacobian = np.zeros((len(state.yields), len(state.x)))
        jacobian[:, structure.order[: structure.shared]] = state.jacobian
        linked = np.repeat(structure.order[structure.shared :], np.diff(structure.link_start))
        jacobian[structure.link_bin, linked] = state.link_slope
        return jacobian

    def covariance(self, data: Floats, values: Floats, lower: Floats, upper: Floats) -> Covariance:
        """The covariance at a minimum."""
        batch, first = self.batch, self._first
        first[0][...], first[1][...], first[2][...], first[3][...] = data, values, lower, upper
        kind = KINDS[int(self._run(self._entries.invert, 1, 0.0))]
        parts = batch.variances.copy(), batch.root.copy(), batch.blocks.copy()
        return Covariance(kind, *parts, self._block_places)

    def _run(self, entry: Entry, rows: int, setting: float) -> float:
        return entry(self._address, rows, setting)

    def _load(self, size: int, *inputs: Floats) -> Iterator[tuple[slice, int]]:
        """Fill the buffers with each part of the inputs in turn."""
        batch = self.batch
        buffers = batch.data, batch.values, batch.lower, batch.upper
        for first in range(0, size, len(batch.data)):
            rows = min(len(batch.data), size - first)
            part = slice(first, first + rows)
            for buffer, source in zip(buffers, inputs, strict=False):
                buffer[:rows] = source if source.ndim == 1 else source[part]
            yield part, rows


@cache
class _Entries:
    """The compiled entry points, shared by all engines of one kind. Each loads on first use."""

    def __init__(self, layout: Layout, model: type) -> None:
        self._compile = partial(compile_entry, layout=layout, model=model)

    @cached_property
    def fit(self) -> Entry:
        return self._compile(batches.fit_rows)

    @cached_property
    def evaluate(self) -> Entry:
        return self._compile(batches.evaluate_rows)

    @cached_property
    def invert(self) -> Entry:
        return self._compile(batches.invert_first_row)


def _row_count(*inputs: Floats) -> int:
    return max((len(source) for source in inputs if source.ndim == 2), default=1)
