"""Efficiencies, and ratios of two Poisson means.

Given their sum, the first of two Poisson counts is binomial with p = ratio / (1 + ratio). So
conditioning on the sum removes the unknown overall rate, and makes the two problems one.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from heplimits.arrays import Floats
from heplimits.errors import check_choice
from heplimits.levels import ONE_SIGMA
from heplimits.onedim import inputs
from heplimits.onedim.levels import level_and_delta, tails_left_out
from heplimits.onedim.results import Coverage, Interval, interval_of, unwrapped
from heplimits.onedim.search import find_root, last_integer
from heplimits.poisson.tails import MOST_EVENTS, log_ratio

_METHODS = ("central", "upper", "lower", "profile")
_LOG_ODDS_REACH = 100.0  # more than the largest delta and ln(MOST_EVENTS) together


def efficiency_interval(
    passed: ArrayLike,
    total: ArrayLike,
    *,
    method: str = "central",
    cl: float | None = None,
    delta: float | None = None,
) -> Interval:
    """The interval for an efficiency p, where ``passed`` ~ Binomial(total, p). Arrays broadcast.

    ``"central"``, ``"upper"`` and ``"lower"`` invert the binomial tails and never undercover:
    Clopper and Pearson, Biometrika 26 (1934) 404. ``"profile"`` is where ln L is within ``delta``
    of its maximum. The level is one sigma by default. With no trials the interval is [0, 1].
    """
    passes, trials = _two_counts({"passed": passed, "total": total})
    inputs.require("passed", passes, passes <= trials, "at most the total")
    lower, upper, level = _log_odds(passes, trials - passes, method, cl, delta)
    return interval_of(special.expit(lower), special.expit(upper), cl=level, method=method)


def ratio_interval(
    count: ArrayLike,
    control: ArrayLike,
    *,
    method: str = "central",
    cl: float | None = None,
    delta: float | None = None,
) -> Interval:
    """The interval for the mean of ``count`` over the mean of ``control``, both Poisson.

    It is p / (1 - p) for the :func:`efficiency_interval` of ``count`` out of the sum, with the
    same options: James and Roos, Nucl. Phys. B 172 (1980) 475. With no control events the upper
    end is infinite.
    """
    counts, controls = _two_counts({"count": count, "control": control})
    lower, upper, level = _log_odds(counts, controls, method, cl, delta)
    return interval_of(np.exp(lower), np.exp(upper), cl=level, method=method)


def efficiency_coverage(
    efficiencies: ArrayLike,
    *,
    total: ArrayLike,
    method: str = "central",
    cl: float | None = None,
    delta: float | None = None,
) -> Coverage:
    """The exact coverage of :func:`efficiency_interval` in ``total`` trials.

    At the efficiency r / (1 + r) it is also the coverage of :func:`ratio_interval` at the ratio
    r, among experiments whose two counts sum to ``total``.
    """
    arrays = {
        "efficiencies": inputs.non_negative("efficiencies", efficiencies, most=1),
        "total": inputs.whole("total", total, most=MOST_EVENTS),
    }
    inputs.common_shape(arrays)
    truth, trials = np.broadcast_arrays(*arrays.values())
    level = _level(method, cl, delta)[0]

    def ends(passes: Floats) -> Interval:
        passes = np.clip(passes, 0, trials)
        return efficiency_interval(passes, trials, method=method, cl=cl, delta=delta)

    # Both ends rise with the count, so the counts that cover are one run.
    first = last_integer(lambda k: ends(k).upper >= truth, trials, np.full_like(trials, -1))
    last = last_integer(lambda k: ends(k).lower <= truth, np.zeros_like(trials), trials + 1)
    covered = _at_least(first, trials, truth) - _at_least(last + 1, trials, truth)
    return Coverage(values=unwrapped(truth), coverage=unwrapped(covered), cl=level, method=method)


def _two_counts(given: dict[str, ArrayLike]) -> tuple[Floats, ...]:
    arrays = {name: inputs.whole(name, item, most=MOST_EVENTS) for name, item in given.items()}
    inputs.common_shape(arrays)
    return np.broadcast_arrays(*arrays.values())


def _level(method: str, cl: float | None, delta: float | None) -> tuple[float, float]:
    check_choice("method", method, _METHODS)
    return level_and_delta(cl, delta, method=method, default=ONE_SIGMA)


def _log_odds(
    passes: Floats, failures: Floats, method: str, cl: float | None, delta: float | None
) -> tuple[Floats, Floats, float]:
    """The ends for ln(p / (1 - p)), and the level. Exchanging the two counts changes its sign."""
    level, fall = _level(method, cl, delta)
    if method == "profile":
        return _profile_end(passes, failures, fall), -_profile_end(failures, passes, fall), level
    below, above = tails_left_out(method, level)
    return _tail_end(passes, failures, below), -_tail_end(failures, passes, above), level


def _tail_end(passes: Floats, failures: Floats, tail: float) -> Floats:
    """The log odds at which this many passes, or more, have the probability ``tail``."""
    lowest = special.betaincinv(np.maximum(passes, 1), failures + 1, tail)
    return np.where(passes > 0, special.logit(lowest), -np.inf)


def _profile_end(passes: Floats, failures: Floats, delta: float) -> Floats:
    """The log odds below the best at which ln L has fallen by ``delta``."""
    total = passes + failures

    def margin(log_odds: Floats) -> Floats:
        passing, failing = total * special.expit(log_odds), total * special.expit(-log_odds)
        return log_ratio(passes, passing, passes) + log_ratio(failures, failing, failures) + delta

    with np.errstate(divide="ignore"):
        best = np.minimum(np.log(np.maximum(passes, 1) / failures), _LOG_ODDS_REACH)
    return np.where(passes > 0, find_root(margin, -_LOG_ODDS_REACH, best), -np.inf)


def _at_least(passes: Floats, trials: Floats, efficiency: Floats) -> Floats:
    tail = special.betainc(np.maximum(passes, 1), np.maximum(trials - passes + 1, 1), efficiency)
    return np.select([passes <= 0, passes > trials], [1.0, 0.0], tail)
