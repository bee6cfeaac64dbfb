"""The results that the one-parameter methods share."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import Any, TypeAlias

import numpy as np

from heplimits.arrays import Floats
from heplimits.results.base import Result
from heplimits.results.rounding import number, percent
from heplimits.results.summary import Summary, Table

Values: TypeAlias = Any
"""A Python scalar where the input was scalar, and otherwise an array of the input's shape."""

_MOST_ROWS = 40


def unwrapped(array: Any) -> Values:
    """``array``, or its only element if it has no axes."""
    return np.asarray(array).item() if np.ndim(array) == 0 else array


def table_of(header: Sequence[str], length: int, row: Callable[[int], Sequence[str]]) -> Table:
    """A table of ``row(0)`` to ``row(length - 1)``, without the middle of a long one."""
    if length <= _MOST_ROWS:
        return Table([row(index) for index in range(length)], header)
    head, tail = range(_MOST_ROWS // 2), range(length - _MOST_ROWS // 2, length)
    return Table([*map(row, head), ["..."] * len(header), *map(row, tail)], header)


def interval_text(lower: float, upper: float, empty: bool = False) -> str:
    """``[lower, upper]``, with enough digits to give the width to three of its own."""
    if empty:
        return "empty"
    width, size = upper - lower, max(abs(lower), abs(upper))
    digits = max(4, 3 + math.floor(math.log10(size / width))) if 0 < width < math.inf else 4
    return f"[{number(lower, digits)}, {number(upper, digits)}]"


class Interval(Result):
    """The end points of an interval, or of an array of intervals.

    Where ``empty`` is true the method accepts no value, and the two ends coincide. ``options``
    records what else the interval depends on, such as the prior.
    """

    lower: Values
    upper: Values
    empty: Values
    cl: float
    method: str
    options: Mapping[str, Values] = field(default_factory=dict, repr=False)

    def contains(self, value: Values) -> Values:
        """Whether ``value`` lies in the interval, ends included."""
        return unwrapped((self.lower <= value) & (value <= self.upper) & ~np.asarray(self.empty))

    def json_fields(self) -> dict[str, Any]:
        return {**super().json_fields(), **self.options}

    def summary(self) -> Summary:
        scalars = (
            f"{key} {item:g}" if isinstance(item, float) else f"{key} {item}"
            for key, item in self.options.items()
            if np.ndim(item) == 0
        )
        title = f"{percent(self.cl)} interval ({', '.join([self.method, *scalars])})"
        if np.ndim(self.lower) == 0:
            return Summary(f"{title}: {interval_text(self.lower, self.upper, self.empty)}")

        def row(flat: int) -> list[str]:
            at = np.unravel_index(flat, self.lower.shape)
            text = interval_text(self.lower[at], self.upper[at], self.empty[at])
            return [", ".join(map(str, at)), text]

        return Summary(title, [table_of(["index", "interval"], self.lower.size, row)])


def interval_of(
    lower: Floats,
    upper: Floats,
    *,
    cl: float,
    method: str,
    empty: Values = False,
    options: Mapping[str, Values] | None = None,
) -> Interval:
    """An :class:`Interval` from arrays of one shape."""
    return Interval(
        lower=unwrapped(lower),
        upper=unwrapped(upper),
        empty=unwrapped(np.full(np.shape(lower), empty)),
        cl=cl,
        method=method,
        options=options or {},
    )


class ConfidenceSet(Interval):
    """An interval that may have gaps. Each row of ``pieces`` is an accepted (start, end)."""

    pieces: Floats

    def contains(self, value: Values) -> Values:
        """Whether ``value`` lies in one of the pieces, ends included."""
        column = np.asarray(value)[..., None]
        return unwrapped(((self.pieces[:, 0] <= column) & (column <= self.pieces[:, 1])).any(-1))

    def summary(self) -> Summary:
        hull = super().summary()
        if len(self.pieces) < 2:
            return hull
        rows = table_of(["piece"], len(self.pieces), lambda i: [interval_text(*self.pieces[i])])
        return Summary(f"{hull.title}, with gaps", [rows])


def set_of(
    pieces: Floats, *, cl: float, method: str, options: Mapping[str, Values] | None = None
) -> ConfidenceSet:
    """A :class:`ConfidenceSet` from its pieces, in ascending order."""
    empty = len(pieces) == 0
    lower, upper = (0.0, 0.0) if empty else (float(pieces[0, 0]), float(pieces[-1, 1]))
    return ConfidenceSet(
        lower=lower,
        upper=upper,
        empty=empty,
        cl=cl,
        method=method,
        pieces=pieces,
        options=options or {},
    )


class Coverage(Result):
    """The probability, at each of the true ``values``, that the interval contains that value."""

    values: Values
    coverage: Values
    cl: float
    method: str

    @property
    def lowest(self) -> float:
        """The lowest coverage among the values tried."""
        return float(np.min(self.coverage, initial=1.0))

    def summary(self) -> Summary:
        values, coverage = np.ravel(self.values), np.ravel(self.coverage)
        table = table_of(
            ["true value", "coverage"],
            values.size,
            lambda i: [number(values[i]), f"{coverage[i]:.7f}"],
        )
        title = f"Coverage of the {percent(self.cl)} interval ({self.method})"
        return Summary(title, [table], [f"The lowest is {self.lowest:.7f}."])


class Posterior(Result):
    """A posterior's ``density`` and ``cumulative`` at ``values``, and a credible ``interval``."""

    values: Floats
    density: Floats
    cumulative: Floats
    mode: float
    median: float
    interval: Interval

    def summary(self) -> Summary:
        table = Table([["mode", number(self.mode)], ["median", number(self.median)]])
        return Summary("Posterior", [table], [self.interval.summary().title])
