"""Models whose data are counts in bins, fitted by the compiled engine."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Flags, Floats, as_floats
from heplimits.errors import InputError, check_choice
from heplimits.fitting.batches import YIELD_TOLERANCE
from heplimits.fitting.covariance import Covariance
from heplimits.fitting.engine import Minima, Minimum
from heplimits.fitting.likelihood import Likelihood
from heplimits.fitting.structure import COUNT, EVENT, GAUSSIAN
from heplimits.models.base import Model, Values

_LARGEST_POISSON_MEAN = 1e18  # numpy draws none above about 9e18.


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BinnedModel(Model):
    """A data set holds a number for each of the likelihood's bins, then the auxiliary data.

    Bins that belong to no channel are never observed: they only keep a yield from going negative.
    """

    channels: Mapping[str, slice]
    """Each channel's bins."""
    likelihood: Likelihood

    @property
    def bins(self) -> int:
        """The number of the likelihood's bins."""
        return len(self.likelihood.structure.term)

    @cached_property
    def is_observed(self) -> Flags:
        """Which bins take part in the likelihood."""
        structure = self.likelihood.structure
        observed: Flags = (structure.term != EVENT) & (structure.weight > 0)
        return observed

    @cached_property
    def is_count(self) -> Flags:
        """Which elements of a data set are counted, not measured with a Gaussian error."""
        return np.append(self.likelihood.structure.term != GAUSSIAN, self.constraints.is_poisson)

    @property
    def events_per_unit(self) -> Floats:
        """What turns each counted element of a data set into a number of events."""
        return np.append(self.likelihood.structure.weight, np.ones(len(self.constraints)))

    @property
    def observed(self) -> dict[str, Floats]:
        """The observed counts of each channel."""
        return {name: self.data[bins].copy() for name, bins in self.channels.items()}

    def yields(self, values: Floats) -> Floats:
        """The expected count in every bin, for one row of values or for each of many."""
        return np.maximum(self.likelihood.engine.predict(values), self._lowest_yield)

    def jacobian(self, values: Floats) -> Floats:
        """d yield / d parameter, as bins x parameters."""
        return self.likelihood.engine.jacobian(values)

    def sample_yields(self, values: Values | None = None) -> dict[str, dict[str, Floats]]:
        """The expected counts by channel, then by sample."""
        total = self.yields(self.vector(values))
        return {name: {"total": total[bins]} for name, bins in self.channels.items()}

    def evaluate(self, data: Floats, values: Floats, *, gradient: bool = False) -> Minima:
        return self.likelihood.engine.evaluate(data, values, gradient=gradient)

    def expected_data(self, values: Floats) -> Floats:
        counts = self.yields(values) * self.is_observed
        return np.concatenate((counts, self.constraints.expected(values)), axis=-1)

    def draw(self, values: Floats, size: int, rng: "np.random.Generator") -> Floats:
        structure, means = self.likelihood.structure, self.yields(values)
        counted = self.is_observed & (structure.term == COUNT)
        measured = self.is_observed & (structure.term == GAUSSIAN)
        data = np.zeros((size, self.bins + len(self.constraints)))
        counts, weight = data[:, : self.bins], structure.weight[counted]
        rates = np.minimum(means[..., counted] * weight, _LARGEST_POISSON_MEAN)
        counts[:, counted] = rng.poisson(rates, (size, len(weight))) / weight
        if measured.any():
            sigma = structure.weight[measured] ** -0.5
            counts[:, measured] = rng.normal(means[..., measured], sigma, (size, len(sigma)))
        data[:, self.bins :] = self.constraints.draw(values, size, rng)
        return data

    def covariance(self, data: Floats, values: Floats, lower: Floats, upper: Floats) -> Covariance:
        return self.likelihood.engine.covariance(data, values, lower, upper)

    def with_data(
        self, data: Mapping[str, ArrayLike] | ArrayLike, *, auxiliary: ArrayLike | None = None
    ) -> Self:
        """The same model with other observations.

        ``data`` gives counts by channel (others keep theirs), the counts of all channels in
        order, or a whole data set with its auxiliary data, such as pyhf's.
        """
        new = self.data.copy()
        if isinstance(data, Mapping):
            for name, counts in data.items():
                check_choice("channel", name, self.channels)
                bins = self.channels[name]
                new[bins] = _sized(counts, f"the data of channel {name!r}", len(new[bins]))
        else:
            shown = max(bins.stop for bins in self.channels.values())
            size = len(new) if as_floats(data, "the data").size == len(new) else shown
            new[:size] = _sized(data, "the data", size)
        if auxiliary is not None:
            new[self.bins :] = _sized(auxiliary, "the auxiliary data", len(self.constraints))
        new[: self.bins] *= self.is_observed
        negative = np.flatnonzero((new < 0) & self.is_count).tolist()
        if len(negative):
            raise InputError(f"{self.place(negative[0])}: the count {new[negative[0]]} is negative")
        return replace(self, data=new)

    def only_channels(self, channels: Sequence[str]) -> Self:
        kept = np.zeros(self.bins, dtype=bool)
        for name in [channels] if isinstance(channels, str) else channels:
            check_choice("channel", name, self.channels)
            kept[self.channels[name]] = True
        structure = self.likelihood.structure
        structure = structure._replace(weight=structure.weight * kept)
        data = self.data.copy()
        data[: self.bins][~kept] = 0
        likelihood = Likelihood(structure, self.likelihood.new_engine)
        return replace(self, data=data, likelihood=likelihood)

    def place(self, datum: int) -> str:
        """Where an element of a data set belongs, for messages."""
        if datum >= self.bins:
            name = self.parameters.names[self.constraints.parameter[datum - self.bins]]
            return f"the constraint on {name!r}"
        for name, bins in self.channels.items():
            if bins.start <= datum < bins.stop:
                return f"channel {name!r}, bin {datum - bins.start}"
        return "a point between bin edges"

    def impossible_data(self, values: Floats) -> InputError:
        raw, counts = self.likelihood.engine.predict(values), self.data[: self.bins]
        negative = raw < self._lowest_yield - YIELD_TOLERANCE
        impossible = self.possible_data(values)[: self.bins] != counts
        for b in np.flatnonzero(negative | impossible).tolist():
            return InputError(
                f"{self.place(b)} has {counts[b]:g} events, but its prediction is {raw[b]:g} and "
                "no allowed parameter values make it positive; give the bin a background, or "
                "merge it with another"
            )
        return super().impossible_data(values)

    def possible_data(self, values: Floats) -> Floats:
        data = self.data.copy()
        data[: self.bins][self.yields(values) <= self._lowest_yield] = 0
        return data

    def zero_yields(self, values: Floats) -> tuple[str, ...]:
        empty = self.yields(values) <= self._lowest_yield + YIELD_TOLERANCE
        if empty.any():
            empty &= np.abs(self.jacobian(values)).max(axis=1) > YIELD_TOLERANCE
        return tuple(dict.fromkeys(self.place(b) for b in np.flatnonzero(empty).tolist()))

    def _attempt(
        self, data: Floats, start: Floats, lower: Floats, upper: Floats, tolerance: float
    ) -> Minimum:
        return self.likelihood.engine.minimise(data, start, lower, upper, tolerance)

    def _attempt_many(
        self, data: Floats, start: Floats, lower: Floats, upper: Floats, tolerance: float
    ) -> Minima:
        return self.likelihood.engine.minimise_many(data, start, lower, upper, tolerance)

    def _saturated_twice_nll(self) -> float:
        constraints, weight = self.constraints, self.likelihood.structure.weight
        counts = (self.data * self.events_per_unit)[self.is_count].tolist()
        total = sum(n - n * math.log(n) + math.lgamma(n + 1) for n in counts if n > 0)
        measured = self.is_observed & ~self.is_count[: self.bins]
        variances = np.append(1 / weight[measured], constraints.width[~constraints.is_poisson] ** 2)
        return float(2 * total + np.log(2 * np.pi * variances).sum())

    @cached_property
    def _lowest_yield(self) -> Floats:
        return np.where(self.is_count[: self.bins], 0.0, -np.inf)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {self.is_observed.sum()} bins, "
            f"{len(self.parameters)} parameters, POI {self.poi!r}>"
        )


def _sized(values: ArrayLike, what: str, size: int) -> Floats:
    return as_floats(np.atleast_1d(as_floats(values, what)), what, like=np.empty(size))
