"""How far each nuisance parameter can move the parameter of interest."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from heplimits.arrays import Floats, Indices
from heplimits.errors import ComputationError, check_choice
from heplimits.inference.diagnostics.pulls import pull_rows
from heplimits.inference.diagnostics.reference import Reference, fit_from, reference_fit
from heplimits.inference.fit import FitResult
from heplimits.inference.prefit import prefit
from heplimits.jobs.runner import Job
from heplimits.jobs.settings import Resources
from heplimits.models.base import Model
from heplimits.results.base import Result
from heplimits.results.rounding import part_format, with_error
from heplimits.results.summary import Summary, Table

METHODS = ("refit", "covariance")

_TOLERANCE = 1e-9
"""Of the refits. It leaves each impact good to about 3e-5 of the parameter's error."""
_LOWER_MINIMUM = 1e-6
_WORK_PER_BATCH = 20_000_000
"""In fits times parameters times data: a few tenths of a second."""
_MOST_HALVINGS = 20


class Impact(NamedTuple):
    """One nuisance parameter: its fit, as in `Pull`, and the four shifts that it causes."""

    value: float
    error: float
    pull: float | None
    constraint: float | None
    prefit_up: float | None
    """The shift when it is raised by its pre-fit error; None if it has no constraint."""
    prefit_down: float | None
    postfit_up: float
    """The shift when it is raised by its post-fit error."""
    postfit_down: float


class ImpactsResult(Result):
    """The impacts on one parameter."""

    parameter: str
    best_fit: float
    error: float
    method: str
    bound_freed: bool
    """The best fit, or a shifted one, lies beyond a bound that the model gives the parameter."""
    asimov_poi: float | None
    """The POI of the Asimov data that had to replace the model's own, if any did."""
    impacts: Mapping[str, Impact]
    """Ranked by the larger of the two post-fit shifts."""
    notes: tuple[str, ...] = ()

    def json_fields(self) -> dict[str, Any]:
        rows = [{"name": name, **row._asdict()} for name, row in self.impacts.items()]
        return {**super().json_fields(), "impacts": rows}

    def summary(self) -> Summary:
        style = part_format(self.error)
        rows = [
            [name, with_error(row.value, row.error)]
            + [
                "" if shift is None else f"{shift:+{style}}"
                for shift in (row.postfit_up, row.postfit_down, row.prefit_up, row.prefit_down)
            ]
            for name, row in self.impacts.items()
        ]
        header = ["parameter", "value", "post-fit up", "down", "pre-fit up", "down"]
        title = f"Impacts on {self.parameter} = {with_error(self.best_fit, self.error)}"
        return Summary(f"{title} ({self.method})", [Table(rows, header)], self.notes)


def impacts(
    model: Model,
    *,
    parameter: str | None = None,
    method: str = "refit",
    workers: int | None = None,
    progress: bool | None = None,
) -> ImpactsResult:
    """The shift of a parameter when each other one is held one error from its best fit.

    The pre-fit impact uses the width of the constraint, and the post-fit impact the error from
    the fit. The parameter's own bounds are freed, since on a bound it could not move. If a yield
    of 0 holds it instead, Asimov data with the nominal signal are used. The result says which.

    Args:
        model: Any model.
        parameter: The parameter that is shifted; by default the POI.
        method: ``"refit"`` does four fits for each nuisance parameter. ``"covariance"`` does
            none: a step ``d`` of parameter i shifts parameter p by ``d V_pi / V_ii``.
        workers: Threads for the refits; by default one to a core.
        progress: Whether to show a progress bar; by default only on a terminal.
    """
    check_choice("method", method, METHODS)
    reference = reference_fit(model, parameter)
    with Job("Impacts", Resources(workers, progress=progress), identity=tuple) as job:
        found = _refit_shifts(reference, job) if method == "refit" else _linear_shifts(reference)
    reference, result = found.reference, found.reference.fit
    names, fitted = model.parameters.names, pull_rows(result)
    rows = {}
    for k in np.argsort(-np.abs(found.shifts[:, 2:]).max(axis=1), kind="stable"):
        name, (before_up, before_down, up, down) = names[found.varied[k]], found.shifts[k].tolist()
        if fitted[name].pull is None:
            before_up = before_down = None
        rows[name] = Impact(*fitted[name], before_up, before_down, up, down)
    reach = reference.value + np.append(found.shifts, 0.0)
    bound_freed = reference.passes_bound(reach.min(), reach.max())
    notes = reference.notes(bound_freed=bound_freed)
    if len(found.shortened):
        listed = ", ".join(names[index] for index in found.shortened)
        notes += (f"Moved by less than a whole error, to stay within allowed values: {listed}.",)
    return ImpactsResult(
        parameter=reference.name,
        best_fit=reference.value,
        error=reference.error,
        method=method,
        bound_freed=bound_freed,
        asimov_poi=reference.asimov_poi,
        impacts=rows,
        notes=notes,
    )


