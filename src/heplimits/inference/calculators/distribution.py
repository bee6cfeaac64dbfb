"""The question put to a calculator, and the distribution that it gives back."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from heplimits.arrays import Floats, Indices
from heplimits.inference.statistics import Statistic

_RESOLVED = 0.5
"""A tail with a larger relative error rests on too few toys for that error to be trusted."""
_CLUSTERS = ((0.0, 0.05), (0.03, 0.15))
"""Distances from the data, each with more of a tail than a smooth distribution has within it."""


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
    _covariances: dict[int, Floats] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def probabilities(self) -> Floats:
        """Hypotheses x entries: the weights with which to histogram ``statistic``."""
        probabilities: Floats = np.exp(self.log_weights - self._log_tails[:, :1])
        return probabilities

    @property
    def is_discrete(self) -> bool:
        """Whether much of the first hypothesis's tail lies at the data, so that p can jump."""
        for width, share in _CLUSTERS:
            ends = self.observed + np.array([-1, 1]) * (width + self.tie)
            outer, inner = self._log_tails[0, np.searchsorted(self.statistic, ends)].tolist()
            if inner < outer + math.log1p(-share):
                return True
        return False

    def log_tail(self, value: float | Floats) -> Floats:
        """``ln P(statistic >= value)``, with the hypotheses along the last axis."""
        log_tail: Floats = self._log_tails.T[self._first(value)] - self._log_tails[:, 0]
        return log_tail

    def quantile(self, hypothesis: int, tail: float) -> float:
        """The largest value that the statistic reaches with a probability of at least ``tail``."""
        log_tails = self._log_tails[hypothesis]
        entry = np.count_nonzero(log_tails >= log_tails[0] + math.log(tail)) - 1
        return self.statistic.item(entry)

    def estimate(self, powers: Sequence[float]) -> Estimate:
        """The product of the observed tails, each to its power: (1, -1) gives CLs.

        Where too few toys reach the observed value, the result is an upper bound, from the
        nearest value that enough of them do reach.
        """
        used = [place for place, power in enumerate(powers) if power]
        signs, value = np.array([powers[place] for place in used]), self.observed
        while True:
            covariance = self._covariance(value)[used][:, used]
            if np.isfinite(covariance).all():
                error = math.sqrt(max(signs @ covariance @ signs, 0.0))
                worst_divisor = covariance.diagonal()[signs < 0].max(initial=0.0)
                if error <= _RESOLVED and worst_divisor <= _RESOLVED**2:
                    break
            value = 0.9 * min(value, self.statistic[np.isfinite(self.statistic)].max(initial=0.0))
        log_p, is_bound = float(self.log_tail(value)[used] @ signs), bool(value < self.observed)
        return Estimate(min(log_p + 2 * error * is_bound, 0.0), error, is_bound)

    def _covariance(self, value: float) -> Floats:
        """The Monte Carlo covariance of ``log_tail(value)``, by the delta method."""
        first = int(self._first(value))
        if first not in self._covariances:
            self._covariances[first] = self._tail_covariance(first)
        return self._covariances[first]

    def _tail_covariance(self, first: int) -> Floats:
        hypotheses, moments = len(self.log_weights), self.moments
        if moments is None or first == 0:
            return np.zeros((hypotheses, hypotheses))
        log_tail, log_total = self._log_tails[:, first, None], self._log_tails[:, :1]
        # A toy of weight w moves ln(tail / total) by w / tail - w / total, or by -w / total.
        in_tail = np.arange(len(self.statistic)) >= first
        with np.errstate(divide="ignore", invalid="ignore"):  # An empty tail gives NaN.
            log_inside = np.log(-np.expm1(log_tail - log_total)) - log_tail
            log_lever = np.where(in_tail, log_inside, -log_total)
            moves = np.exp(log_lever + self.log_weights) * np.where(in_tail, 1, -1)
            squares = np.exp(log_lever + log_lever[:, None] + moments.log_products).sum(axis=2)
        # Each source gives a fixed number of toys, so only the scatter about its mean counts.
        sums = np.array([np.bincount(moments.source, row) for row in moves])
        covariance: Floats = squares - np.einsum("as,bs->ab", sums, sums) / moments.toys
        covariance[log_tail[:, 0] == -math.inf] = math.nan
        return covariance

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
