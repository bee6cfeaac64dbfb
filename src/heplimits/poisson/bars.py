"""Error bars for the bins of a histogram."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Floats
from heplimits.errors import check_choice
from heplimits.levels import ONE_SIGMA
from heplimits.onedim import inputs
from heplimits.onedim.levels import sigmas, tails_left_out, usable_level
from heplimits.onedim.results import Interval, interval_of
from heplimits.poisson.bayes import TruncatedGamma
from heplimits.poisson.classical import tail_ends
from heplimits.poisson.distinct import distinct_counts
from heplimits.poisson.tails import at_least, gamma_above, gamma_below

_MOST_EVENTS = 1e15  # whole numbers stop being exact in a float soon after


def error_bars(counts: ArrayLike, *, method: str = "garwood", cl: float = ONE_SIGMA) -> Interval:
    """The end points of an error bar for each of ``counts``, an array of any shape.

    - ``"garwood"``: equal Poisson tails, Biometrika 28 (1936) 437. It never undercovers.
    - ``"sqrt"``: n +- sqrt(n), times the number of sigmas in ``cl``, and not below zero.
    - ``"bayes-mode"``: cl / 2 of the flat prior's posterior, Gamma(n + 1), on each side of n.
    - ``"bayes-central"``: equal tails of that posterior.
    - ``"bayes-shortest"``: its shortest interval.

    Where ``"bayes-mode"`` has too little below n, or ``"bayes-central"`` would start above n, the
    bar runs from zero to the credible upper limit.
    """
    ends, cl = bar_rule(method), usable_level(cl)
    values, where = distinct_counts(inputs.whole("counts", counts, most=_MOST_EVENTS))
    lower, upper = ends(values, cl)
    return interval_of(lower[where], upper[where], cl=cl, method=method)


def bar_rule(method: str) -> Callable[[Floats, float], tuple[Floats, Floats]]:
    """A method as a function of counts and a level. The counts need not be whole."""
    check_choice("method", method, _BARS)
    return _BARS[method]


def _garwood(count: Floats, cl: float) -> tuple[Floats, Floats]:
    return tail_ends(count, *tails_left_out("central", cl))


def _square_root(count: Floats, cl: float) -> tuple[Floats, Floats]:
    half = np.sqrt(count) * (1.0 if cl == ONE_SIGMA else sigmas(cl))
    return np.maximum(count - half, 0.0), count + half


def _about_mode(count: Floats, cl: float) -> tuple[Floats, Floats]:
    return _leaving_below(np.maximum(at_least(count + 1, count) - cl / 2, 0.0), count, cl)


def _equal_tails(count: Floats, cl: float) -> tuple[Floats, Floats]:
    tail = (1 - cl) / 2
    return _leaving_below(np.where(at_least(count + 1, count) < tail, 0.0, tail), count, cl)


def _leaving_below(tail: Floats, count: Floats, cl: float) -> tuple[Floats, Floats]:
    return gamma_below(count + 1, tail), gamma_above(count + 1, 1 - cl - tail)


def _shortest(count: Floats, cl: float) -> tuple[Floats, Floats]:
    return TruncatedGamma(count + 1, np.zeros_like(count), np.ones_like(count)).ends("bayes", cl)


_BARS = {
    "garwood": _garwood,
    "sqrt": _square_root,
    "bayes-mode": _about_mode,
    "bayes-central": _equal_tails,
    "bayes-shortest": _shortest,
}
