"""Feldman-Cousins intervals: Phys. Rev. D 57 (1998) 3873, with the profile construction.

A value is accepted if ``P(t >= observed t) > 1 - cl`` for the two-sided statistic t, with the
nuisance parameters at their fit to the data for that value. The interval spans all accepted values.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import Error
from heplimits.inference.calculators.choice import (
    ENOUGH_EVENTS,
    Choice,
    choose,
    is_quick_to_sum,
)
from heplimits.inference.calculators.distribution import Calculator, Estimate, Question
from heplimits.inference.calculators.effort import effort
from heplimits.inference.calculators.inversion import LEEWAYS, End, Inversion, Point
from heplimits.inference.calculators.settings import Settings, open_calculator
from heplimits.inference.intervals import profile_ends, profile_interval
from heplimits.inference.normal import log_tail
from heplimits.inference.profile import Profile
from heplimits.inference.results import IntervalResult, PValueCurve, range_notes
from heplimits.inference.search import Crossing
from heplimits.inference.statistics import Statistic

_RARE = 4.5
"""The observed t from which toys get help from toys on either side."""
_FAR = 10
"""The search begins where a bound on p, exp(-t / 2), is this many times below the level."""
_PLATEAU = 1e4
"""A profile that needs this many times the interval to get there has levelled off."""
_QUICK_OUTCOMES = 2000
_RAW = "This is the raw construction: upper ends are not adjusted to fall with the background."

Tester = Callable[[Mapping[float, int]], dict[float, Point]]
"""From values of the parameter, each with its toys, to what is found at them."""
_Side = tuple[Callable[[float], float], Inversion]
"""The value at each distance from the best fit, and the search over those distances."""


def choose_for_interval(profile: Profile, rough: IntervalResult) -> Choice:
    """The choice of "auto". A second tail doubles the steps that whole counts make."""
    if rough.upper < math.inf and is_quick_to_sum(profile, rough.upper, _QUICK_OUTCOMES):
        return Choice("exact", "there are no nuisance parameters, and few outcomes")
    towards = profile.high if profile.best_value < profile.high else profile.low
    is_poi = profile.model.parameters.names[profile.index] == profile.model.poi
    asimov = profile.asimov(profile.best_value)
    choice = choose(asimov, towards, 2 * ENOUGH_EVENTS, tests_signal=is_poi)
    return choice._replace(calculator="toys") if choice.calculator == "exact" else choice


def feldman_cousins(profile: Profile, cl: float, settings: Settings) -> IntervalResult:
    """The interval on the parameter of an observed profile, within its bounds."""
    model, rough, reason = profile.model, profile_interval(profile, cl), None
    if settings.calculator == "auto":
        name, reason = choose_for_interval(profile, rough)
        settings = settings._replace(calculator=name)
    rough = replace(rough, method="feldman-cousins", calculator=settings.calculator, reason=reason)
    if settings.calculator == "asymptotic":
        return _invert(profile, rough, settings, partial(_asymptotic_points, profile))
    purpose = "Feldman-Cousins", rough.parameter, cl
    with open_calculator(model, [profile.index], settings, *purpose) as calculator:
        found = _invert(profile, rough, settings, _Questions(profile, calculator).points)
    error = max(found.lower_error or 0.0, found.upper_error or 0.0)
    shortfall = error and error / (settings.precision * _length(rough))
    return effort(model, calculator, settings, shortfall).record(found)


def _invert(
    profile: Profile, rough: IntervalResult, settings: Settings, test: Tester
) -> IntervalResult:
    edges = profile_ends(profile, 2 * math.log(_FAR / (1 - rough.cl)))
    best, sides = profile.best_value, list[_Side]()

    def end(wilks: float, edge: Crossing, sign: float) -> tuple[float, float, bool]:
        bound = edge.position if edge.at_bound else profile.high if sign > 0 else profile.low
        room = abs(bound - best)
        if room == 0 or math.isinf(wilks):
            return bound, 0.0, True

        def value(distance: float) -> float:
            return bound if distance == room else best + sign * distance

        def measure(requests: Mapping[float, int]) -> list[Point]:
            points = test({value(x): toys for x, toys in requests.items()})
            return [points[value(x)] for x in requests]

        search = Inversion(
            measure,
            settings,
            cl=rough.cl,
            curves=1,
            bound=room,
            scale=lambda x: _scale(value(x), profile, _length(rough)),
        )
        near, far = abs(wilks - best), abs(edge.position - best)
        far = far if far < _PLATEAU * near else 4 * near
        found: End = search.run([0.8 * near, near, (2 * near + far) / 3, far])[0]
        sides.append((value, search))
        at_bound = math.isinf(found.position)
        return bound if at_bound else value(found.position), found.error, at_bound

    lower, upper = end(rough.lower, edges[0], -1.0), end(rough.upper, edges[1], 1.0)
    has_errors = settings.calculator != "asymptotic"
    return replace(
        rough,
        lower=lower[0],
        upper=upper[0],
        lower_error=lower[1] if has_errors else None,
        upper_error=upper[1] if has_errors else None,
        at_lower_bound=lower[2],
        at_upper_bound=upper[2],
        notes=(*range_notes(profile.model, upper[0], index=profile.index), _RAW),
        trace=partial(_curve, best, sides),
    )


def _length(rough: IntervalResult) -> float:
    """The longer finite arm of the interval from Wilks' theorem."""
    arms = rough.upper - rough.best_fit, rough.best_fit - rough.lower
    return max((arm for arm in arms if arm < math.inf), default=0.0) or 1.0


