"""The question put to a calculator, and the distribution that it gives back."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from heplimits.arrays import Floats, Indices
from heplimits.inference.statistics import Statistic

_RESOLVED = 0.5
"""A tail with a larger relative error rests on too few toys for that error to be trusted."""


class Question(NamedTuple):
    """How is ``statistic`` distributed under each of ``hypotheses``?"""

    statistic: Statistic
    observed: float
    hypotheses: tuple[Floats, ...]
    """Parameter values. The first are the conditional fit at the tested values."""
    helpers: tuple[Floats, ...] = ()
    """Further values, whose data sets fall in tails that the hypotheses seldom reach."""


class Estimate(NamedTuple):
    """A p-value, or a ratio of two."""

    log_p: float
    error: float = 0.0
    """Of ``log_p``: the relative error of p."""
    is_bound: bool = False


class Moments(NamedTuple):
    """What the Monte Carlo error needs to know of each entry of a distribution."""

    source: Indices
    """The hypothesis or helper that the entry's toys were drawn at."""
    log_products: Floats
    """ln of the sum of products of two weights, as hypotheses x hypotheses x entries."""
    toys: int
    """Drawn at each source."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Distribution:
    """A statistic's distribution under each hypothesis. Logarithms keep far tails from underflow.

    An entry is one outcome of an exact sum, or a narrow bin of toys, at its lower edge.
    """

    statistic: Floats
    """In increasing order."""
    log_weights: Floats
    """Hypotheses x entries, not normalised."""
    observed: float
    tie: float
    """Entries less than this below a value count as equal to it."""
    moments: Moments | None = None

    @cached_property
    def probabilities(self) -> Floats:
        """Hypotheses x entries: the weights with which to histogram ``statistic``."""
        probabilities: Floats = np.exp(self.log_weights - self._log_tails[:, :1])
        return probabilities

    def log_tail(self, value: float | Floats) -> Floats:
        """``ln P(statistic >= value)``, with the hypotheses along the last axis."""
        log_tail: Floats = self._log_tails.T[self._first(value)] - self._log_tails[:, 0]
        return log_tail

    def quantile(self, hypothesis: int, tail: float) -> float:
        """The largest value that the statistic reaches with a probability of at least ``tail``."""
        log_tails = self._log_tails[hypothesis]
        entry = np.count_nonzero(log_tails >= log_tails[0] + math.log(tail)) - 1
        return self.statistic.item(entry)

    def log_error(self, value: float, powers: Sequence[float]) -> float:
        """The Monte Carlo error of ``powers @ log_tail(value)``, by the delta method."""
        first, used = self._first(value), np.flatnonzero(powers)
        if self.moments is None or first == 0 or not len(used):
            return 0.0
        log_tail, log_total = self._log_tails[used, first, None], self._log_tails[used, :1]
        if log_tail.min() == -math.inf:
            return math.inf
        # A toy of weight w moves ln(tail / total) by w / tail - w / total, or by -w / total.
        in_tail = np.arange(len(self.statistic)) >= first
        with np.errstate(divide="ignore"):
            log_inside = np.log(-np.expm1(log_tail - log_total)) - log_tail
        log_lever, signs = np.where(in_tail, log_inside, -log_total), np.take(powers, used)
        moves = signs @ np.exp(log_lever + self.log_weights[used]) * np.where(in_tail, 1, -1)
        log_products = self.moments.log_products[np.ix_(used, used)]
        squares = signs @ np.exp(log_lever + log_lever[:, None] + log_products).sum(axis=2) @ signs
        # Each source gives a fixed number of toys, so only the scatter about its mean counts.
        means = np.square(np.bincount(self.moments.source, moves)).sum() / self.moments.toys
        return math.sqrt(max(squares - means, 0.0))

    def estimate(self, powers: Sequence[float]) -> Estimate:
        """The product of the observed tails, each to its power: (1, -1) gives CLs.

        Where too few toys reach the observed value, the result is an upper bound, from the
        nearest value that enough of them do reach.
        """
        value, divisors = self.observed, np.minimum(powers, 0)
        while True:
            error = self.log_error(value, powers)
            if error <= _RESOLVED and self.log_error(value, divisors.tolist()) <= _RESOLVED:
                break
            value = 0.9 * min(value, self.statistic[np.isfinite(self.statistic)].max(initial=0.0))
        used = np.flatnonzero(powers)
        log_p = float(self.log_tail(value)[used] @ np.take(powers, used))
        is_bound = value < self.observed
        return Estimate(min(log_p + 2 * error * is_bound, 0.0), error, is_bound)

    def _first(self, value: float | Floats) -> Any:
        return np.searchsorted(self.statistic, value - self.tie)

    @cached_property
    def _log_tails(self) -> Floats:
        padded = np.column_stack([self.log_weights, np.full(len(self.log_weights), -math.inf)])
        return np.logaddexp.accumulate(padded[:, ::-1], axis=1)[:, ::-1]


class Calculator(Protocol):
    """Answers questions, many at a time so that they share the workers."""

    drawn: int
    failed: int

    def answer(self, requests: Sequence[tuple[Question, int]]) -> Iterable[Distribution]:
        """For each question, the distribution from at least this many toys per hypothesis."""
