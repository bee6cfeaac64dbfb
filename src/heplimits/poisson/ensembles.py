"""How a method does over every possible count: its coverage and its sensitivity."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.levels import BAND_SIGMAS
from heplimits.onedim import inputs
from heplimits.onedim.credible import Prior
from heplimits.onedim.levels import usable_level
from heplimits.onedim.results import Coverage, Interval, Values, interval_of, table_of, unwrapped
from heplimits.poisson.experiment import experiments, one_experiment, true_signals
from heplimits.poisson.methods import DEFAULT_CL, DEFAULT_METHOD, Method
from heplimits.poisson.tails import at_least, at_most, likely_counts, likely_range
from heplimits.results.base import Result
from heplimits.results.rounding import number, percent
from heplimits.results.summary import Summary

Rule = Callable[[Any], Interval | tuple[ArrayLike, ArrayLike]]
"""Takes an array of counts, and returns their intervals or a pair (lower, upper)."""

_MOST_COUNTS = 5_000_000
_RANDOMIZED_OUTCOMES = 50_000


class Sensitivity(Result):
    """The upper end of the interval if there is no signal: its ``mean`` and its ``median``.

    ``expected`` has a last axis of five quantiles, from -2 to +2 sigma.
    """

    background: Values
    mean: Values
    median: Values
    expected: Floats
    cl: float
    method: str

    def summary(self) -> Summary:
        columns = np.column_stack(
            [np.ravel(self.background), np.ravel(self.mean), self.expected.reshape(-1, 5)]
        )
        header = ["background", "mean", "-2 sigma", "-1 sigma", "median", "+1 sigma", "+2 sigma"]
        table = table_of(header, len(columns), lambda at: [number(item) for item in columns[at]])
        return Summary(f"Expected {percent(self.cl)} upper limit ({self.method})", [table])


def coverage(
    signals: ArrayLike,
    *,
    background: float = 0.0,
    efficiency: float = 1.0,
    method: str | Rule = DEFAULT_METHOD,
    cl: float | None = None,
    delta: float | None = None,
    prior: Prior | None = None,
) -> Coverage:
    """The exact coverage at each true signal s: the sum of P(n | s) over intervals that hold s.

    ``method`` is one of :func:`interval`'s, with its options, or a rule of your own: a function
    from an array of counts to their intervals, or to a pair (lower, upper). So
    ``method=error_bars`` works. For a rule that returns a pair, ``cl`` is only recorded.
    """
    background, efficiency = one_experiment(background, efficiency)
    values = true_signals("signals", signals, efficiency)
    means = efficiency * values + background
    counts = _possible_counts(means)
    if callable(method):
        if delta is not None or prior is not None:
            raise InputError("delta and prior do not apply to a rule of your own")
        found = _from_rule(method, counts, cl)
    else:
        chosen = Method.checked(method, cl, delta, prior)
        if chosen.randomized:
            covered = [_randomized_coverage(mean, *chosen.tails) for mean in means.flat]
            return _coverage(values, covered, chosen.cl, method)
        lower, upper, empty = chosen.ends(*np.broadcast_arrays(counts, background, efficiency))
        found = interval_of(lower, upper, empty=empty, cl=chosen.cl, method=method)
    covered = []
    for signal, mean in zip(values.flat, means.flat, strict=True):
        likely, probability = likely_counts(mean)
        rows = slice(start := np.searchsorted(counts, likely[0]), start + len(likely))
        held = (found.lower[rows] <= signal) & (signal <= found.upper[rows]) & ~found.empty[rows]
        covered.append(probability[held].sum())
    return _coverage(values, covered, found.cl, found.method)


def sensitivity(
    background: ArrayLike,
    *,
    efficiency: ArrayLike = 1.0,
    method: str = DEFAULT_METHOD,
    cl: float | None = None,
    delta: float | None = None,
    prior: Prior | None = None,
) -> Sensitivity:
    """The upper limit to expect from background alone, with the options of :func:`interval`.

    Its mean, the sum of P(n | background) upper(n), is the sensitivity of Feldman and Cousins,
    Phys. Rev. D 57 (1998) 3873. An empty interval counts as a limit of zero.
    """
    chosen = Method.checked(method, cl, delta, prior)
    arrays = experiments(background, efficiency)
    shape = inputs.common_shape(arrays)
    rows = [_expected_limits(chosen, *case) for case in np.broadcast(*arrays.values())]
    limits = np.reshape(rows, (*shape, 1 + len(BAND_SIGMAS)))
    return Sensitivity(
        background=unwrapped(np.broadcast_to(arrays["background"], shape)),
        mean=unwrapped(limits[..., 0]),
        median=unwrapped(limits[..., 1 + BAND_SIGMAS.index(0)]),
        expected=limits[..., 1:],
        cl=chosen.cl,
        method=method,
    )


def _coverage(values: Floats, covered: list[float], cl: float, method: str) -> Coverage:
    shaped = np.minimum(np.reshape(covered, values.shape), 1.0)
    return Coverage(values=unwrapped(values), coverage=unwrapped(shaped), cl=cl, method=method)


def _possible_counts(means: Floats) -> Floats:
    """In ascending order, each count that is likely at any of ``means``."""
    runs, reached, total = [np.empty(0)], 0, 0
    for start, stop in map(likely_range, np.unique(means)):
        runs.append(np.arange(max(start, reached), stop, dtype=float))
        reached, total = stop, total + len(runs[-1])
        if total > _MOST_COUNTS:
            raise InputError(
                f"these signals need the intervals of more than {_MOST_COUNTS:,} counts; "
                "ask for fewer or smaller ones"
            )
    return np.concatenate(runs)


def _from_rule(rule: Rule, counts: Floats, cl: float | None) -> Interval:
    whole = counts.astype(np.intp)
    try:
        answers = [(rule(whole), whole.shape)]
    except (TypeError, ValueError):  # the rule was written for one count at a time
        answers = [(rule(count), (1,)) for count in whole.tolist()]
    lower, upper, empty = np.concatenate([_columns(*answer) for answer in answers], axis=1)
    if (unknown := np.isnan(lower) | np.isnan(upper)).any():
        raise InputError(f"the rule gives NaN for a count of {whole[unknown][0]}")
    example = answers[0][0]
    if isinstance(example, Interval):
        return interval_of(lower, upper, empty=empty > 0, cl=example.cl, method=example.method)
    level = usable_level(DEFAULT_CL if cl is None else cl)
    return interval_of(lower, upper, cl=level, method="user-defined")


def _columns(answer: Any, shape: tuple[int, ...]) -> list[Floats]:
    """The lower ends, upper ends and emptiness in what a rule returned."""
    try:
        lower, upper, empty = (
            (answer.lower, answer.upper, answer.empty)
            if isinstance(answer, Interval)
            else (*answer, False)
        )
        return [np.broadcast_to(np.asarray(item, float), shape) for item in (lower, upper, empty)]
    except (TypeError, ValueError) as error:
        raise InputError("a rule must return (lower, upper), with values for each count") from error


def _randomized_coverage(mean: float, below: float, above: float) -> float:
    """For each count, the random numbers that put ``mean`` in neither tail form one stretch."""
    counts, probability = likely_counts(mean)
    too_low = np.clip(above - at_most(counts - 1, mean), 0, probability)
    too_high = np.clip(below - at_least(counts + 1, mean), 0, probability)
    return float((probability - too_low - too_high).sum())


def _expected_limits(method: Method, background: float, efficiency: float) -> list[float]:
    """The mean upper limit, and then its five quantiles."""
    counts, probability = likely_counts(background)
    counts, probability = counts[probability > 0], probability[probability > 0]
    uniform = None
    if method.randomized:
        steps = max(_RANDOMIZED_OUTCOMES // len(counts), 1)
        uniform = np.tile((np.arange(steps) + 0.5) / steps, len(counts))
        counts, probability = np.repeat(counts, steps), np.repeat(probability / steps, steps)
    backgrounds, efficiencies = np.full_like(counts, background), np.full_like(counts, efficiency)
    _, upper, _ = method.ends(counts, backgrounds, efficiencies, uniform)
    levels = special.ndtr(np.array(BAND_SIGMAS))
    band = np.quantile(upper, levels, weights=probability, method="inverted_cdf")
    return [float(probability @ upper), *band]
