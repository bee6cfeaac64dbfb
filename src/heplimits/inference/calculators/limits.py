"""CLs and upper limits, from toys or from an exact sum."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import Error
from heplimits.inference.asymptotic import STATISTICS, AsymptoticTest
from heplimits.inference.calculators.distribution import (
    Calculator,
    Distribution,
    Estimate,
    Question,
)
from heplimits.inference.calculators.effort import answer_precisely, effort
from heplimits.inference.calculators.inversion import Inversion, Point
from heplimits.inference.calculators.settings import Settings, open_calculator
from heplimits.inference.normal import tail
from heplimits.inference.results import CLsResult, LimitResult, PValueCurve
from heplimits.inference.statistics import TOY_TOLERANCE, Statistic
from heplimits.levels import BAND_SIGMAS

_POWERS = {"cls": (1, -1), "clsb": (1, 0)}
"""Of the tails with signal and without."""
_LARGE_DEFICIT = 1.5
"""The fall in deviance towards a negative POI from which background toys need help."""
_RARE = 4.0
"""A statistic that toys with signal seldom reach."""
_STEP = 1.24
_WIDEST_BAND = 1e3
_NEARLY_ZERO = 1e-3
_IMPOSSIBLE = "The data cannot occur at this value, so it is excluded without any calculation."


class LimitQuestions:
    """The question for each tested POI, with signal and then background as its hypotheses."""

    def __init__(self, test: AsymptoticTest) -> None:
        self.test, self.model = test, test.model
        self._asked: dict[float, Question] = {}

    def is_allowed(self, poi: float) -> bool:
        """Whether the data are possible at ``poi``. No toys are needed to exclude it otherwise."""
        return self.test.observed_statistic(poi)[0] < math.inf

    def at(self, poi: float) -> Question:
        """The same object each time, so that its toys add up."""
        if poi not in self._asked:
            test = self.test
            hypotheses = test.observed.values_at(poi), test.observed.values_at(0.0)
            # A weak signal has a small statistic, in proportion to its expected significance.
            size = min(max(math.sqrt(test.asimov.rise(poi)[0]), 1e-5), 1.0)
            statistic = Statistic.for_limit(self.model, poi, STATISTICS[test.statistic])
            statistic = statistic._replace(tolerance=TOY_TOLERANCE * size)
            observed = test.observed_statistic(poi)[0]
            helpers = self._excess if observed > _RARE else ()
            self._asked[poi] = Question(statistic, observed, hypotheses, helpers + self._deficit)
        return self._asked[poi]

    @cached_property
    def _excess(self) -> tuple[Floats, ...]:
        """The best fit, if background toys fall too far below the data to stand in for it."""
        profile = self.test.observed
        is_large = profile.best_value > 0 and profile.rise(0.0)[0] > _RARE
        return (profile.best.values,) if is_large else ()

    @cached_property
    def _deficit(self) -> tuple[Floats, ...]:
        """The best fit at a negative POI, if background toys seldom fall as low as the data."""
        model, profile = self.model, self.test.observed
        if profile.best_value > 0:
            return ()
        null = profile.at(0.0)
        bounds = model.bounds_with(profile.index, -math.inf, 0.0)
        try:
            best = model.minimise(model.data, null.values, *bounds, TOY_TOLERANCE)
        except Error:  # The model need not make sense there.
            return ()
        return (best.values,) if null.deviance - best.deviance > _LARGE_DEFICIT else ()


def calculate_cls(test: AsymptoticTest, rough: CLsResult, settings: Settings) -> CLsResult:
    """The test of which ``rough`` holds the asymptotic values.

    The expected values are those of quantiles of the statistic without signal.
    """
    model, poi, questions = test.model, rough.test_poi, LimitQuestions(test)
    if not questions.is_allowed(poi):
        return replace(rough, observed_error=0.0, notes=(*rough.notes, _IMPOSSIBLE))
    purpose = "CLs", poi, test.statistic
    with open_calculator(model, [model.poi_index], settings, *purpose) as calculator:
        found = answer_precisely(calculator, questions.at(poi), settings, _relative_error)
    observed, expected = found.estimate(_POWERS["cls"]), _bands(found, "cls")
    clsb, clb = (math.exp(found.estimate(powers).log_p) for powers in ((1, 0), (0, 1)))
    result = replace(
        rough,
        observed=math.exp(observed.log_p),
        observed_error=math.exp(observed.log_p) * observed.error,
        is_bound=observed.is_bound,
        expected=tuple(sorted(math.exp(band.log_p) for band in expected)),
        clsb=clsb,
        clb=clb,
        distribution=found,
    )
    return effort(model, calculator, settings, observed.error / settings.precision).record(result)


def calculate_limit(test: AsymptoticTest, rough: LimitResult, settings: Settings) -> LimitResult:
    """The limits of which ``rough`` holds the asymptotic values."""
    model, cl, method = test.model, rough.cl, rough.method
    starts = _starts(rough)
    purpose = "Upper limit", cl, method, test.statistic
    with open_calculator(model, [model.poi_index], settings, *purpose) as calculator:
        measure = partial(_measure, calculator, LimitQuestions(test), method)
        search = Inversion(measure, settings, cl=cl, curves=6, bound=test.bound, scale=abs)
        # Ties make CLs+b 1 at POI = 0, though it tends to less: a deficit may exclude all else.
        observed, *expected = search.run(starts, first_is_origin=method == "clsb")
    goal = settings.precision * observed.position
    result = replace(
        rough,
        observed=observed.position,
        observed_error=observed.error,
        is_bound=observed.is_bound,
        expected=tuple(sorted(end.position for end in expected)),
        calculator=settings.calculator,
        trace=partial(_curve, search),
    )
    return effort(model, calculator, settings, goal and observed.error / goal).record(result)


def _relative_error(found: Distribution) -> float:
    estimate = found.estimate(_POWERS["cls"])
    return math.inf if estimate.is_bound else estimate.error


def _bands(found: Distribution, method: str) -> list[Estimate]:
    log_tails = found.log_tail(np.array([found.quantile(1, tail(-n)) for n in BAND_SIGMAS]))
    log_p = log_tails[:, 0] + _POWERS[method][1] * log_tails[:, 1]
    return [Estimate(value) for value in np.minimum(log_p, 0.0).tolist()]


def _starts(rough: LimitResult) -> list[float]:
    """A ladder over the asymptotic limits, which are seldom too high by much."""
    bands = [limit for limit in rough.expected if 0 < limit < math.inf]
    limits = [limit for limit in bands if limit < _WIDEST_BAND * bands[0]]
    limits = limits + [rough.observed] * (0 < rough.observed < math.inf) or [1.0]
    lowest = min(limits)
    rungs = [math.log(limit / lowest, _STEP) for limit in limits]
    steps = sorted({math.floor(rung) + step for rung in rungs for step in (0, 1)})
    origin = [_NEARLY_ZERO * lowest] if rough.method == "clsb" else []
    return origin + [lowest * _STEP**step for step in steps]


def _measure(
    calculator: Calculator, questions: LimitQuestions, method: str, requests: Mapping[float, int]
) -> list[Point]:
    allowed = [poi for poi in requests if questions.is_allowed(poi)]
    answers = calculator.answer([(questions.at(poi), requests[poi]) for poi in allowed])
    points = {poi: Point((Estimate(-math.inf),) * 6, toys) for poi, toys in requests.items()}
    for poi, found in zip(allowed, answers, strict=True):
        estimates = found.estimate(_POWERS[method]), *_bands(found, method)
        points[poi] = Point(estimates, requests[poi], found.is_discrete)
    return list(points.values())


def _curve(search: Inversion) -> PValueCurve:
    points = search.curve_points()
    values = sorted(points)
    p_values = np.exp([[one.log_p for one in points[poi].estimates] for poi in values]).T
    return PValueCurve(np.array(values), p_values[0], np.sort(p_values[1:], axis=0))
