"""``hl.peak_model``: from a histogram or events, and the names of shapes, to a model."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Floats
from heplimits.errors import InputError, check_choice
from heplimits.histograms.reading import Flow, histogram, is_histogram, read_histogram
from heplimits.histograms.windows import as_windows
from heplimits.models.peak import catalogue, shapes
from heplimits.models.peak.base import PeakModel
from heplimits.models.peak.binned import binned_model
from heplimits.models.peak.catalogue import Axis, Component
from heplimits.models.peak.settings import Resolved, Settings, resolve
from heplimits.models.peak.spectrum import Spectrum
from heplimits.models.peak.terms import least_squares_rows, poisson_rows
from heplimits.models.peak.unbinned import (
    EventLikelihood,
    UnbinnedPeakModel,
    checked_events,
    data_set,
)

LIKELIHOODS = ("poisson", "least-squares")
MOST_SHAPES = 30
HIGHEST_DEGREE = 12
_MOST_WIDTHS_OUT = 30
"""A Gaussian much further from the fit range has no area in it that a float can hold."""


def peak_model(
    data: Any,
    *,
    signal: Any = "gaussian",
    background: Any = "linear",
    degree: int | None = None,
    range: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    flow: Flow = "drop",
    likelihood: str = "poisson",
    errors: ArrayLike | None = None,
    initial: Mapping[str, float] | None = None,
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    constraints: Mapping[str, tuple[float, float]] | None = None,
    poi: str | None = None,
) -> PeakModel:
    """The model ``f(x) = yield * signal(x) + background_yield * background(x)``.

    Each shape has area 1 in the fit range. A histogram is fitted with a Poisson likelihood on
    the integrals of f over its bins, and events with the extended unbinned likelihood
    ``-ln L = integral of f - sum_i ln f(x_i)``. A signal's yield may be negative, but f is not.

    Args:
        data: Whatever `hl.histogram` takes, or an array of events.
        signal: ``"gaussian"``, ``"double-gaussian"``, ``"crystal-ball"``,
            ``"crystal-ball-high"``, ``"double-crystal-ball"``, ``"breit-wigner"`` or
            ``"voigt"``; a histogram as a template; a function ``cdf(x, ...)``, whose other
            arguments become parameters; a list of these; or None. The parameters of a second
            entry end in ``_2``, and so on.
        background: ``"constant"``, ``"linear"``, ``"polynomial"``, ``"exponential"``,
            ``"power-law"`` or ``"argus"``; or any other form that ``signal`` takes.
        degree: That of the polynomial, by default 2.
        range: The fit range. By default it is the whole histogram, or spans the events.
        mask: A window ``(low, high)`` to leave out of the fit, or a list of them.
        flow: ``"fold"`` adds a histogram's flow bins to its first and last.
        likelihood: ``"least-squares"`` for bins that are Gaussian measurements. They may be
            negative, and so may f.
        errors: For least squares, each bin's standard deviation, or one for all. By default
            they come from the histogram's variances.
        initial: Start values by name. The others are found.
        fixed: Values at which to hold parameters.
        bounds: ``(lower, upper)`` by name. None keeps the default of that end.
        constraints: Gaussian constraints ``(measured value, sigma)`` by name.
        poi: The parameter of interest, by default ``"yield"``.
    """
    check_choice("likelihood", likelihood, LIKELIHOODS)
    if errors is not None and likelihood != "least-squares":
        raise InputError("errors= is for likelihood='least-squares'")
    recipe = _Recipe(signal, background, degree, Settings(initial, fixed, bounds, constraints), poi)
    if not is_histogram(data):
        if likelihood != "poisson" or flow != "drop":
            raise InputError("least squares and flow bins need a histogram, but got events")
        return _unbinned(checked_events(data), recipe, range, mask).with_start_values()
    whole = read_histogram(data, flow=flow, role="data" if errors is None else "shape")
    source = histogram(whole, range=range, mask=mask)
    if source.categories:
        raise InputError("the bins have names, but a peak needs an axis of numbers")
    rows = poisson_rows(source) if likelihood == "poisson" else least_squares_rows(source, errors)
    axis = Axis(source.edges.item(0), source.edges.item(-1), 0.05 * source.widths.min())
    spectrum, settings, poi = recipe.build(axis, source.counts.sum(), signed=not rows.guarded)
    return binned_model(spectrum, source, rows, settings, poi).with_start_values()


class _Recipe:
    """The choices that do not depend on the data."""

    def __init__(
        self, signal: Any, background: Any, degree: int | None, settings: Settings, poi: str | None
    ) -> None:
        self.choices = {"signal": _listed(signal), "background": _listed(background)}
        self.settings, self.poi = settings, poi
        if not 1 <= sum(map(len, self.choices.values())) <= MOST_SHAPES:
            raise InputError(f"a model needs from 1 to {MOST_SHAPES} signals and backgrounds")
        names = [item.lower() for item in self.choices["background"] if isinstance(item, str)]
        if degree is not None and "polynomial" not in names:
            raise InputError("degree= is for background='polynomial'")
        self.degree = 2 if degree is None else degree
        if not isinstance(self.degree, Integral) or not 0 <= self.degree <= HIGHEST_DEGREE:
            raise InputError(f"degree is a whole number up to {HIGHEST_DEGREE}, not {degree!r}")

    def build(
        self, axis: Axis, events: float, *, signed: bool = False
    ) -> tuple[Spectrum, Resolved, str | None]:
        """The spectrum, its settings and its POI. A ``signed`` background may be negative."""
        components = [
            component
            for role, choices in self.choices.items()
            for number, choice in enumerate(choices, start=1)
            for component in catalogue.components(role, number, choice, axis, self.degree)
        ]
        settings = resolve(components, self.settings, events, signed=signed)
        spectrum = Spectrum(axis, tuple(components), settings.parameters)
        for k, component in enumerate(components):
            _check_custom(component, axis, settings.parameters.initial[spectrum.shape_places(k)])
        _check_peaks_in_range(spectrum)
        if self.poi is not None:
            settings.parameters.index(self.poi)
        return spectrum, settings, self.poi or ("yield" if self.choices["signal"] else None)


def _listed(choice: Any) -> list[Any]:
    """Several shapes, as opposed to one template in the form ``(counts, edges)``."""
    if not isinstance(choice, list | tuple):
        return [] if choice is None else [choice]
    counts = choice[0] if choice else None
    if isinstance(counts, np.ndarray | list | tuple) and all(map(np.isscalar, counts[:1])):
        return [choice]
    return list(choice)


def _check_peaks_in_range(spectrum: Spectrum) -> None:
    low, high = spectrum.axis[:2]
    for k in spectrum.peaks:
        mean, width = spectrum.mean_and_width(k, spectrum.parameters.initial)
        is_far = max(low - mean, mean - high) > _MOST_WIDTHS_OUT * width
        if is_far and spectrum.components[k].code == shapes.GAUSSIAN:
            raise InputError(
                f"the {spectrum.components[k].name} at {mean:g} is far outside the fit range, "
                f"{low:g} to {high:g}; are both in the same units?"
            )


def _check_custom(component: Component, axis: Axis, values: Floats) -> None:
    if component.custom is None:
        return
    x = np.linspace(axis.low, axis.high, 201)
    with np.errstate(all="ignore"):
        areas = component.custom.cumulative(x, values)
    if not np.isfinite(areas).all():
        place = x[np.isfinite(areas).argmin()]
        raise InputError(f"the cdf of the {component.name} is not finite at {place:g}")
    if (falls := np.diff(areas) < -1e-9 * np.ptp(areas)).any():
        place = x[falls.argmax()]
        raise InputError(f"the cdf of the {component.name} falls at {place:g}; is it a density?")
    if areas[-1] <= areas[0]:
        raise InputError(f"the {component.name} is 0 from {axis.low:g} to {axis.high:g}")


def _unbinned(
    events: Floats, recipe: _Recipe, window: ArrayLike | None, mask: ArrayLike | None
) -> UnbinnedPeakModel:
    ends = as_windows((-np.inf, np.inf) if window is None else window, "range")
    if len(ends) != 1:
        raise InputError("range is one pair (low, high); leave out parts of it with mask=")
    span = events.min(initial=np.inf), events.max(initial=-np.inf)
    low, high = np.where(np.isfinite(ends[0]), ends[0], span).tolist()
    if not low < high:
        raise InputError("the events span no range; give one with range=(low, high)")
    inside = int(np.count_nonzero((events >= low) & (events <= high)))
    spectrum, settings, poi = recipe.build(Axis(low, high, 1e-5 * (high - low)), inside)
    windows = as_windows([] if mask is None else mask, "mask")
    for start, end in windows[(windows[:, 1] <= low) | (windows[:, 0] >= high)]:
        raise InputError(f"the mask {start:g} to {end:g} is outside the range {low:g} to {high:g}")
    likelihood = EventLikelihood(spectrum, windows, settings.constraints)
    return UnbinnedPeakModel(
        parameters=settings.parameters,
        constraints=settings.constraints,
        data=data_set(likelihood, events, settings.auxiliary),
        poi=poi,
        spectrum=spectrum,
        hints=settings.hints,
        likelihood=likelihood,
    )
