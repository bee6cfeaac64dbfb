"""The fit around which impacts and uncertainties are measured.

A parameter that sits on a bound does not move when others do, so every impact on it would be 0.
"""

import math
from dataclasses import replace
from typing import NamedTuple

from heplimits.arrays import Floats
from heplimits.errors import ComputationError, InputError
from heplimits.inference.fit import FitResult, fit
from heplimits.inference.intervals import free_profile, profile_interval
from heplimits.models.base import Model, check_model

_NUDGE = 0.01
"""In units of the parameter's error."""


class Reference(NamedTuple):
    """A fit in which the parameter at ``position`` can move both ways."""

    fit: FitResult
    position: int
    bounds: tuple[float, float]
    """The parameter's own bounds, which the fit does not have."""
    asimov_poi: float | None
    """The POI of the Asimov data that replace the model's own, if any do."""

    @property
    def name(self) -> str:
        return self.fit.model.parameters.names[self.position]

    @property
    def value(self) -> float:
        return self.fit.minimum.values.item(self.position)

    @property
    def error(self) -> float:
        return self.fit.errors.array.item(self.position)

    def passes_bound(self, lowest: float, highest: float) -> bool:
        """Whether results that span these values needed the bounds to be freed."""
        return bool(lowest < self.bounds[0] or highest > self.bounds[1])

    def notes(self, *, bound_freed: bool) -> tuple[str, ...]:
        """What was done to let the parameter move."""
        notes = []
        if self.asimov_poi is not None:
            notes.append(
                f"The fit to the data stops where a yield is 0, so {self.name} cannot move. These "
                f"results are for Asimov data with {self.fit.model.poi} = {self.asimov_poi:.4g}."
            )
        if bound_freed:
            low, high = self.bounds
            notes.append(
                f"The bounds of {self.name}, [{low:g}, {high:g}], were freed: they would have "
                "stopped it from moving."
            )
        return (*notes, *self.fit.notes)


def as_fit(source: Model | FitResult) -> FitResult:
    """The fit of a model, or a fit that is done already."""
    return source if isinstance(source, FitResult) else fit(source)


def reference_fit(model: Model, parameter: str | None) -> Reference:
    """Fit without the bounds of ``parameter``; if a yield of 0 still holds it, fit Asimov data."""
    check_model(model)
    parameters = model.parameters
    index = model.poi_index if parameter is None else parameters.index(parameter)
    name = parameters.names[index]
    if parameters.fixed[index]:
        raise InputError(f"{name!r} is fixed, so nothing can move it")
    unbounded = model.with_parameters(bounds={name: (-math.inf, math.inf)})
    start = model.best_fit().values
    found, asimov_poi = fit_from(unbounded, start), None
    if _is_held_by_a_yield(found, index) and model.has_poi:
        start[model.poi_index] = asimov_poi = _visible_signal(model)
        found = fit_from(replace(unbounded, data=model.expected_data(start)), start)
    if found.errors.array[index] == math.inf:
        raise ComputationError(
            f"the data do not determine {name!r}; `heplimits inspect` names the parameters that "
            "cannot be told apart"
        )
    if _is_held_by_a_yield(found, index):
        raise ComputationError(
            f"{name!r} cannot move, since the yield is 0 in {found.at_zero_yield[0]}; "
            "use Asimov data"
        )
    bounds = parameters.lower.item(index), parameters.upper.item(index)
    return Reference(found, index, bounds, asimov_poi)


def fit_from(model: Model, start: Floats) -> FitResult:
    """The fit that starts at ``start``."""
    bounds = model.parameters.bounds
    best = model.minimise(model.data, start, *bounds, 1e-13)
    curvature = model.covariance(model.data, best.values, *bounds)
    return FitResult(model=model, minimum=best, curvature=curvature, minos={})


def _is_held_by_a_yield(found: FitResult, index: int) -> bool:
    """Whether a small step of the parameter, one way or the other, lifts a yield off 0."""
    empty, error = set(found.at_zero_yield), found.errors.array.item(index)
    if not empty:
        return False
    step = _NUDGE * (error if 0 < error < math.inf else 1.0)
    for move in (step, -step):
        moved = found.minimum.values.copy()
        moved[index] += move
        if empty - set(found.model.zero_yields(moved)):
            return True
    return False


def _visible_signal(model: Model) -> float:
    """The nominal signal; for a model that has none, the largest that the data allow."""
    nominal = model.default_expected_poi
    return profile_interval(free_profile(model, None), 0.95).upper if nominal is None else nominal
