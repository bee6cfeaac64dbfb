"""The results of tests, limits and intervals."""

from collections.abc import Callable
from dataclasses import field
from functools import cached_property
from typing import Any, NamedTuple

from heplimits.arrays import Floats
from heplimits.levels import BAND_SIGMAS
from heplimits.models.base import Model
from heplimits.results.base import Result
from heplimits.results.rounding import number, percent, with_error
from heplimits.results.summary import Summary, Table

_METHOD_TITLES = {"cls": "CLs", "clsb": "CLs+b"}


class PValueCurve(NamedTuple):
    """CLs, or CLs+b, against the POI."""

    poi: Floats
    observed: Floats
    expected: Floats
    """Five rows, from -2 to +2 sigma."""


class CLsResult(Result):
    """The test of one value of the POI."""

    poi: str
    test_poi: float
    observed: float
    """CLs = CLs+b / CLb."""
    expected: tuple[float, ...]
    """CLs for background alone, from -2 to +2 sigma."""
    clsb: float
    clb: float
    statistic: str
    calculator: str
    observed_error: float | None = None
    notes: tuple[str, ...] = ()

    def json_fields(self) -> dict[str, Any]:
        names = {"observed": "CLs_obs", "expected": "CLs_exp", "observed_error": "CLs_obs_error"}
        names |= {"clsb": "CLsb", "clb": "CLb"}
        return {names.get(name, name): value for name, value in super().json_fields().items()}

    def summary(self) -> Summary:
        title = f"CLs for {self.poi} = {self.test_poi:g} ({self.calculator}, {self.statistic})"
        rows = band_rows(self.observed, self.observed_error, self.expected)
        rows += [("CLs+b", number(self.clsb)), ("CLb", number(self.clb))]
        return Summary(title, [Table(rows)], self.notes)


class LimitResult(Result):
    """An upper limit on the POI."""

    poi: str
    observed: float
    expected: tuple[float, ...]
    """For background alone, from -2 to +2 sigma. Infinite where no value would be excluded."""
    cl: float
    method: str
    statistic: str
    calculator: str
    observed_error: float | None = None
    notes: tuple[str, ...] = ()
    trace: Callable[[], PValueCurve] = field(repr=False)

    @cached_property
    def curve(self) -> PValueCurve:
        """The p-values around the limits, for plots."""
        return self.trace()

    def summary(self) -> Summary:
        method = f"{_METHOD_TITLES[self.method]}, {self.calculator}"
        title = f"{percent(self.cl)} upper limit on {self.poi} ({method})"
        rows = band_rows(self.observed, self.observed_error, self.expected)
        return Summary(title, [Table(rows)], self.notes)


class SignificanceResult(Result):
    """The test of POI = 0 against larger values."""

    poi: str
    observed: float
    """Z, in standard deviations."""
    p_value: float
    expected: float | None
    """The median Z if the POI were ``expected_poi``."""
    expected_poi: float | None
    calculator: str
    observed_error: float | None = None
    notes: tuple[str, ...] = ()

    def summary(self) -> Summary:
        rows = [
            ("observed", with_error(self.observed, self.observed_error or 0.0) + " sigma"),
            ("p-value", number(self.p_value, 3)),
        ]
        if self.expected is not None:
            label = f"expected for {self.poi} = {self.expected_poi:g}"
            rows.append((label, number(self.expected) + " sigma"))
        title = f"Significance of {self.poi} > 0 ({self.calculator})"
        return Summary(title, [Table(rows)], self.notes)


class IntervalResult(Result):
    """An interval on one parameter. ``lower`` and ``upper`` are end points, not offsets."""

    parameter: str
    best_fit: float
    lower: float
    upper: float
    at_lower_bound: bool
    """The lower end is the parameter's bound, or the point at which a yield reaches 0."""
    at_upper_bound: bool
    new_minimum: bool = False
    """The search found a lower minimum than the first fit, and the interval is around that."""
    cl: float
    method: str
    calculator: str
    notes: tuple[str, ...] = ()

    def summary(self) -> Summary:
        title = f"{percent(self.cl)} interval on {self.parameter}"
        rows = [
            ("best fit", number(self.best_fit)),
            ("lower", number(self.lower) + " (a bound)" * self.at_lower_bound),
            ("upper", number(self.upper) + " (a bound)" * self.at_upper_bound),
        ]
        return Summary(f"{title} ({self.method}, {self.calculator})", [Table(rows)], self.notes)


def band_rows(
    observed: float, error: float | None, expected: tuple[float, ...]
) -> list[tuple[str, str]]:
    """Table rows for an observed value and its five expected ones."""
    labels = [f"expected {n:+.0f} sigma" if n else "expected median" for n in BAND_SIGMAS]
    bands = zip(labels, map(number, expected), strict=True)
    return [("observed", with_error(observed, error or 0.0)), *bands]


def range_notes(model: Model, *values: float, index: int | None = None) -> tuple[str, ...]:
    """A note if any of the POI's ``values`` lies beyond the bound that its workspace gave it."""
    bound = model.declared_poi_upper
    if max(values) <= bound or (index is not None and model.parameters.names[index] != model.poi):
        return ()
    return (f"{model.poi} went past its upper bound in the workspace, {bound:g}.",)
