"""CLs, upper limits, significances and intervals: the calls that users make."""

import math
from functools import partial

import numpy as np

from heplimits.errors import ComputationError, InputError, check_choice
from heplimits.inference.asymptotic import STATISTICS, AsymptoticTest, discovery_z
from heplimits.inference.intervals import free_profile, profile_interval
from heplimits.inference.normal import tail
from heplimits.inference.profile import Profile
from heplimits.inference.results import (
    CLsResult,
    IntervalResult,
    LimitResult,
    PValueCurve,
    SignificanceResult,
    range_notes,
)
from heplimits.levels import ONE_SIGMA, check_level
from heplimits.models.base import Model

CALCULATORS = ("auto", "asymptotic")


def cls(
    model: Model, test_poi: float = 1.0, *, statistic: str = "qtilde", calculator: str = "auto"
) -> CLsResult:
    """``CLs = CLs+b / CLb`` for one value of the POI (Read, J. Phys. G 28 (2002) 2693)."""
    check_choice("statistic", statistic, STATISTICS)
    check_choice("calculator", calculator, CALCULATORS)
    test_poi = _check_poi(test_poi, "test_poi")
    found = AsymptoticTest(model, statistic).p_values(test_poi)
    return CLsResult(
        poi=str(model.poi),
        test_poi=test_poi,
        observed=found.cls,
        expected=found.expected_cls,
        clsb=found.clsb,
        clb=found.clb,
        statistic=statistic,
        calculator="asymptotic",
        notes=range_notes(model, test_poi),
    )


def upper_limit(
    model: Model,
    *,
    cl: float = 0.95,
    method: str = "cls",
    statistic: str = "qtilde",
    calculator: str = "auto",
) -> LimitResult:
    """The POI at which CLs, or CLs+b, falls to ``1 - cl``, and the five expected limits."""
    cl = check_level(cl)
    check_choice("method", method, ("cls", "clsb"))
    check_choice("statistic", statistic, STATISTICS)
    check_choice("calculator", calculator, CALCULATORS)
    test = AsymptoticTest(model, statistic)
    expected = test.expected_limits(cl, method)
    scale = expected[2] if 0 < expected[2] < math.inf else 1.0
    observed = test.observed_limit(cl, method, scale)
    if observed == math.inf:
        where = f" up to its hard bound, {test.bound:g}" if test.bound < math.inf else ""
        raise ComputationError(
            f"no value of {model.poi!r} is excluded{where}"
            + ("" if where else "; the signal's uncertainty lets it vanish at any strength")
        )
    notes = range_notes(model, observed, *expected)
    if observed == 0:
        notes += ("The deficit is so large that CLs+b excludes every signal. Prefer CLs.",)
    reach = 1.15 * max(limit for limit in (observed, scale, *expected) if limit < math.inf)
    return LimitResult(
        poi=str(model.poi),
        observed=observed,
        expected=expected,
        cl=cl,
        method=method,
        statistic=statistic,
        calculator="asymptotic",
        notes=notes,
        trace=partial(_trace, test, method, min(reach, test.bound)),
    )


def significance(
    model: Model, *, expected_poi: float | None = None, calculator: str = "auto"
) -> SignificanceResult:
    """The significance of an excess over POI = 0, from the statistic q0."""
    check_choice("calculator", calculator, CALCULATORS)
    model.check_testable()
    index = model.poi_index
    profile = Profile.observed(model, index, 0.0, model.parameters.upper.item(index))
    profile.at(0.0)
    observed, expected = discovery_z(profile), None
    expected_poi = model.default_expected_poi if expected_poi is None else expected_poi
    if expected_poi is not None:
        expected = discovery_z(profile.asimov(_check_poi(expected_poi, "expected_poi")))
    return SignificanceResult(
        poi=str(model.poi),
        observed=observed,
        p_value=tail(observed),
        expected=expected,
        expected_poi=expected_poi,
        calculator="asymptotic",
        notes=range_notes(model, profile.best_value),
    )


def interval(
    model: Model,
    *,
    method: str = "profile",
    parameter: str | None = None,
    cl: float = ONE_SIGMA,
    calculator: str = "auto",
) -> IntervalResult:
    """A two-sided interval on one parameter, by default the POI."""
    check_choice("method", method, ("profile",))
    check_choice("calculator", calculator, CALCULATORS)
    return profile_interval(free_profile(model, parameter), check_level(cl))


def _check_poi(value: float, name: str) -> float:
    if not isinstance(value, int | float | np.number) or not 0 <= value < math.inf:
        raise InputError(f"{name} must be a finite number, 0 or more, not {value!r}")
    return float(value)


def _trace(test: AsymptoticTest, method: str, reach: float) -> PValueCurve:
    values = np.linspace(0.0, reach, 61)
    found = [test.p_values(value) for value in values.tolist()]
    observed = [point.cls if method == "cls" else point.clsb for point in found]
    expected = [point.expected_cls if method == "cls" else point.expected_clsb for point in found]
    return PValueCurve(values, np.array(observed), np.array(expected).T)
