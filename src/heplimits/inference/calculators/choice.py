"""What ``calculator="auto"`` does: asymptotic formulae where they are good, or else a sum or toys.

The formulae fail when the sensitivity rests on few events. To see where it rests, take Asimov
data and move the parameter until they disfavour it by two standard deviations, with all other
parameters fitted. If this changes a count, auxiliary counts included, by d about a mean m, the
*effective count* is

    N = (sum d^2 / m)^3 / (sum |d|^3 / m^2)^2,

one over the squared skewness of the best linear estimator, with no cancellation allowed. For one
bin it is m. Splitting a bin leaves it as it is. Gaussian terms add to the first sum alone.

At any count, they also fail for a signal so uncertain that the profile levels off.
"""

import math
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.fitting.structure import GAUSSIAN
from heplimits.inference.asymptotic import AsymptoticTest
from heplimits.inference.profile import Profile
from heplimits.models.base import Model
from heplimits.models.binned import BinnedModel

CALCULATORS = ("auto", "asymptotic", "exact", "toys", "hybrid")
ENOUGH_EVENTS = 14.0
"""The effective count from which asymptotic results are good; see scripts/calibrate_auto.py."""
LARGE_SIGNAL_ERROR = 0.4
"""The uncertainty of the signal's logarithm from which they are not."""

_QUICK_OUTCOMES = 30_000
_LEAST_P_VALUE = 1e-9
_DEAREST_FIT = 2e7
"""The cost from which a limit by toys takes over five minutes of one core."""
_TOO_LARGE = (
    "toys on so large a model take too long for a default. But {}: a limit may be off by 25%, "
    "so ask for the calculator toys before quoting it"
)


class Choice(NamedTuple):
    """A calculator other than "auto", and why it runs."""

    calculator: str
    reason: str


_PLENTY = Choice("asymptotic", "every expected count is large")
BEYOND_TOYS = Choice(
    "asymptotic", "the p-value is too small for toys to resolve, although the counts are small"
)


def choose_calculator(model: Model) -> Choice:
    """The choice of "auto" for CLs, limits and significances on ``model``."""
    test = AsymptoticTest(model)
    return choose(test.asimov, test.bound, tests_signal=True)


def choose_for_test(
    asimov: Profile, bound: float, reach: float, p_value: float = 1.0, *, tests_signal: bool = True
) -> Choice:
    """The choice for tests of the POI up to ``reach``, whose asymptotic result is ``p_value``."""
    choice = choose(asimov, bound, tests_signal=tests_signal)
    if choice.calculator == "exact" and reach > 0 and not is_quick_to_sum(asimov, reach / 2):
        choice = choice._replace(calculator="toys")
    return BEYOND_TOYS if choice.calculator == "toys" and p_value < _LEAST_P_VALUE else choice


def choose(
    asimov: Profile, towards: float, enough: float = ENOUGH_EVENTS, *, tests_signal: bool = False
) -> Choice:
    """The choice for the parameter of an Asimov profile, as it moves ``towards`` a bound.

    ``tests_signal`` says that it scales a signal, and that values other than 0 are to be tested.
    """
    model = asimov.model
    if tests_signal and (error := signal_error(asimov, towards)) > LARGE_SIGNAL_ERROR:
        reason = f"the signal is too uncertain for the asymptotic formulae ({error:.2g} in its log)"
        return _toys_if_affordable(model, reason)
    if isinstance(model, BinnedModel) and _least_count(model, asimov.data) >= enough:
        return _PLENTY
    moved = _moved(asimov, towards)
    events = effective_count(asimov, moved)
    reason = f"the sensitivity rests on about {events:.3g} events"
    if events >= enough:
        return Choice("asymptotic", reason if events < 1e6 else "no small count matters")
    reason += f", and the asymptotic formulae need {enough:g}"
    if is_quick_to_sum(asimov, moved):
        return Choice("exact", reason)
    return _toys_if_affordable(model, reason)


