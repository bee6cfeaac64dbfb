"""One channel of a workspace, built from histograms."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Floats, as_floats
from heplimits.errors import InputError
from heplimits.histograms.contents import Role
from heplimits.histograms.reading import Flow, read_histogram
from heplimits.histograms.record import EDGE_TOLERANCE, Histogram
from heplimits.histograms.windows import selected
from heplimits.models.workspace.records import (
    Channel,
    Histosys,
    Modifier,
    Normfactor,
    Normsys,
    Observation,
    Sample,
    Scales,
    Staterror,
    Templates,
)

SIGNAL = "signal"


@dataclass(frozen=True, kw_only=True)
class ChannelInputs:
    """What the user gave for one channel. Uncertainties are by name, then by sample."""

    name: str
    data: Any
    samples: Mapping[str, Any]
    variations: Mapping[str, Mapping[str, Any]]
    normalisations: Mapping[str, Mapping[str, Any]]
    factors: Mapping[str, str]
    """The free parameter that scales each sample, if one does."""
    mc_statistics: bool
    range: ArrayLike | None
    mask: ArrayLike | None
    flow: Flow


class BuiltChannel:
    """The ``channel``, its ``observation`` and the data ``histogram``. Masked bins are left out."""

    def __init__(self, inputs: ChannelInputs) -> None:
        self._inputs = inputs
        with self._place("the data"):
            self._all_bins = read_histogram(inputs.data, flow=inputs.flow)
            self.histogram = selected(self._all_bins, inputs.range, inputs.mask)
            if self.histogram.is_weighted:
                raise InputError(
                    "the events are weighted, but a workspace holds Poisson counts; to treat "
                    "simulated yields as counts, give (counts, edges)"
                )
        self._kept = ~self.histogram.masked
        self.observation = Observation(inputs.name, self.histogram.counts[self._kept].tolist())
        self.channel = Channel(inputs.name, [self._sample(name) for name in inputs.samples])
        self._check_background()

    def _sample(self, name: str) -> Sample:
        inputs, modifiers = self._inputs, list[Modifier]()
        with self._place(f"sample {name!r}"):
            found = self._read(inputs.samples[name], "sample" if inputs.mc_statistics else "shape")
        nominal = found.counts[self._kept]
        if name in inputs.factors:
            modifiers.append(Normfactor(inputs.factors[name], None))
        for systematic, size in _for_sample(inputs.normalisations, name):
            with self._place(f"sample {name!r}, normalisation {systematic!r}"):
                modifiers.append(Normsys(systematic, _scales(size)))
        for systematic, pair in _for_sample(inputs.variations, name):
            with self._place(f"sample {name!r}, variation {systematic!r}"):
                modifiers += _variation(systematic, nominal, *self._up_and_down(pair, nominal))
        if inputs.mc_statistics and _knows_its_statistics(found):
            # The signal has factors of its own: in a shared one, its arbitrary normalisation
            # would dilute the background's uncertainty.
            factors = f"staterror_{'signal_' * (name == SIGNAL)}{inputs.name}"
            modifiers.append(Staterror(factors, np.sqrt(found.variances[self._kept]).tolist()))
        return Sample(name, nominal.tolist(), modifiers)

    def _read(self, source: Any, role: Role) -> Histogram:
        found, data = read_histogram(source, flow=self._inputs.flow, role=role), self._all_bins
        if len(found) != len(data):
            raise InputError(f"there are {len(found)} bins, but the data have {len(data)}")
        shifts = np.abs(found.edges - data.edges)
        moved = np.maximum(shifts[1:], shifts[:-1]) > EDGE_TOLERANCE * data.widths
        for index in np.flatnonzero(moved).tolist():
            raise InputError(f"{found.place(index)} is not the data's {data.place(index)}")
        if found.categories and data.categories and found.categories != data.categories:
            raise InputError("the bins do not have the data's names, in the data's order")
        if (found.masked & ~data.masked).any():
            raise InputError("bins are masked that the data have; use the option mask=")
        return selected(found, self._inputs.range, None)

    def _up_and_down(self, pair: Any, nominal: Floats) -> tuple[Floats, Floats]:
        if not isinstance(pair, Sequence) or isinstance(pair, str) or len(pair) != 2:
            raise InputError("expected two histograms (up, down), or (up, None) to mirror one")
        up = self._read(pair[0], "shape").counts[self._kept]
        if pair[1] is None:
            return up, np.maximum(2 * nominal - up, np.minimum(nominal, 0.0))
        return up, self._read(pair[1], "shape").counts[self._kept]

    def _check_background(self) -> None:
        samples = [sample.data for sample in self.channel.samples if sample.name != SIGNAL]
        total = np.sum(samples, axis=0) if samples else np.zeros(0)
        for index in np.flatnonzero(total < 0):
            place = self.histogram.place(np.flatnonzero(self._kept)[index])
            raise InputError(
                f"channel {self._inputs.name!r}: the backgrounds sum to {total[index]:g} in "
                f"{place}; merge it with a neighbour, or mask it"
            )

    @contextmanager
    def _place(self, what: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"channel {self._inputs.name!r}, {what}: {error}") from error


def _for_sample(table: Mapping[str, Mapping[str, Any]], sample: str) -> list[tuple[str, Any]]:
    return [(name, by_sample[sample]) for name, by_sample in table.items() if sample in by_sample]


def _scales(size: Any) -> Scales:
    numbers = as_floats(size, "the size")
    factors = np.array([1 + numbers, 1 - numbers]) if numbers.ndim == 0 else numbers
    if factors.shape != (2,) or factors.min() <= 0:
        raise InputError(
            "expected a fraction below 1, such as 0.1, or two positive factors (up, down), such "
            f"as (1.1, 0.9), but got {size!r:.100}"
        )
    return Scales(*factors.tolist())


def _variation(name: str, nominal: Floats, up: Floats, down: Floats) -> list[Modifier]:
    """The change of the sum as a factor, which stays positive, and the rest as a shape."""
    sums = np.array([nominal.sum(), up.sum(), down.sum()])
    if sums.min() <= 0:
        return [Histosys(name, Templates(up.tolist(), down.tolist()))]
    hi, lo = (sums[1:] / sums[0]).tolist()
    modifiers: list[Modifier] = [Normsys(name, Scales(hi, lo))]
    if not np.allclose([up / hi, down / lo], nominal, rtol=1e-12, atol=0):
        modifiers.append(Histosys(name, Templates((up / hi).tolist(), (down / lo).tolist())))
    return modifiers


def _knows_its_statistics(sample: Histogram) -> bool:
    """Fractional yields that equal their variances were written into the bins, not filled."""
    is_filled = sample.is_weighted or (sample.counts % 1 == 0).all()
    return bool(is_filled and sample.variances.any())
