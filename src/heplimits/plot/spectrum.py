"""A model's data and yields, laid out along one axis for drawing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Floats
from heplimits.errors import InputError, check_choice
from heplimits.fitting.structure import GAUSSIAN
from heplimits.histograms.reading import read_histogram
from heplimits.histograms.record import Histogram
from heplimits.inference.prediction import Prediction
from heplimits.models.binned import BinnedModel
from heplimits.models.peak.binned import BinnedPeakModel
from heplimits.plot.guides import finite


class Spectrum(NamedTuple):
    """Each array has a value for every bin of ``data``: NaN where the model has no such bin."""

    data: Histogram
    total: Floats
    errors: Floats
    samples: Mapping[str, Floats]
    ranking: tuple[str, ...]
    """All samples of the model, the most prominent first, whatever the channel or the fit."""
    signals: frozenset[str] = frozenset()
    """A peak model's signals, or the samples that depend on the POI."""
    channels: Mapping[str, tuple[float, float]] = {}
    """Where each channel lies, if there are several."""

    @property
    def has_errors(self) -> bool:
        """Whether there is a band to draw."""
        return bool((self.errors > 0).any())

    def band(self, total: Floats, errors: Floats) -> Floats:
        """The rows ``total -+ errors``, but no expected count is ever negative."""
        ends = np.array([total - errors, total + errors])
        return ends if self.data.is_gaussian else np.maximum(ends, 0.0)


def spectrum_of(
    prediction: Prediction, channel: str | Sequence[str] | None, edges: ArrayLike | None
) -> Spectrum:
    """One channel on its own axis, or several end to end."""
    model = prediction.model
    names = [channel] if isinstance(channel, str) else list(channel or model.channels)
    for name in names:
        check_choice("channel", name, model.channels)
    sizes = [len(model.data[model.channels[name]]) for name in names]
    axis = _axis(model, names, sum(sizes), edges)
    modelled = ~axis.masked if len(axis) > sum(sizes) else slice(None)

    def joined(parts: Sequence[Floats]) -> Floats:
        values = np.full(len(axis), np.nan)
        values[modelled] = np.concatenate(parts)
        return values

    by_channel = model.sample_yields(prediction.values)
    samples = {
        sample: joined(
            [by_channel[c].get(sample, np.zeros(n)) for c, n in zip(names, sizes, strict=True)]
        )
        for sample in dict.fromkeys(sample for name in names for sample in by_channel[name])
    }
    if list(samples) == ["total"]:  # What a model without samples gives.
        samples = {}
    weights = model.likelihood.structure.weight * model.is_observed
    counts, weights = (joined([x[model.channels[n]] for n in names]) for x in (model.data, weights))
    stops = np.cumsum(sizes)
    spans = zip(axis.edges[stops - sizes].tolist(), axis.edges[stops].tolist(), strict=True)
    return Spectrum(
        data=_present_data(model, axis, counts, weights),
        total=joined([prediction.totals[name].values for name in names]),
        errors=finite(joined([prediction.totals[name].errors for name in names])),
        samples=samples,
        ranking=_ranking(model),
        signals=_signals(prediction),
        channels=dict(zip(names, spans, strict=True)) if len(names) > 1 else {},
    )


def _axis(model: BinnedModel, names: list[str], bins: int, edges: ArrayLike | None) -> Histogram:
    if len(set(names)) < len(names):
        raise InputError("a channel is named twice")
    if isinstance(model, BinnedPeakModel):
        if edges is not None:
            raise InputError("a peak model has its own edges; for an unbinned one, give bins=")
        return model.source
    known: Mapping[str, Histogram] = getattr(model, "histograms", {})
    if edges is None and len(names) == 1 and names[0] in known:
        return known[names[0]]
    if edges is not None:
        return read_histogram((np.zeros(bins), np.asarray(edges)))
    numbered = read_histogram((np.zeros(bins), np.arange(bins + 1) - 0.5))
    return replace(numbered, label=f"Bin of {names[0]}" if len(names) == 1 else "")


def _present_data(
    model: BinnedModel, axis: Histogram, counts: Floats, weights: Floats
) -> Histogram:
    """The model's data, which need not be those that it was built from."""
    if isinstance(model, BinnedPeakModel):
        return replace(model.histogram, is_gaussian=model.least_squares)
    masked = ~(weights > 0)
    counts = np.where(masked, 0.0, counts)
    is_gaussian = bool((model.likelihood.structure.term == GAUSSIAN).any())
    variances = 1 / np.where(masked, np.inf, weights) if is_gaussian else counts
    return replace(axis, counts=counts, variances=variances, masked=masked, is_gaussian=is_gaussian)


def _ranking(model: BinnedModel) -> tuple[str, ...]:
    shares: dict[str, float] = {}
    for samples in model.sample_yields().values():
        sizes = {name: np.abs(yields).sum() for name, yields in samples.items()}
        for name, size in sizes.items():
            shares[name] = shares.get(name, 0.0) + size / (sum(sizes.values()) or 1.0)
    return tuple(sorted(shares, key=lambda name: -shares[name]))


def _signals(prediction: Prediction) -> frozenset[str]:
    model, moved = prediction.model, prediction.values.copy()
    if isinstance(model, BinnedPeakModel):
        return frozenset(part.name for part in model.spectrum.components if part.is_signal)
    if model.poi is None or not model.has_poi:
        return frozenset()
    moved[model.parameters.place(model.poi)] += 1
    before, after = model.sample_yields(prediction.values), model.sample_yields(moved)
    return frozenset(
        sample
        for channel, samples in before.items()
        for sample, yields in samples.items()
        if not np.array_equal(yields, after[channel][sample])
    )
