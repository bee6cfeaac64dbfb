"""Results as columns of unrounded numbers: what a spreadsheet and HEPData have in common."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from heplimits.errors import InputError
from heplimits.results.base import Result
from heplimits.results.rounding import percent

if TYPE_CHECKING:
    from heplimits.inference.diagnostics.breakdown import BreakdownResult
    from heplimits.inference.diagnostics.correlations import CorrelationsResult
    from heplimits.inference.diagnostics.impacts import ImpactsResult
    from heplimits.inference.diagnostics.pulls import PullsResult
    from heplimits.inference.diagnostics.yields import YieldsResult
    from heplimits.inference.grid.contours import ContourResult
    from heplimits.inference.grid.results import GridResult
    from heplimits.inference.prediction import Prediction, Yields

Cell = str | float | None

_BAND_NAMES = ("minus2", "minus1", "median", "plus1", "plus2")


class Column(NamedTuple):
    """One quantity. None marks a missing value."""

    name: str
    values: Sequence[Cell]
    errors: Sequence[float | None] | None = None
    error_kind: str = "total"


class Sheet(NamedTuple):
    """One table: ``keys`` say what each row is, and ``columns`` what was found for it."""

    name: str
    """Never from a user's file, since HEPData makes a file name of it."""
    description: str
    keys: Sequence[Column]
    columns: Sequence[Column]


def sheets_of(result: Result) -> list[Sheet]:
    """The tables of a result."""
    if type(result).__name__ not in _MAKERS:
        raise InputError(
            f"a {type(result).__name__} cannot be exported as columns; use its JSON form"
        )
    return list(_MAKERS[type(result).__name__](result))


def _estimates(prefix: str, found: Sequence[Any]) -> Iterator[Column]:
    """Observed and expected values. Rows may be None, and results may lack bands or errors."""
    errors = [getattr(one, "observed_error", None) for one in found]
    observed = [one and one.observed for one in found]
    yield Column(f"{prefix}_obs", observed, errors if any(errors) else None, "Monte Carlo")
    bounds = [getattr(one, "is_bound", False) for one in found]
    if any(bounds):
        yield Column(f"{prefix}_obs_is_bound", ["yes" if bound else "no" for bound in bounds])
    bands = [getattr(one, "expected", None) for one in found]
    for k, name in enumerate(_BAND_NAMES if any(bands) else ()):
        yield Column(f"{prefix}_exp_{name}", [band[k] if band else None for band in bands])


def _limit(result: Any) -> Iterator[Sheet]:
    keys = [Column("parameter", [result.poi])]
    yield Sheet("Upper limit", f"{result.summary().title}.", keys, [*_estimates("limit", [result])])


def _grid(result: "GridResult") -> Iterator[Sheet]:
    points = result.points
    keys = [Column("name", [point.name for point in points])]
    keys += [Column(label, result.coordinates.along(label)) for label in result.labels]
    columns = list(_estimates("CLs", [point.cls for point in points]))
    description = f"CLs at a signal strength of {result.test_poi:g}"
    if any(point.limit for point in points):
        columns += _estimates("limit", [point.limit for point in points])
        description += f", and {percent(result.cl)} CL upper limits on the signal strength"
    columns.append(Column("calculator", [point.calculator for point in points]))
    if result.failed:
        columns.append(Column("error", [point.error for point in points]))
    yield Sheet("Signal grid", f"{description}, for each signal point.", keys, columns)
    if result.contour is not None:
        yield from _contour(result.contour)


def _contour(result: "ContourResult") -> Iterator[Sheet]:
    """Each piece has a table of its own, so that no reader joins it to the next."""
    for curve, pieces in result.curves.items():
        name = "Contour " + curve.replace("+", "plus ").replace("-", "minus ")
        for number, piece in enumerate(pieces, 1):
            x, y = piece.T.tolist()
            yield Sheet(
                name + f" part {number}" * (len(pieces) > 1),
                f"{result.summary().title} ({curve}), from CLs interpolated in significance.",
                [Column(result.x, x)],
                [Column(result.y, y)],
            )


def _yields(result: "YieldsResult") -> Iterator[Sheet]:
    for stage, found in (("before", result.before), ("after", result.after)):
        description = " ".join([f"Yields {stage} the fit.", *result.notes])
        keys, columns = _yield_columns(found, result.sample_names, result.per_bin)
        yield Sheet(f"Yields {stage} the fit", description, keys, columns)


def _yield_columns(
    found: "Prediction", samples: Sequence[str], per_bin: bool
) -> tuple[list[Column], list[Column]]:
    observed = found.model.observed
    rows = [(name, b) for name in observed for b in range(len(observed[name]) if per_bin else 1)]

    def column(name: str, by_channel: dict[str, Any]) -> Column:
        pairs = [_yield(by_channel[channel], b if per_bin else None) for channel, b in rows]
        values, errors = zip(*pairs, strict=True)
        return Column(name, values, errors)

    keys = [Column("channel", [name for name, _ in rows])]
    keys += [Column("bin", [b for _, b in rows])] * per_bin
    counts = [float(observed[name][b] if per_bin else observed[name].sum()) for name, b in rows]
    columns = [Column("observed", counts), column("total", dict(found.totals))]
    for sample in samples:
        columns.append(column(sample, {name: found.samples[name].get(sample) for name in observed}))
    return keys, columns


def _yield(found: "Yields | None", b: int | None) -> tuple[float | None, float | None]:
    if found is None:
        return None, None
    return (found.sum, found.sum_error) if b is None else (found.values[b], found.errors[b])


def _records(name: str, result: Result, key: str, rows: Sequence[tuple[str, Any]]) -> Sheet:
    """A sheet from named rows, each a named tuple."""
    fields = rows[0][1]._fields if rows else ()
    columns = [Column(field, [getattr(row, field) for _, row in rows]) for field in fields]
    title, _, notes = result.summary()
    keys = [Column(key, [row_name for row_name, _ in rows])]
    return Sheet(name, " ".join([f"{title}.", *notes]), keys, columns)


def _pulls(result: "PullsResult") -> Iterator[Sheet]:
    yield _records("Pulls", result, "parameter", list(result.parameters.items()))


def _impacts(result: "ImpactsResult") -> Iterator[Sheet]:
    yield _records("Impacts", result, "parameter", list(result.impacts.items()))


def _breakdown(result: "BreakdownResult") -> Iterator[Sheet]:
    parts = [(name, getattr(result, name)) for name in ("total", "statistical", "systematic")]
    yield _records("Uncertainties", result, "source", [*parts, *result.groups.items()])


def _correlations(result: "CorrelationsResult") -> Iterator[Sheet]:
    names = np.array(result.names, dtype=object)
    keys = [
        Column("parameter", names.repeat(len(names)).tolist()),
        Column("with", np.tile(names, len(names)).tolist()),
    ]
    column = Column("correlation", result.matrix.ravel().tolist())
    yield Sheet("Correlations", "Correlations between the fitted parameters.", keys, [column])


# By name, so that exporting one kind of result does not import the code of all others.
_MAKERS: dict[str, Callable[[Any], Iterator[Sheet]]] = {
    "BreakdownResult": _breakdown,
    "ContourResult": _contour,
    "CorrelationsResult": _correlations,
    "CredibleLimit": _limit,
    "GridResult": _grid,
    "ImpactsResult": _impacts,
    "LimitResult": _limit,
    "PullsResult": _pulls,
    "YieldsResult": _yields,
}