def _toys_if_affordable(model: Model, reason: str) -> Choice:
    if isinstance(model, BinnedModel) and _fit_cost(model) > _DEAREST_FIT:
        return Choice("asymptotic", _TOO_LARGE.format(reason))
    return Choice("toys", reason)


def is_quick_to_sum(profile: Profile, moved: float, most: int = _QUICK_OUTCOMES) -> bool:
    """Whether exact sums are possible and small, from the best fit to well past ``moved``."""
    from heplimits.inference.calculators.exact import obstacle, outcome_count

    model, best = profile.model, profile.best.values
    if not isinstance(model, BinnedModel) or obstacle(model, [profile.index]):
        return False
    far = best.copy()
    far[profile.index] = min(2 * moved - profile.best_value, model.parameters.upper[profile.index])
    far[profile.index] = max(far[profile.index], model.parameters.lower[profile.index])
    return outcome_count(model, [best, far]) <= most


def effective_count(asimov: Profile, moved: float) -> float:
    """N, for the move of an Asimov profile's parameter from its true value to ``moved``."""
    model, rise = asimov.model, asimov.rise(moved)[0]
    other = model.expected_data(asimov.at(moved).values)
    if isinstance(model, BinnedModel):
        change, mean = _counts(model, other - asimov.data, (other + asimov.data) / 2)
        variance, skew = max(np.sum(change**2 / mean), rise), np.sum(np.abs(change) ** 3 / mean**2)
    else:
        # Whatever the data are, the two directions of the divergence differ by a third of the sum.
        ends = np.array([asimov.best.values, asimov.at(moved).values])
        back = -np.diff(model.evaluate(other, ends).deviance).item()
        variance, skew = math.sqrt(rise * max(back, 0.0)), 3 * abs(back - rise)
    return float(variance**3 / skew**2 if 0 < skew < math.inf else 0.0 if skew else math.inf)


def signal_error(asimov: Profile, towards: float) -> float:
    """The uncertainty that Gaussian constraints give ln of the total signal. It takes no fit."""
    model, constraints = asimov.model, asimov.model.constraints
    if not isinstance(model, BinnedModel) or constraints.is_poisson.all():
        return 0.0
    if (model.likelihood.structure.term == GAUSSIAN).any():
        return 0.0
    # With no events seen, the deviance is twice the total yield, plus the constraints.
    empty, rows = asimov.data.copy(), np.array([asimov.best.values] * 2)
    empty[: model.bins], rows[1, asimov.index] = 0.0, min(asimov.best_value + 1, towards)
    _, (without, with_signal), slopes = model.evaluate(empty, rows, gradient=True)
    if not 0 <= without * (1 + 1e-9) < with_signal < math.inf:
        return 0.0
    changes = (slopes[1] - slopes[0])[constraints.parameter] * constraints.width
    return float(math.hypot(*changes[~constraints.is_poisson]) / (with_signal - without))


def _least_count(model: BinnedModel, data: Floats) -> float:
    """A lower bound on the effective count, which takes no fit."""
    weight = model.likelihood.structure.weight
    counts: list[float] = (data[: len(weight)] * weight).tolist()
    counts += data[len(weight) :][model.constraints.is_poisson].tolist()
    return min(counts)


def _fit_cost(model: BinnedModel) -> int:
    """About the multiplications in one step of a fit. Per-bin factors add little."""
    shared = int(model.likelihood.structure.shared)
    return model.bins * shared * (min(model.bins, shared) + 100)


def _counts(model: BinnedModel, change: Floats, mean: Floats) -> tuple[Floats, Floats]:
    """Both for the counted data alone, in events."""
    units = model.events_per_unit
    counted = model.is_count & (mean * units > 0)
    return (change * units)[counted], (mean * units)[counted]


def _moved(asimov: Profile, towards: float) -> float:
    """The value that is disfavoured by two standard deviations, or by less if none is."""
    start = asimov.best_value
    guess = start + math.copysign(1.0, towards - start)
    for rise in (4.0, 1.0, 0.01):
        position = asimov.crossing(rise, guess=guess, bound=towards).position
        if math.isfinite(position):
            return position
    return start
