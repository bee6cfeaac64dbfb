"""The maximum-likelihood fit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.fitting.covariance import Covariance
from heplimits.fitting.engine import Minimum
from heplimits.inference.intervals import minos_interval
from heplimits.inference.profile import Profile
from heplimits.inference.results import IntervalResult, range_notes
from heplimits.levels import ONE_SIGMA, check_level
from heplimits.models.base import Model, check_model
from heplimits.models.parameters import NamedValues
from heplimits.results.base import Result
from heplimits.results.rounding import number, percent, with_error, with_interval
from heplimits.results.summary import Summary, Table

_TOLERANCE = 1e-13
"""Tighter than for tests, since values are only as good as the root of this."""

_COVARIANCE_NOTES = {
    "fisher": "The Hessian is not positive definite here, so errors are the expected ones.",
    "singular": "The data do not determine the parameters whose errors are infinite.",
}


class FitResult(Result):
    """A converged fit. A fit that does not converge raises an error instead."""

    model: Model = field(repr=False)
    minimum: Minimum = field(repr=False)
    curvature: Covariance = field(repr=False)
    minos: Mapping[str, IntervalResult]

    @property
    def values(self) -> NamedValues:
        """The best-fit values, by name. ``values.array`` is the vector."""
        return NamedValues(self.model.parameters, self.minimum.values)

    @cached_property
    def errors(self) -> NamedValues:
        """The parabolic errors, by name: 0 for a fixed parameter."""
        return NamedValues(self.model.parameters, np.sqrt(self.curvature.variances))

    @property
    def covariance(self) -> Floats:
        """The covariance matrix, in the order of ``model.parameters.names``."""
        return self.curvature.matrix

    @cached_property
    def correlation(self) -> Floats:
        """The correlation matrix. Fixed and undetermined parameters correlate with nothing."""
        errors = self.errors.array
        inverse = 1 / np.where(errors > 0, errors, np.inf)
        correlation: Floats = np.nan_to_num(self.covariance) * inverse * inverse[:, None]
        np.fill_diagonal(correlation, 1.0)
        return correlation

    @property
    def twice_nll(self) -> float:
        """-2 ln L at the minimum, with pyhf's constants."""
        return self.minimum.deviance + self.model.nll_offset

    @property
    def valid(self) -> bool:
        """Whether the data determine every free parameter."""
        return self.curvature.kind != "singular"

    @cached_property
    def at_bound(self) -> tuple[str, ...]:
        """The free parameters that sit on one of their bounds."""
        parameters, values = self.model.parameters, self.minimum.values
        on_bound = ((values <= parameters.lower) | (values >= parameters.upper)) & ~parameters.fixed
        return tuple(parameters.names[index] for index in np.flatnonzero(on_bound))

    @cached_property
    def at_zero_yield(self) -> tuple[str, ...]:
        """The places where the fit has pushed the expected yield down to 0."""
        return self.model.zero_yields(self.minimum.values)

    @property
    def on_boundary(self) -> bool:
        """Whether the minimum is on a bound or at a yield of 0, where errors mean little."""
        return bool(self.at_bound or self.at_zero_yield)

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of the numbers should know."""
        model, notes = self.model, []
        if self.at_bound:
            notes.append(f"On a bound: {', '.join(self.at_bound)}. Prefer MINOS intervals.")
        if self.at_zero_yield:
            notes.append(f"On the boundary where the yield is 0: {'; '.join(self.at_zero_yield)}.")
        if self.curvature.kind in _COVARIANCE_NOTES:
            notes.append(_COVARIANCE_NOTES[self.curvature.kind])
        if model.poi is not None and model.has_poi:
            notes += range_notes(model, self.values[model.poi])
        return tuple(notes)

    def json_fields(self) -> dict[str, Any]:
        flags = "valid", "on_boundary", "at_bound", "at_zero_yield", "notes"
        return {
            "twice_nll": self.twice_nll,
            "mle_parameters": self.values.grouped(),
            "uncertainties": self.errors.grouped(),
            "minos": self.minos,
            "covariance_from": self.curvature.kind,
            **{name: getattr(self, name) for name in flags},
        }

    def summary(self) -> Summary:
        parameters = self.model.parameters
        header = ["parameter", "value"]
        header += [f"MINOS, {percent(found.cl)}" for found in self.minos.values()][:1]
        rows = [self._row(name)[: len(header)] for name in parameters.names]
        rows.sort(key=lambda row: row[0] != self.model.poi)
        title = f"Fit: -2 ln L = {self.twice_nll:.4f}" + ("" if self.valid else " (not valid)")
        return Summary(title, [Table(rows, header)], self.notes)

    def _row(self, name: str) -> list[str]:
        value, parameters = self.values[name], self.model.parameters
        if parameters.fixed[parameters.index(name)]:
            return [name, f"{number(value)} (fixed)", ""]
        minos = ""
        if name in self.minos:
            found = self.minos[name]
            minos = with_interval(value, found.lower, found.upper)
            minos += " (at a bound)" * (found.at_lower_bound or found.at_upper_bound)
        return [name, with_error(value, self.errors[name]), minos]


def fit(
    model: Model,
    *,
    minos: Sequence[str] | bool = (),
    fixed: Mapping[str, ArrayLike] | None = None,
    cl: float = ONE_SIGMA,
) -> FitResult:
    """Maximise the likelihood, within the parameters' bounds and with no negative yield.

    Args:
        model: Any model.
        minos: The parameters that get MINOS intervals, or True for all free ones.
        fixed: Parameters to hold at the given values.
        cl: The level of the MINOS intervals.
    """
    check_model(model)
    if fixed:
        model = model.with_parameters(fixed=fixed)
    best = model.best_fit(_TOLERANCE)
    intervals: dict[str, IntervalResult] = {}
    if minos:
        best, intervals = _run_minos(model, best, _minos_indices(model, minos), check_level(cl))
    curvature = model.covariance(model.data, best.values, *model.parameters.bounds)
    return FitResult(model=model, minimum=best, curvature=curvature, minos=intervals)


def minuit(model: Model) -> Any:
    """An `iminuit.Minuit` for -2 ln L, with its gradient, standing at the best fit."""
    from heplimits.fitting.minuit import new_minuit

    best = fit(model)
    errors = best.errors.array
    return new_minuit(
        lambda x: float(model.evaluate(model.data, x).deviance[0]) + model.nll_offset,
        lambda x: model.evaluate(model.data, x, gradient=True).gradient[0],
        names=model.parameters.names,
        values=best.minimum.values,
        steps=np.where((errors > 0) & (errors < np.inf), errors, 0.1),
        bounds=model.parameters.bounds,
    )


def _minos_indices(model: Model, minos: Sequence[str] | bool) -> list[int]:
    parameters = model.parameters
    if isinstance(minos, bool):
        return [int(index) for index in np.flatnonzero(~parameters.fixed)]
    indices: list[int] = []
    for name in minos if isinstance(minos, Iterable) and not isinstance(minos, str) else [minos]:
        named = np.atleast_1d(np.arange(len(parameters))[parameters.place(name)])
        if parameters.fixed[named].all():
            raise InputError(f"{name!r} is fixed, so it has no MINOS interval")
        indices += named[~parameters.fixed[named]].tolist()
    return indices


def _run_minos(
    model: Model, best: Minimum, indices: list[int], cl: float
) -> tuple[Minimum, dict[str, IntervalResult]]:
    """When one interval finds a lower minimum, all the others are redone around it."""
    parameters, intervals, pending = model.parameters, {}, list(indices)
    while pending:
        index = pending.pop(0)
        bounds = parameters.lower.item(index), parameters.upper.item(index)
        profile = Profile(model, model.data, index, *bounds, best)
        intervals[parameters.names[index]] = minos_interval(profile, cl)
        if profile.improvements:
            best, pending = profile.best, [other for other in indices if other != index]
    return best, intervals
