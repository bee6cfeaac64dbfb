"""Neyman's construction laid open: the acceptance set at one signal, and the whole belt."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Flags, Floats, Indices
from heplimits.errors import check_choice
from heplimits.onedim import inputs
from heplimits.onedim.levels import usable_level
from heplimits.onedim.results import table_of
from heplimits.onedim.search import last_integer
from heplimits.poisson.experiment import one_experiment, true_signals
from heplimits.poisson.methods import DEFAULT_CL, DEFAULT_METHOD
from heplimits.poisson.tails import (
    at_least,
    at_most,
    likely_counts,
    log_probability,
    log_ratio,
)
from heplimits.results.base import Result
from heplimits.results.rounding import number, percent
from heplimits.results.summary import Summary

# The score of counts k at the total mean m over the background b. Higher scores enter first.
_SCORES: dict[str, Callable[[Floats, float, float], Floats]] = {
    "feldman-cousins": lambda k, m, b: log_ratio(k, m, np.maximum(k, b)),
    "smallest": lambda k, m, b: log_probability(k, m),
    "central": lambda k, m, b: np.minimum(at_most(k, m), at_least(k, m)),
    "upper": lambda k, m, b: k,
    "lower": lambda k, m, b: -k,
}
_SHOWN_PROBABILITY = 5e-5


class Acceptance(Result):
    """The counts from ``first`` to ``last`` that one signal accepts, which hold ``content``.

    The arrays are the rank table, with a row for each count that can occur. ``ratio`` is
    ``probability`` over ``best_probability``, the probability at the best signal >= 0.
    ``cumulative`` sums the probabilities of this rank and all better ones. Ties share a rank.
    """

    signal: float
    first: float
    last: float
    content: float
    cl: float
    method: str
    counts: Indices
    probability: Floats
    best_probability: Floats
    ratio: Floats
    rank: Indices
    cumulative: Floats
    accepted: Flags

    def summary(self) -> Summary:
        shown = np.flatnonzero(self.probability >= min(_SHOWN_PROBABILITY, (1 - self.cl) / 100))

        def row(index: int) -> list[str]:
            at = shown[index]
            shares = (self.probability, self.best_probability, self.ratio)
            return [
                str(self.counts[at]),
                *(number(column[at]) for column in shares),
                str(self.rank[at]),
                number(self.cumulative[at]),
                "yes" if self.accepted[at] else "",
            ]

        header = ["n", "P(n)", "P(n | best)", "ratio", "rank", "cumulative", "accepted"]
        title = (
            f"{percent(self.cl)} acceptance set ({self.method}) at signal {number(self.signal)}: "
            f"{self.first:.0f} to {self.last:.0f}, with probability {number(self.content, 5)}"
        )
        return Summary(title, [table_of(header, len(shown), row)])


class Belt(Result):
    """At each of ``signals``, the ``first`` and ``last`` accepted count and their ``content``."""

    signals: Floats
    first: Floats
    last: Floats
    content: Floats
    background: float
    efficiency: float
    cl: float
    method: str

    def summary(self) -> Summary:
        def row(at: int) -> list[str]:
            counts = f"{self.first[at]:.0f} to {self.last[at]:.0f}"
            return [number(self.signals[at]), counts, number(self.content[at], 5)]

        title = f"{percent(self.cl)} belt ({self.method}) over background {self.background:g}"
        return Summary(title, [table_of(["signal", "counts", "probability"], len(self.first), row)])


def acceptance(
    signal: float,
    *,
    background: float = 0.0,
    efficiency: float = 1.0,
    method: str = DEFAULT_METHOD,
    cl: float = DEFAULT_CL,
) -> Acceptance:
    """The acceptance set and rank table at one true ``signal``.

    Counts enter in order of rank, ties together, until they hold ``cl``: Neyman, Phil. Trans. R.
    Soc. A 236 (1937) 333. ``method`` is the ordering: ``"feldman-cousins"``, ``"smallest"``,
    ``"upper"``, ``"lower"``, or ``"central"``, which leaves at most (1 - cl) / 2 on each side.
    """
    check_choice("method", method, _SCORES)
    cl = usable_level(cl)
    background, efficiency = one_experiment(background, efficiency)
    signal = inputs.single("signal", true_signals("signal", signal, efficiency))
    mean = efficiency * signal + background
    counts, probability = likely_counts(mean)
    score = _SCORES[method](counts, mean, background)
    # Two counts are equally probable at a whole mean, which rounding must not hide.
    tie = 1e-14 * (1 + mean) if method == "smallest" else 0.0
    rank, cumulative, p_value = _ranked(score, probability, tie)
    accepted = (2 * score if method == "central" else p_value) > 1 - cl
    # An ordering can favour counts that are too improbable to be in the table.
    cutoff = score[accepted].min() - tie
    first = last_integer(
        lambda k: _SCORES[method](k, mean, background) >= cutoff,
        counts[accepted][:1],
        np.array([-1.0]),
    )
    best = np.maximum(counts, background)
    return Acceptance(
        signal=signal,
        first=first.item(),
        last=math.inf if method == "upper" else counts[accepted][-1].item(),
        content=float(probability[accepted].sum()),
        cl=cl,
        method=method,
        counts=counts.astype(np.intp),
        probability=probability,
        best_probability=np.exp(log_probability(counts, best)),
        ratio=np.exp(log_ratio(counts, mean, best)),
        rank=rank,
        cumulative=cumulative,
        accepted=accepted,
    )


def belt(
    signals: ArrayLike,
    *,
    background: float = 0.0,
    efficiency: float = 1.0,
    method: str = DEFAULT_METHOD,
    cl: float = DEFAULT_CL,
) -> Belt:
    """The confidence belt: the :func:`acceptance` set at each of ``signals``."""
    check_choice("method", method, _SCORES)
    background, efficiency = one_experiment(background, efficiency)
    values = true_signals("signals", signals, efficiency).ravel()
    sets = (
        acceptance(signal, background=background, efficiency=efficiency, method=method, cl=cl)
        for signal in values
    )
    first, last, content = np.reshape([(s.first, s.last, s.content) for s in sets], (-1, 3)).T
    return Belt(
        signals=values,
        first=first,
        last=last,
        content=content,
        background=background,
        efficiency=efficiency,
        cl=usable_level(cl),
        method=method,
    )


def _ranked(score: Floats, probability: Floats, tie: float) -> tuple[Indices, Floats, Floats]:
    """Each count's rank, the probability of that rank or better, and of that rank or worse."""
    order = np.argsort(score)
    below = np.append(0.0, np.cumsum(probability[order]))
    worse = np.searchsorted(score[order], score - tie, side="left")
    no_better = np.searchsorted(score[order], score + tie, side="right")
    return len(score) - no_better + 1, 1 - below[worse], below[no_better]