class _Shifts(NamedTuple):
    reference: Reference
    varied: Indices
    shifts: Floats
    """A row for each varied parameter: pre-fit up and down, then post-fit up and down."""
    shortened: Indices


def _steps(reference: Reference) -> tuple[Indices, Floats]:
    """The other parameters that the data determine, and four steps for each."""
    after = reference.fit.errors.array
    varied = np.flatnonzero((after > 0) & (after < np.inf))
    varied = varied[varied != reference.position]
    before, after = prefit(reference.fit.model).errors[varied], after[varied]
    return varied, np.column_stack([before, -before, after, -after])


def _responses(result: FitResult, indices: Indices) -> Floats:
    """For each of ``indices``, how the minimum moves as that parameter does, to first order."""
    units = np.zeros((len(indices), len(result.model.parameters)))
    units[np.arange(len(indices)), indices] = 1 / result.curvature.variances[indices]
    return result.curvature.times(units)


def _linear_shifts(reference: Reference) -> _Shifts:
    varied, steps = _steps(reference)
    (response,) = _responses(reference.fit, np.array([reference.position]))
    slopes = response[varied] * reference.error**2 / reference.fit.curvature.variances[varied]
    return _Shifts(reference, varied, steps * slopes[:, None], varied[:0])


def _refit_shifts(reference: Reference, job: Job) -> _Shifts:
    result, (varied, steps) = reference.fit, _steps(reference)
    rows, columns = np.nonzero(steps)
    shifts, is_shortened = np.zeros_like(steps), np.zeros(len(varied), dtype=bool)
    size = max(_WORK_PER_BATCH // (len(result.model.parameters) * len(result.model.data)), 1)
    parts = [(rows[k : k + size], columns[k : k + size]) for k in range(0, len(rows), size)]
    refits = job.map(_refit, result, [(varied[part[0]], steps[part]) for part in parts])
    for part, (values, deviance, shortened) in zip(parts, refits, strict=True):
        if deviance.min() < result.minimum.deviance - _LOWER_MINIMUM:
            lower = fit_from(result.model, values[deviance.argmin()])
            return _refit_shifts(reference._replace(fit=lower), job)
        shifts[part] = values[:, reference.position] - reference.value
        is_shortened[part[0][shortened]] = True
    return _Shifts(reference, varied, shifts, varied[is_shortened])


def _refit(result: FitResult, batch: tuple[Indices, Floats]) -> tuple[Floats, Floats, Indices]:
    """Fit with each parameter held its step away: the values, deviances and shortened rows."""
    (held, steps), model, best = batch, result.model, result.minimum.values
    lower, upper = model.parameters.bounds
    wanted = best[held] + steps
    targets = wanted.clip(lower[held], upper[held])
    values, deviance = np.empty((len(held), len(best))), np.empty(len(held))
    pending = np.arange(len(held))
    for _ in range(_MOST_HALVINGS):
        indices, places = held[pending], (np.arange(len(pending)), held[pending])
        starts = best + _responses(result, indices) * (targets[pending] - best[indices])[:, None]
        low, high = np.tile(lower, (len(pending), 1)), np.tile(upper, (len(pending), 1))
        low[places] = high[places] = targets[pending]
        found = model.minimise_many(model.data, starts.clip(low, high), low, high, _TOLERANCE)
        values[pending], deviance[pending] = found.values, found.deviance
        # The likelihood is 0 where, say, the only background of a bin is switched off.
        pending = pending[found.deviance == np.inf]
        if not len(pending):
            break
        targets[pending] = (targets[pending] + best[held[pending]]) / 2
    for row in np.flatnonzero(~np.isfinite(deviance)):
        raise ComputationError(
            f"the fit with {model.parameters.names[held[row]]!r} at {targets[row]:g} did not "
            "converge; the method 'covariance' needs no refits"
        )
    return values, deviance, np.flatnonzero(targets != wanted)
