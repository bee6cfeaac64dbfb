"""The peak model of a list of events."""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Flags, Floats, as_floats
from heplimits.errors import InputError
from heplimits.fitting.covariance import Covariance
from heplimits.fitting.engine import Minima, Minimum
from heplimits.fitting.structure import COUNT
from heplimits.histograms.reading import histogram
from heplimits.models.parameters import Constraints
from heplimits.models.peak.base import PeakModel
from heplimits.models.peak.binned import BinnedPeakModel, binned_model
from heplimits.models.peak.engines import PeakEngine, Rows, component_rows, new_likelihood
from heplimits.models.peak.settings import Resolved
from heplimits.models.peak.spectrum import Spectrum
from heplimits.models.peak.terms import poisson_rows

MOST_EVENTS = 5_000_000

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(4)
_CELLS_TO_INTEGRATE, _CELLS_TO_DRAW = 48, 2048
_KEPT_ENGINES = 8


class EventLikelihood:
    """Keeps each thread's engines, of a few sizes, and loads data sets into them."""

    def __init__(self, spectrum: Spectrum, windows: Floats, constraints: Constraints) -> None:
        self.spectrum, self.windows, self.constraints = spectrum, windows, constraints
        edges = np.unique(np.append(spectrum.axis[:2], windows.clip(*spectrum.axis[:2])))
        weight = np.where(self.is_masked((edges[:-1] + edges[1:]) / 2), 0.0, 1.0)
        self.rows = Rows(edges, np.full(len(weight), COUNT), weight)
        """Empty bins, whose terms add up to the expected number of events."""
        self._local = threading.local()

    def is_masked(self, x: Floats) -> Flags:
        """Which of ``x`` lie in a masked window."""
        masked = np.zeros(x.shape, dtype=bool)
        for low, high in self.windows:
            masked |= (x >= low) & (x < high)
        return masked

    def events(self, data: Floats) -> tuple[Floats, Floats]:
        """The places and the weights of a data set's events."""
        places, weights = data[: len(data) - len(self.constraints)].reshape(2, -1)
        return places[weights > 0], weights[weights > 0]

    def load(self, data: Floats) -> tuple[PeakEngine, Floats]:
        """An engine that has the events of ``data``, and the vector that it takes for them."""
        places, weights = self.events(data)
        engine = self._engine(len(places))
        engine.move_events(places)
        rows, start = (
            len(engine.state.yields),
            len(self.rows.term) + len(self.spectrum.fixed_points),
        )
        vector = np.zeros(rows + len(self.constraints))
        vector[start : start + len(weights)] = weights
        vector[rows:] = data[len(data) - len(self.constraints) :]
        return engine, vector

    def _engine(self, events: int) -> PeakEngine:
        grain = 1 << max(events.bit_length() - 3, 4)
        capacity = -(-events // grain) * grain
        engines: dict[int, PeakEngine] = vars(self._local).setdefault("engines", {})
        if capacity not in engines:
            if len(engines) == _KEPT_ENGINES:
                del engines[next(iter(engines))]
            rows = self.rows._replace(capacity=capacity)
            likelihood = new_likelihood(self.spectrum, rows, self.constraints)
            engines[capacity] = cast("PeakEngine", likelihood.engine)
        return engines[capacity]

    def __reduce__(self) -> tuple[Any, ...]:
        return EventLikelihood, (self.spectrum, self.windows, self.constraints)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class UnbinnedPeakModel(PeakModel):
    """The extended likelihood ``-ln L = nu - sum_i ln f(x_i)``, where f integrates to nu.

    A data set holds the places of the events, then as many weights, then the auxiliary data. So
    data sets differ in length. Weights are 1, or 0 for the padding of a batch; those of Asimov
    data make the sum over events an integral.
    """

    likelihood: EventLikelihood

    @property
    def events(self) -> Floats:
        """The observed events in the fit range and outside the masked windows."""
        return self.likelihood.events(self.data)[0]

    @property
    def mask(self) -> tuple[tuple[float, float], ...]:
        return tuple(map(tuple, self.likelihood.windows.clip(*self.fit_range).tolist()))

    def binned(self, bins: ArrayLike | None = None) -> BinnedPeakModel:
        places, weights = self.likelihood.events(self.data)
        bins = min(max(round(math.sqrt(weights.sum())), 20), 100) if bins is None else bins
        try:
            counts, edges = np.histogram(places, bins, self.fit_range, weights=weights)
        except (TypeError, ValueError) as error:
            raise InputError(f"bins: {error}") from None
        if (edges[0], edges[-1]) != self.fit_range:
            raise InputError(f"the edges must span the fit range, {self.fit_range}")
        source = histogram((counts, edges), mask=self.mask)
        settings = Resolved(self.parameters, self.constraints, self._auxiliary, self.hints)
        return binned_model(self.spectrum, source, poisson_rows(source), settings, self.poi)

    def with_start_values(self) -> Self:
        # Bins must resolve a peak, whose width is unknown, and a few to a bin is enough.
        coarse = self.binned(min(max(len(self.events), 100), 2000))
        start, lower = coarse.with_start_values().parameters.initial, self.parameters.bounds[0]
        for k in self.spectrum.peaks:
            width = self.spectrum.first[k] + 2
            if self.floats(width) and lower[width] < (least := 0.2 * coarse.source.widths[0]):
                start[width] = min(max(start[width], least), self.parameters.upper[width])
        return self.starting_at(start)

    def with_data(self, data: ArrayLike, *, auxiliary: ArrayLike | None = None) -> Self:
        """The same model with other events. Those outside the fit range are left out."""
        measured = self._auxiliary
        if auxiliary is not None:
            measured = as_floats(auxiliary, "the auxiliary data", like=measured)
        new = data_set(self.likelihood, checked_events(data), measured)
        return replace(self, data=new).restarted()

    def evaluate(self, data: Floats, values: Floats, *, gradient: bool = False) -> Minima:
        if data.ndim == 1:
            engine, vector = self.likelihood.load(data)
            return engine.evaluate(vector, values, gradient=gradient)
        if values.ndim == 1 and not gradient:
            return self._evaluate_batch(data, values)
        found = [self.evaluate(*row, gradient=gradient) for row in _rows(data, values)]
        deviances, gradients = [one.deviance for one in found], [one.gradient for one in found]
        return Minima(values, np.concatenate(deviances), np.concatenate(gradients))

    def expected_data(self, values: Floats) -> Floats:
        edges = self._cells(values, _CELLS_TO_INTEGRATE)
        half = np.diff(edges)[:, None] / 2
        places = (edges[:-1, None] + half * (1 + _NODES)).ravel()
        weights = sum(self.density(places, values).values()) * (half * _NODE_WEIGHTS).ravel()
        weights = np.where(self.likelihood.is_masked(places), 0.0, np.maximum(weights, 0.0))
        return np.concatenate([places, weights, self.constraints.expected(values)])

    def draw(self, values: Floats, size: int, rng: np.random.Generator) -> Floats:
        if values.ndim == 1:
            samples = self._draw_events(values, size, rng)
        else:
            samples = [self._draw_events(row, 1, rng)[0] for row in values]
        width = max(map(len, samples), default=0)
        data = np.zeros((size, 2 * width + len(self.constraints)))
        for row, events in zip(data, samples, strict=True):
            row[: len(events)], row[width : width + len(events)] = events, 1.0
        data[:, 2 * width :] = self.constraints.draw(values, size, rng)
        return data

    def covariance(self, data: Floats, values: Floats, lower: Floats, upper: Floats) -> Covariance:
        engine, vector = self.likelihood.load(data)
        return engine.covariance(vector, values, lower, upper)

    def impossible_data(self, values: Floats) -> InputError:
        for x in self.events[self._is_impossible(values)]:
            return InputError(
                f"there is an event at {x:g}, where no allowed parameter values make the density "
                "positive; add a background, or narrow the range"
            )
        return super().impossible_data(values)

    def possible_data(self, values: Floats) -> Floats:
        places, weights = self.likelihood.events(self.data)
        return np.concatenate([places, weights * ~self._is_impossible(values), self._auxiliary])

    def _evaluate_batch(self, data: Floats, values: Floats) -> Minima:
        """The deviance without events, plus the terms of all the data sets' events in one pass."""
        size = data.shape[1] - len(self.constraints)
        engine, vector = self.likelihood.load(self._auxiliary)
        vectors = np.tile(vector, (len(data), 1))
        vectors[:, len(vector) - len(self.constraints) :] = data[:, size:]
        found = engine.evaluate(vectors, values, gradient=False)
        places, weights = np.hsplit(data[:, :size], 2)
        filled, terms = weights > 0, np.zeros(weights.shape)
        rows = component_rows(self.spectrum, values, np.array(self.fit_range), places[filled])
        heights = rows[:, 1:].sum(axis=0) * self.spectrum.unit
        with np.errstate(divide="ignore"):
            terms[filled] = weights[filled] * np.log(np.maximum(heights, 0.0))
        return found._replace(deviance=found.deviance - 2 * terms.sum(axis=1))

    def _attempt(
        self, data: Floats, start: Floats, lower: Floats, upper: Floats, tolerance: float
    ) -> Minimum:
        engine, vector = self.likelihood.load(data)
        # The deviance is a sum of terms that do not cancel, so rounding grows with their number.
        tolerance = max(tolerance, 1e-16 * len(vector))
        found = engine.minimise(vector, start, lower, upper, tolerance)
        if math.isnan(found.deviance) and (
            spikes := self._spikes(data, found.values, lower, upper)
        ):
            lower, upper = lower.copy(), upper.copy()
            lower[list(spikes)] = upper[list(spikes)] = list(spikes.values())
            found = engine.minimise(vector, found.values, lower, upper, tolerance)
        return found

    def _spikes(
        self, data: Floats, values: Floats, lower: Floats, upper: Floats
    ) -> dict[int, float]:
        """The mean of each peak that has shrunk onto one event, by its index, and that event.

        No row depends on the mean there to first order, which stalls the minimiser.
        """
        events, spikes = self.likelihood.events(data)[0], {}
        for k in self.spectrum.peaks:
            index, (mean, width) = (
                self.spectrum.first[k] + 1,
                self.spectrum.mean_and_width(k, values),
            )
            near = events[np.abs(events - mean) < 5 * width]
            is_spike = width < 2 * self.spectrum.axis.narrowest and len(near) == 1
            if is_spike and lower[index] < near[0] < upper[index]:
                spikes[index] = near.item()
        return spikes

    def _with_spectrum(self, spectrum: Spectrum, data: Floats) -> Self:
        likelihood = EventLikelihood(spectrum, self.likelihood.windows, self.constraints)
        return replace(self, spectrum=spectrum, likelihood=likelihood, data=data)

    def _attempt_many(
        self, data: Floats, start: Floats, lower: Floats, upper: Floats, tolerance: float
    ) -> Minima:
        rows = _rows(data, start, lower, upper)
        found = [self._attempt(one, first, low, high, tolerance) for one, first, low, high in rows]
        return Minima(*map(np.array, zip(*found, strict=True)))

    def _saturated_twice_nll(self) -> float:
        events = self.likelihood.events(self.data)[1].sum()
        constants = np.log(2 * np.pi * self.constraints.width**2).sum()
        return float(2 * events * math.log(self.spectrum.unit) + constants)

    def _guards(self, values: Floats) -> tuple[Floats, Floats]:
        engine, _ = self.likelihood.load(self._auxiliary)
        guards = slice(len(self.likelihood.rows.term), None)
        return engine.predict(values)[guards], engine.jacobian(values)[guards]

    @cached_property
    def _auxiliary(self) -> Floats:
        return self.data[len(self.data) - len(self.constraints) :]

    def _is_impossible(self, values: Floats) -> Flags:
        return np.asarray(sum(self.density(self.events, values).values())) <= 0

    def _cells(self, values: Floats, count: int) -> Floats:
        return np.union1d(self.spectrum.cells(values, count), self.likelihood.rows.edges)

    def _draw_events(self, values: Floats, size: int, rng: np.random.Generator) -> list[Floats]:
        edges = self._cells(values, _CELLS_TO_DRAW)
        means = component_rows(self.spectrum, values, edges, np.empty(0)).sum(axis=0)
        means[(means < 0) | self.likelihood.is_masked(edges[:-1])] = 0
        totals = np.append(0, means.cumsum())
        if not totals[-1] <= 2 * MOST_EVENTS:
            raise InputError(f"cannot draw {totals[-1]:.3g} events unbinned; fit a histogram")
        counts = rng.poisson(totals[-1], size)
        return [np.interp(np.sort(rng.uniform(0, totals[-1], n)), totals, edges) for n in counts]

    def __repr__(self) -> str:
        return self._describe(f"{self.likelihood.events(self.data)[1].sum():g} events")


def checked_events(events: ArrayLike) -> Floats:
    """``events`` as a vector of finite numbers."""
    found = as_floats(events, "the events")
    if found.ndim != 1:
        raise InputError(
            "expected a histogram, (counts, edges) or a flat array of events, but found shape "
            f"{found.shape}"
        )
    if len(found) > MOST_EVENTS:
        raise InputError(f"an unbinned fit takes up to {MOST_EVENTS:,} events; fit a histogram")
    return found[~np.ma.getmaskarray(np.ma.asanyarray(events))]


def data_set(likelihood: EventLikelihood, events: Floats, auxiliary: Floats) -> Floats:
    """The data set of those ``events`` that the fit sees."""
    low, high = likelihood.spectrum.axis[:2]
    kept = events[(events >= low) & (events <= high) & ~likelihood.is_masked(events)]
    return np.concatenate([kept, np.ones(len(kept)), auxiliary])


def _rows(*inputs: Floats) -> Iterator[tuple[Floats, ...]]:
    """Each row of a batch, in which a vector stands for all rows."""
    for row in range(max((len(item) for item in inputs if item.ndim == 2), default=1)):
        yield tuple(item if item.ndim == 1 else item[row] for item in inputs)
