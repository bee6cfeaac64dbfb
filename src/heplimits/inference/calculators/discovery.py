"""The significance of an excess, from toys or from an exact sum."""

import math
from dataclasses import replace

from heplimits.arrays import Floats
from heplimits.inference.asymptotic import discovery_z
from heplimits.inference.calculators.distribution import Distribution, Estimate, Question
from heplimits.inference.calculators.effort import answer_precisely, effort
from heplimits.inference.calculators.settings import Settings, open_calculator
from heplimits.inference.normal import log_tail, z_value
from heplimits.inference.profile import Profile
from heplimits.inference.results import SignificanceResult
from heplimits.inference.statistics import Statistic

_RARE = 1.0
"""The asymptotic Z from which background toys get help from toys with signal."""
_MOST_ADJUSTMENTS = 4


def calculate_significance(
    profile: Profile, rough: SignificanceResult, settings: Settings
) -> SignificanceResult:
    """The significance of which ``rough`` holds the asymptotic value.

    ``p = P(q0 >= observed | POI = 0)``. The expected p is that of the median q0 with signal.
    """
    model, signal = profile.model, rough.expected_poi
    hypotheses = tuple(profile.values_at(poi) for poi in (0.0, signal) if poi is not None)
    helpers = (_like_the_data(profile, rough.observed),) if rough.observed > _RARE else ()
    question = Question(Statistic.for_discovery(model), rough.observed**2, hypotheses, helpers)
    with open_calculator(model, [profile.index], settings, "Significance", signal) as calculator:
        found = answer_precisely(calculator, question, settings, _relative_error)
    p = _p_value(found)
    spent = effort(model, calculator, settings, _relative_error(found) / settings.precision)
    median = None if signal is None else found.log_tail(found.quantile(1, 0.5)).item(0)
    result = replace(
        rough,
        observed=_sigmas(p.log_p),
        observed_error=_sigma_error(p),
        is_bound=p.is_bound,
        p_value=math.exp(p.log_p),
        p_value_error=math.exp(p.log_p) * p.error,
        expected=None if median is None else _sigmas(median),
        distribution=found,
    )
    return spent.record(result)


def _like_the_data(profile: Profile, sigmas: float) -> Floats:
    """Values whose toys are about as significant as the data: the best fit, if it fits well."""
    poi = profile.best_value
    for _ in range(_MOST_ADJUSTMENTS):
        typical = discovery_z(profile.asimov(poi))
        if not (0 < typical < math.inf and 0.5 < abs(typical - sigmas) < math.inf):
            break
        poi = min(poi * sigmas / typical, profile.high)
    return profile.values_at(poi)


def _p_value(found: Distribution) -> Estimate:
    # Data that the background cannot give are beyond every one of its toys, however many.
    return found.estimate((1,)) if found.observed < math.inf else Estimate(-math.inf)


def _relative_error(found: Distribution) -> float:
    p = _p_value(found)
    return math.inf if p.is_bound else _sigma_error(p) / max(_sigmas(p.log_p), 1.0)


def _sigmas(log_p: float) -> float:
    """Z, which is 0 for any p of a half or more, also where p underflows."""
    if not -math.inf < log_p < -700:
        return max(0.0, z_value(math.exp(log_p)))
    z = math.sqrt(-2 * log_p)
    for _ in range(4):
        z += (log_tail(z) - log_p) / z
    return z


def _sigma_error(p: Estimate) -> float:
    z = _sigmas(p.log_p)
    return p.error and p.error * math.sqrt(2 * math.pi) * math.exp(p.log_p + z * z / 2)
