"""The result of a grid."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from heplimits.errors import as_mapping, check_choice
from heplimits.inference.grid.contours import ContourResult, trace_contours
from heplimits.inference.grid.planes import Coordinates, Plane, Selection, Value, describe
from heplimits.results.base import Result
from heplimits.results.rounding import measured, number, percent
from heplimits.results.summary import Summary, Table


class Estimate(NamedTuple):
    """CLs, or an upper limit."""

    observed: float
    expected: tuple[float, ...]
    """From -2 to +2 sigma."""
    observed_error: float | None
    """The Monte Carlo error, if toys were used."""
    is_bound: bool = False
    """Too few toys were as extreme as the data, and ``observed`` is only an upper bound."""


class GridPoint(NamedTuple):
    """One signal point. It has ``cls`` or an ``error``; or both, if only its limit failed."""

    name: str
    values: tuple[Value, ...]
    calculator: str | None
    cls: Estimate | None
    limit: Estimate | None
    error: str | None
    notes: tuple[str, ...]

    @property
    def cls_values(self) -> tuple[float, ...]:
        """The observed CLs, then the five expected values; nothing if the point failed."""
        return (self.cls.observed, *self.cls.expected) if self.cls else ()

    def json_fields(self) -> dict[str, Any]:
        """Only what the point has."""
        fields: dict[str, Any] = {"name": self.name, "values": self.values}
        for prefix, found in (("CLs", self.cls), ("limit", self.limit)):
            if found is not None:
                keys = f"{prefix}_obs", f"{prefix}_exp", f"{prefix}_obs_error"
                fields |= zip(keys, found[:3], strict=True)
                fields |= {f"{prefix}_obs_is_bound": True} if found.is_bound else {}
        optional = {"calculator": self.calculator, "error": self.error, "notes": self.notes}
        return fields | {key: value for key, value in optional.items() if value}


class GridResult(Result):
    """CLs, and on request limits, for the points of a patchset. ``result[name]`` is one point."""

    labels: tuple[str, ...]
    points: Sequence[GridPoint]
    test_poi: float
    cl: float
    statistic: str
    calculator: str
    """That of the points near a contour. Each point records its own."""
    seed: int
    selection: Selection
    notes: tuple[str, ...] = ()
    contour: ContourResult | None = None
    """The exclusion contour, if one was asked for. `exclusion` gives that of any plane."""

    def __getitem__(self, name: str) -> GridPoint:
        points = {point.name: point for point in self.points}
        check_choice("signal", name, points)
        return points[name]

    @property
    def failed(self) -> tuple[GridPoint, ...]:
        """The points that have an error."""
        return tuple(point for point in self.points if point.error)

    @property
    def coordinates(self) -> Coordinates:
        """The points' values, by label."""
        return Coordinates(self.labels, [point.values for point in self.points])

    def exclusion(
        self,
        *,
        x: str | None = None,
        y: str | None = None,
        select: Selection | None = None,
        log_x: bool = False,
        log_y: bool = False,
    ) -> ContourResult:
        """The observed and expected contours in one plane, interpolated in significance.

        Args:
            x: A label, or a difference such as ``"m1-m2"``; by default the first that varies.
            y: The same; by default the next.
            select: Which points to use, such as ``{"mn1": 60}`` or ``{"mn2-mn1": 130}``.
            log_x: Interpolate in the logarithm of x, as suits a coupling or a lifetime.
            log_y: The same for y.
        """
        select = as_mapping(select, "select")
        selected = self.coordinates.matching(select)
        kept = selected & np.array([point.cls is not None for point in self.points])
        x, y, places = self.coordinates.subset(kept).plane(Plane(x, y, log_x, log_y))
        missing = [self.points[k].name for k in np.flatnonzero(selected & ~kept).tolist()]
        return trace_contours(
            places,
            np.array([self.points[k].cls_values for k in np.flatnonzero(kept).tolist()]),
            axes=(x, y),
            is_log=(bool(log_x), bool(log_y)),
            cl=self.cl,
            selection=describe({**self.selection, **select}),
            notes=(f"The contours leave out {', '.join(missing)}.",) if missing else (),
        )

    def json_fields(self) -> dict[str, Any]:
        points = [point.json_fields() for point in self.points]
        return super().json_fields() | {"failed": len(self.failed), "points": points}

    def summary(self) -> Summary:
        has_limits = any(point.limit for point in self.points)
        header = ["signal", *self.labels, "CLs", "expected", *["limit", "expected"] * has_limits]
        rows = [self._row(point, has_limits) for point in self.points]
        tables, notes = [Table(rows, [*header, "calculator", ""])], list(self.notes)
        counts = Counter(note for point in self.points for note in point.notes)
        notes += [f"At {count} of the points: {note}" for note, count in counts.most_common(5)]
        if self.failed:
            notes.append(f"{len(self.failed)} of {len(self.points)} points failed.")
        if self.contour is not None:
            tables += self.contour.summary().tables
            notes += self.contour.notes
        excluded = sum(map(self._is_excluded, self.points))
        title = f"{excluded} of {len(self.points)} signal points are excluded at {percent(self.cl)}"
        return Summary(title, tables, notes)

    def _is_excluded(self, point: GridPoint) -> bool:
        return point.cls is not None and point.cls.observed < 1 - self.cl

    def _row(self, point: GridPoint, has_limits: bool) -> list[str]:
        row = [
            point.name,
            *(value if isinstance(value, str) else f"{value:g}" for value in point.values),
        ]
        for found in (point.cls, point.limit)[: 1 + has_limits]:
            row += _cells(found) if found else ("", "")
        verdict = ["excluded"] if self._is_excluded(point) else []
        verdict += [f"failed: {point.error}"] if point.error else []
        return [*row, point.calculator or "", "; ".join(verdict)]


def _cells(found: Estimate) -> tuple[str, str]:
    observed = measured(found.observed, found.observed_error, "below" * found.is_bound)
    return observed, number(found.expected[2])
