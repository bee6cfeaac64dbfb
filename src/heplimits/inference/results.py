"""The results of tests, limits and intervals."""

from collections.abc import Callable
from dataclasses import field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from heplimits.arrays import Floats
from heplimits.levels import BAND_SIGMAS
from heplimits.models.base import Model
from heplimits.results.base import Result
from heplimits.results.rounding import measured, number, percent
from heplimits.results.summary import Summary, Table

if TYPE_CHECKING:
    from heplimits.inference.calculators.distribution import Distribution

_METHOD_TITLES = {"cls": "CLs", "clsb": "CLs+b"}


class PValueCurve(NamedTuple):
    """CLs, CLs+b or the p-value of an interval, against the parameter."""

    poi: Floats
    observed: Floats
    expected: Floats
    """Five rows, from -2 to +2 sigma; none for an interval."""


class CalculatedResult(Result):
    """How a frequentist result was reached."""

    calculator: str
    """The one that ran, which is never "auto"."""
    reason: str | None = None
    """Why "auto" chose it."""
    toys: int | None = None
    """How many were drawn, in all."""
    failed_toys: int = 0
    seed: int | None = None
    notes: tuple[str, ...] = ()

    def json_fields(self) -> dict[str, Any]:
        found = super().json_fields()
        # What was found comes before how it was found.
        return dict(sorted(found.items(), key=lambda item: item[0] in _HOW))

    def _summary(self, title: str, rows: list[tuple[str, str]]) -> Summary:
        if self.toys is not None:
            rows = [*rows, ("toys", f"{self.toys} (seed {self.seed})")]
        chosen = [f"Calculator: {self.calculator}, as {self.reason}."] if self.reason else []
        return Summary(title, [Table(rows)], [*chosen, *self.notes])


Calculated = TypeVar("Calculated", bound=CalculatedResult)
_HOW = frozenset(CalculatedResult.__annotations__)


class CLsResult(CalculatedResult):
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
    observed_error: float | None = None
    """The Monte Carlo error: 0 for an exact sum, None for asymptotic formulae."""
    is_bound: bool = False
    """Too few toys were as extreme as the data, and ``observed`` is only an upper bound."""
    distribution: "Distribution | None" = field(default=None, repr=False)
    """Of the statistic, unless asymptotic: with signal, then without."""

    def json_fields(self) -> dict[str, Any]:
        names = {"observed": "CLs_obs", "expected": "CLs_exp", "observed_error": "CLs_obs_error"}
        names |= {"clsb": "CLsb", "clb": "CLb"}
        return {names.get(name, name): value for name, value in super().json_fields().items()}

    def summary(self) -> Summary:
        title = f"CLs for {self.poi} = {self.test_poi:g} ({self.calculator}, {self.statistic})"
        rows = band_rows(self.observed, self.observed_error, self.expected, self.is_bound)
        rows += [("CLs+b", number(self.clsb)), ("CLb", number(self.clb))]
        return self._summary(title, rows)


class LimitResult(CalculatedResult):
    """An upper limit on the POI."""

    poi: str
    observed: float
    expected: tuple[float, ...]
    """For background alone, from -2 to +2 sigma. Infinite where no value would be excluded."""
    cl: float
    method: str
    statistic: str
    observed_error: float | None = None
    """The Monte Carlo error: 0 for an exact sum, None for asymptotic formulae."""
    is_bound: bool = False
    """Too few toys were as extreme as the data, and ``observed`` is only an upper bound."""
    trace: Callable[[], PValueCurve] = field(repr=False)

    @cached_property
    def curve(self) -> PValueCurve:
        """The p-values around the limits, for plots."""
        return self.trace()

    def summary(self) -> Summary:
        method = f"{_METHOD_TITLES[self.method]}, {self.calculator}"
        title = f"{percent(self.cl)} upper limit on {self.poi} ({method})"
        rows = band_rows(self.observed, self.observed_error, self.expected, self.is_bound)
        return self._summary(title, rows)


class SignificanceResult(CalculatedResult):
    """The test of POI = 0 against larger values."""

    poi: str
    observed: float
    """Z, in standard deviations."""
    p_value: float
    expected: float | None
    """The median Z if the POI were ``expected_poi``."""
    expected_poi: float | None
    p_value_error: float | None = None
    observed_error: float | None = None
    """The Monte Carlo error: 0 for an exact sum, None for asymptotic formulae."""
    is_bound: bool = False
    """Too few toys were as extreme as the data, and ``observed`` is only a lower bound."""
    distribution: "Distribution | None" = field(default=None, repr=False)
    """Of the statistic, unless asymptotic: without signal, then at ``expected_poi``."""

    def summary(self) -> Summary:
        observed = measured(self.observed, self.observed_error, "above" * self.is_bound)
        rows = [
            ("observed", f"{observed} sigma"),
            ("p-value", "below " * self.is_bound + number(self.p_value, 3)),
        ]
        if self.expected is not None:
            label = f"expected for {self.poi} = {self.expected_poi:g}"
            rows.append((label, number(self.expected) + " sigma"))
        title = f"Significance of {self.poi} > 0 ({self.calculator})"
        return self._summary(title, rows)


class IntervalResult(CalculatedResult):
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
    lower_error: float | None = None
    """The Monte Carlo error: 0 for an exact sum, None for asymptotic formulae."""
    upper_error: float | None = None
    trace: Callable[[], PValueCurve] | None = field(default=None, repr=False)

    @property
    def observed_error(self) -> float | None:
        """The larger Monte Carlo error of the two ends."""
        return None if self.upper_error is None else max(self.lower_error or 0.0, self.upper_error)

    @cached_property
    def curve(self) -> PValueCurve | None:
        """The p-values around the interval, for plots. An interval within a fit has none."""
        return None if self.trace is None else self.trace()

    def summary(self) -> Summary:
        title = f"{percent(self.cl)} interval on {self.parameter}"
        rows = [
            ("best fit", number(self.best_fit)),
            ("lower", measured(self.lower, self.lower_error) + " (a bound)" * self.at_lower_bound),
            ("upper", measured(self.upper, self.upper_error) + " (a bound)" * self.at_upper_bound),
        ]
        return self._summary(f"{title} ({self.method}, {self.calculator})", rows)


def band_rows(
    observed: float, error: float | None, expected: tuple[float, ...], is_bound: bool = False
) -> list[tuple[str, str]]:
    """Table rows for an observed value and its five expected ones."""
    labels = [f"expected {n:+.0f} sigma" if n else "expected median" for n in BAND_SIGMAS]
    bands = zip(labels, map(number, expected), strict=True)
    return [("observed", measured(observed, error, "below" * is_bound)), *bands]


def range_notes(model: Model, *values: float, index: int | None = None) -> tuple[str, ...]:
    """A note if any of the POI's ``values`` lies beyond the bound that its workspace gave it."""
    bound = model.declared_poi_upper
    if max(values) <= bound or (index is not None and model.parameters.names[index] != model.poi):
        return ()
    return (f"{model.poi} went past its upper bound in the workspace, {bound:g}.",)
