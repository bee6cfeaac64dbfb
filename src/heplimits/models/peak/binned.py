"""The peak model of a histogram."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.fitting.structure import GAUSSIAN
from heplimits.histograms.record import Histogram
from heplimits.models.base import Values
from heplimits.models.binned import BinnedModel
from heplimits.models.peak.base import PeakModel
from heplimits.models.peak.engines import Rows, component_rows, new_likelihood
from heplimits.models.peak.settings import Resolved
from heplimits.models.peak.spectrum import Spectrum
from heplimits.models.peak.starts import start_values
from heplimits.models.peak.weights import effective_events

CHANNEL = "data"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BinnedPeakModel(PeakModel, BinnedModel):
    """Each bin expects the integral of the density over it. The rows after the bins are guards."""

    source: Histogram
    """The histogram that the model was built from, which sets its bins and their weights."""
    rows: Rows

    @property
    def least_squares(self) -> bool:
        """Whether the bins are Gaussian measurements, which may be negative."""
        return not self.rows.guarded

    @property
    def edges(self) -> Floats:
        """The edges of the bins in the fit range."""
        return self.source.edges

    @property
    def mask(self) -> tuple[tuple[float, float], ...]:
        changes = np.flatnonzero(np.diff(self.source.masked, prepend=False, append=False))
        return tuple((low, high) for low, high in self.edges[changes].reshape(-1, 2).tolist())

    @property
    def histogram(self) -> Histogram:
        """The observed data, which need no longer be those of ``source``."""
        source, structure = self.source, self.likelihood.structure
        counts, weight = self.data[: len(source)].copy(), structure.weight[: len(source)]
        if np.array_equal(counts, source.counts) and not self.least_squares:
            return source
        scaled = np.where(structure.term[: len(source)] == GAUSSIAN, 1.0, counts)
        variances = scaled / np.where(weight > 0, weight, np.inf)
        return replace(source, counts=counts, variances=variances)

    @property
    def variances(self) -> Floats | None:
        """Of the observed bins; None for plain counts."""
        return self.histogram.variances if self.least_squares or self.source.is_weighted else None

    def sample_yields(self, values: Values | None = None) -> dict[str, dict[str, Floats]]:
        rows = component_rows(self.spectrum, self.vector(values), self.edges, np.empty(0))
        return {CHANNEL: self.spectrum.by_name(rows)}

    def binned(self, bins: ArrayLike | None = None) -> "BinnedPeakModel":
        if bins is not None:
            raise InputError("the model is binned already; rebin the histogram instead")
        return self

    def with_start_values(self) -> Self:
        return self.starting_at(start_values(self))

    def with_data(
        self, data: Mapping[str, ArrayLike] | ArrayLike, *, auxiliary: ArrayLike | None = None
    ) -> Self:
        """The same model with other counts in its bins, whose weights stay as they are."""
        return super().with_data(data, auxiliary=auxiliary).restarted()

    def place(self, datum: int) -> str:
        if datum < len(self.source):
            return self.source.place(datum)
        if datum < self.bins:
            return self.spectrum.guard_place(datum - len(self.source))
        return super().place(datum)

    def _with_spectrum(self, spectrum: Spectrum, data: Floats) -> Self:
        likelihood = new_likelihood(spectrum, self.rows, self.constraints)
        data = np.concatenate(
            [data[: len(self.source)], np.zeros(spectrum.guards), data[self.bins :]]
        )
        return replace(self, spectrum=spectrum, likelihood=likelihood, data=data)

    @property
    def _is_guarded(self) -> bool:
        return self.rows.guarded

    def _guards(self, values: Floats) -> tuple[Floats, Floats]:
        guards = slice(len(self.source), None)
        gain = effective_events(self.likelihood.structure)[guards]
        return gain * self.yields(values)[guards], gain[:, None] * self.jacobian(values)[guards]

    def __repr__(self) -> str:
        return self._describe(f"{self.is_observed.sum()} bins")


def binned_model(
    spectrum: Spectrum, source: Histogram, rows: Rows, settings: Resolved, poi: str | None
) -> BinnedPeakModel:
    """The model of ``source``, before any search for start values."""
    likelihood = new_likelihood(spectrum, rows, settings.constraints)
    guards = np.zeros(len(likelihood.structure.term) - len(source))
    return BinnedPeakModel(
        parameters=settings.parameters,
        constraints=settings.constraints,
        data=np.concatenate([source.counts, guards, settings.auxiliary]),
        poi=poi,
        channels={CHANNEL: slice(0, len(source))},
        likelihood=likelihood,
        spectrum=spectrum,
        hints=settings.hints,
        source=source,
        rows=rows,
    )
