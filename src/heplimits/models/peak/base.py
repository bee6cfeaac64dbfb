"""What the binned and the unbinned peak model have in common."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Floats, as_floats
from heplimits.errors import ComputationError, InputError
from heplimits.fitting.batches import YIELD_TOLERANCE
from heplimits.fitting.engine import Minimum
from heplimits.models.base import TOLERANCE, Model, Values
from heplimits.models.peak import positivity
from heplimits.models.peak.engines import component_rows
from heplimits.models.peak.settings import check_domains
from heplimits.models.peak.spectrum import Spectrum

if TYPE_CHECKING:
    from heplimits.models.peak.binned import BinnedPeakModel

_FLAT_VALLEY_TOLERANCES = (1e-9, 1e-5, 1e-3)
"""For parameters that the data barely tell apart, such as those of a weak peak's tail."""
_SLACK = 1e-4
"""The part of its highest value by which such a loose fit may take the density below 0."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PeakModel(Model):
    """Signals on backgrounds, over a fit range. `hl.peak_model` builds one."""

    spectrum: Spectrum
    hints: Floats
    """The start values that the user gave, and NaN for those that are to be found."""

    @property
    @abstractmethod
    def mask(self) -> tuple[tuple[float, float], ...]:
        """The windows that the fit leaves out."""

    @abstractmethod
    def binned(self, bins: ArrayLike | None = None) -> "BinnedPeakModel":
        """The model of the histogrammed events, with the same parameters and start values.

        ``bins`` is a number of bins, or their edges. A binned model stays as it is.
        """

    @abstractmethod
    def with_start_values(self) -> Self:
        """The same model, starting from the lowest minimum that a search of its data finds."""

    @abstractmethod
    def _guards(self, values: Floats) -> tuple[Floats, Floats]:
        """The rows of the guards, and their derivatives."""

    @abstractmethod
    def _with_spectrum(self, spectrum: Spectrum, data: Floats) -> Self:
        """The model of ``data``, for a spectrum that differs in its guards alone."""

    @property
    def _is_guarded(self) -> bool:
        """Whether the density must stay positive."""
        return True

    @property
    def fit_range(self) -> tuple[float, float]:
        """The range in which yields count events."""
        return self.spectrum.axis.low, self.spectrum.axis.high

    def density(self, x: ArrayLike, values: Values | None = None) -> dict[str, Floats]:
        """The events per unit of x of each signal and each background."""
        points = as_floats(x, "x")
        rows = component_rows(
            self.spectrum, self.vector(values), np.array(self.fit_range), points.ravel()
        )
        return self.spectrum.by_name(rows[:, 1:].reshape(len(rows), *points.shape))

    @property
    def default_expected_poi(self) -> None:
        return None

    def floating_shape(self) -> list[str]:
        """The parameters that nothing would determine, were the POI a yield of 0."""
        spectrum, parameters = self.spectrum, self.parameters
        if self.poi_index not in spectrum.first:
            return []
        places = spectrum.shape_places(spectrum.first.index(self.poi_index))
        indices = range(places.start, places.stop)
        return [parameters.names[index] for index in indices if self.floats(index)]

    def floats(self, index: int) -> bool:
        """Whether a parameter is neither fixed nor constrained."""
        return not self.parameters.fixed[index] and index not in self.constraints.parameter

    def check_testable(self) -> None:
        if names := self.floating_shape():
            raise InputError(
                f"limits and significances need the signal's shape fixed or constrained, but "
                f"{', '.join(map(repr, names))} can float: the peak could leave the range or "
                "flatten, and a local significance would pass for a global one. Fix or constrain "
                "the shape, or use a mass scan (hl.mass_scan, or heplimits peak --scan)"
            )

    def significance_notes(self) -> tuple[str, ...]:
        spectrum, constraints, mean = self.spectrum, self.constraints, self.poi_index + 1
        for k in spectrum.peaks:
            room = constraints.width[constraints.parameter == mean].sum()
            widths = room / spectrum.mean_and_width(k, self.parameters.initial)[1]
            if spectrum.first[k] + 1 == mean and widths > 1 and not self.parameters.fixed[mean]:
                note = (
                    f"This is a local significance: its constraint lets the peak move by "
                    f"{widths:.2g} times its width. For the global one, use a mass scan."
                )
                return (note,)
        return ()

    def physical(self) -> Self:
        """With each signal's yield from 0 up, unless the user has given it a lower bound."""
        parameters = self.parameters
        bounds = {
            parameters.names[index]: (0.0, parameters.upper.item(index))
            for index, component in zip(self.spectrum.first, self.spectrum.components, strict=False)
            if component.is_signal
            and parameters.lower[index] == -math.inf
            and parameters.upper[index] > 0
        }
        return self.with_parameters(bounds=bounds)

    def with_parameters(
        self,
        *,
        fixed: Mapping[str, ArrayLike] | None = None,
        free: Sequence[str] = (),
        initial: Mapping[str, ArrayLike] | None = None,
        bounds: Mapping[str, tuple[float, float]] | None = None,
    ) -> Self:
        model = super().with_parameters(fixed=fixed, free=free, initial=initial, bounds=bounds)
        check_domains(self.spectrum.variables, model.parameters)
        hints = self.hints.copy()
        for name in [free] if isinstance(free, str) else free:
            hints[self.parameters.index(name)] = np.nan
        for name in [*(initial or {}), *(fixed or {})]:
            index = self.parameters.index(name)
            hints[index] = model.parameters.initial[index]
        return replace(model, hints=hints).restarted()

    def restarted(self) -> Self:
        """With new start values if a peak floats. Otherwise the old ones are as good."""
        places = (self.spectrum.shape_places(k) for k in self.spectrum.peaks)
        if any(self.floats(index) for place in places for index in range(place.start, place.stop)):
            return self.with_start_values()
        return self

    def starting_at(self, values: Floats) -> Self:
        """The same model with these start values."""
        return replace(self, parameters=replace(self.parameters, initial=values))

    def zero_yields(self, values: Floats) -> tuple[str, ...]:
        rows, slopes = self._guards(values)
        # A lone peak's far tail is as good as 0, but holds no parameter back.
        pull = np.abs(slopes) @ np.where(self.parameters.fixed, 0.0, np.abs(values))
        touches = (rows <= YIELD_TOLERANCE) & (pull > 1e4 * YIELD_TOLERANCE)
        places = [self.spectrum.guard_place(guard) for guard in np.flatnonzero(touches).tolist()]
        if self._is_guarded and not places:
            x, depths = positivity.troughs(self.spectrum, values)
            places = [f"the density at {one:g}" for one in x[depths < positivity.ROUNDING]]
        return tuple(dict.fromkeys(places))

    def minimise(
        self,
        data: Floats,
        start: Floats,
        lower: Floats,
        upper: Floats,
        tolerance: float = TOLERANCE,
    ) -> Minimum:
        found = super().minimise(data, start, lower, upper, tolerance)
        negative_places = partial(positivity.negative_places, self.spectrum, found.values)
        if not (self._is_guarded and found.deviance < math.inf and len(negative_places())):
            return found
        positive = self._fit_by_exchange(data, found.values, lower, upper, tolerance)
        if not math.isnan(positive.deviance):
            return positive
        for place in negative_places(_SLACK):
            raise ComputationError(
                f"no fit that keeps the density positive at {place:g} converged; bound the "
                "signal's yield at 0, or choose a simpler background"
            )
        return found

    def _retry(
        self, data: Floats, start: Floats, lower: Floats, upper: Floats, tolerance: float
    ) -> Minimum:
        """Other starts can lose the peak, so they come last."""
        found = self._attempt_with_slack(data, start, lower, upper, tolerance)
        if math.isnan(found.deviance) and self._is_guarded:
            found = self._fit_by_exchange(data, start, lower, upper, tolerance)
        if not math.isnan(found.deviance):
            return found
        tolerance = max(tolerance, _FLAT_VALLEY_TOLERANCES[1])
        return super()._retry(data, start, lower, upper, tolerance)

    def _attempt_with_slack(
        self, data: Floats, start: Floats, lower: Floats, upper: Floats, tolerance: float
    ) -> Minimum:
        for looser in sorted({max(value, tolerance) for value in _FLAT_VALLEY_TOLERANCES}):
            found = self._attempt(data, start, lower, upper, looser)
            if not math.isnan(found.deviance):
                break
        return found

    def _fit_by_exchange(
        self, data: Floats, start: Floats, lower: Floats, upper: Floats, tolerance: float
    ) -> Minimum:
        def fit(spectrum: Spectrum, values: Floats) -> Minimum:
            model = self._with_spectrum(spectrum, data)
            return model._attempt_with_slack(model.data, values, lower, upper, tolerance)

        return positivity.fit_by_exchange(self.spectrum, start.clip(lower, upper), fit)

    def _other_starts(self, start: Floats) -> Iterator[Floats]:
        """A mean moves by a part of its peak's width: a tenth of itself would lose the peak."""
        spectrum, initial = self.spectrum, self.parameters.initial
        yield initial
        rng = np.random.default_rng(0)
        for centre in (start, initial) * 3:
            sizes = 0.1 * np.abs(centre)
            for k in spectrum.peaks:
                sizes[spectrum.first[k]] += 1.0
                sizes[spectrum.first[k] + 1] = 0.3 * spectrum.mean_and_width(k, centre)[1]
            moved = centre + sizes * rng.standard_normal(len(centre))
            yield np.where(self.parameters.fixed, centre, moved.clip(*self.parameters.bounds))

    def _describe(self, data: str) -> str:
        low, high = self.fit_range
        names = ", ".join(self.parameters.names)
        return f"<{type(self).__name__}: {data} from {low:g} to {high:g}; parameters {names}>"