def _scale(value: float, profile: Profile, length: float) -> float:
    """What the precision of an end is relative to: less than the arm, near a bound."""
    return min(max(min(value - profile.low, profile.high - value), 0.2 * length), length)


class _Questions:
    """Asks a calculator about values of the parameter, adding to the toys of earlier questions."""

    def __init__(self, profile: Profile, calculator: Calculator) -> None:
        self._profile, self._calculator = profile, calculator
        self._asked: dict[float, Question] = {}

    def points(self, requests: Mapping[float, int]) -> dict[float, Point]:
        allowed = [value for value in requests if self._profile.rise(value)[0] < math.inf]
        answers = self._calculator.answer([(self._at(value), requests[value]) for value in allowed])
        points = {value: Point((Estimate(-math.inf),), toys) for value, toys in requests.items()}
        for value, found in zip(allowed, answers, strict=True):
            lenient = found.log_tail(found.observed - LEEWAYS)[:, 0]
            estimates, toys = (found.estimate((1,)),), requests[value]
            points[value] = Point(estimates, toys, found.is_discrete, found.observed, lenient)
        return points

    def _at(self, value: float) -> Question:
        if value not in self._asked:
            profile = self._profile
            observed = profile.rise(value)[0]
            helpers = (profile.best.values, *self._mirror(value)) if observed > _RARE else ()
            statistic = Statistic.two_sided(profile.model, [profile.index], [value])
            self._asked[value] = Question(statistic, observed, (profile.at(value).values,), helpers)
        return self._asked[value]

    def _mirror(self, value: float) -> tuple[Floats, ...]:
        """The fit as far to the other side of ``value`` as the best fit is, if there is one."""
        profile = self._profile
        mirrored = 2 * value - profile.best_value
        for other in (mirrored, min(max(mirrored, profile.low), profile.high)):
            try:
                return (profile.values_at(other),)
            except Error:  # The model need not make sense beyond a bound.
                continue
        return ()


def _asymptotic_points(profile: Profile, requests: Mapping[float, int]) -> dict[float, Point]:
    return {value: Point((Estimate(_asymptotic_log_p(profile, value)),), 0) for value in requests}


def _asymptotic_log_p(profile: Profile, value: float) -> float:
    """Cowan, Cranmer, Gross and Vitells, EPJ C 71 (2011) 1554, section 3.4, for two bounds."""
    t = profile.rise(value)[0]
    if not 0 < t < math.inf:
        return -t
    asimov, log_tails = profile.asimov(value), []
    for bound in (profile.low, profile.high):
        to_bound = _rise_to_bound(asimov, bound, t, value - profile.best_value)
        if to_bound >= t:
            log_tails.append(log_tail(math.sqrt(t)))
        elif to_bound > 0:
            log_tails.append(log_tail((t + to_bound) / (2 * math.sqrt(to_bound))))
    return float(np.logaddexp.reduce(log_tails))


def _rise_to_bound(asimov: Profile, bound: float, t: float, step: float) -> float:
    """The Asimov statistic at ``bound``, or infinity if it passes ``t`` on the way there."""
    guess = asimov.best_value + math.copysign(step, bound - asimov.best_value)
    if math.isinf(bound) or not asimov.crossing(t, guess=guess, bound=bound).at_bound:
        return math.inf
    return asimov.rise(bound)[0]


def _curve(best: float, sides: list[_Side]) -> PValueCurve:
    p_values = {best: 1.0}
    for value, search in sides:
        for distance, point in search.curve_points().items():
            p_values[value(distance)] = math.exp(point.estimates[0].log_p)
    values, observed = np.array(sorted(p_values.items())).T
    return PValueCurve(values, observed, np.empty((0, len(values))))
