"""How far a fit moves each nuisance parameter, and how much it narrows it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from heplimits.inference.diagnostics.reference import as_fit
from heplimits.inference.fit import FitResult
from heplimits.inference.prefit import prefit
from heplimits.models.base import Model
from heplimits.results.base import Result
from heplimits.results.rounding import with_error
from heplimits.results.summary import Summary, Table

_LARGE_PULL = 2.0
_STRONG_CONSTRAINT = 0.5


class Pull(NamedTuple):
    """One free parameter after the fit."""

    value: float
    error: float
    pull: float | None
    """``(value - pre-fit value) / pre-fit error``; None for a parameter with no constraint."""
    constraint: float | None
    """``error / pre-fit error``."""


class PullsResult(Result):
    """The pulls and constraints of a fit."""

    parameters: Mapping[str, Pull]
    notes: tuple[str, ...] = ()

    def json_fields(self) -> dict[str, Any]:
        rows = {name: row._asdict() for name, row in self.parameters.items()}
        return {"parameters": rows, "notes": self.notes}

    def summary(self) -> Summary:
        rows = [
            [name, with_error(row.value, row.error)]
            + (["", ""] if row.pull is None else [f"{row.pull:+z.2f}", f"{row.constraint:.2f}"])
            for name, row in self.parameters.items()
        ]
        table = Table(rows, ["parameter", "value", "pull", "constraint"])
        return Summary("Pulls and constraints, in units of the pre-fit error", [table], self.notes)


def pulls(source: Model | FitResult) -> PullsResult:
    """Each pull, ``(theta - theta_0) / sigma_0``, and each constraint, ``sigma / sigma_0``.

    ``theta_0 +- sigma_0`` is the auxiliary measurement, and ``theta +- sigma`` the result of the
    fit. Parameters with no constraint come first, and fixed ones are left out.

    Args:
        source: A fit, or a model to fit.
    """
    result = as_fit(source)
    rows = pull_rows(result)
    pulled = [name for name, row in rows.items() if abs(row.pull or 0.0) > _LARGE_PULL]
    narrowed = [name for name, row in rows.items() if (row.constraint or 1.0) < _STRONG_CONSTRAINT]
    notes = list(result.notes)
    if pulled:
        notes.append(f"Pulled by more than {_LARGE_PULL:g} sigma: {', '.join(pulled)}.")
    if narrowed:
        notes.append(f"Narrowed to less than half the pre-fit error: {', '.join(narrowed)}.")
    ordered = sorted(rows.items(), key=lambda item: item[1].pull is not None)
    return PullsResult(parameters=dict(ordered), notes=tuple(notes))


def pull_rows(result: FitResult) -> dict[str, Pull]:
    """The pull of each free parameter, in the model's order."""
    parameters, rows = result.model.parameters, {}
    numbers = np.column_stack([result.values.array, result.errors.array, *prefit(result.model)])
    for index in np.flatnonzero(~parameters.fixed).tolist():
        value, error, centre, width = numbers[index].tolist()
        scaled = ((value - centre) / width, error / width) if width else (None, None)
        rows[parameters.names[index]] = Pull(value, error, *scaled)
    return rows
