"""Probabilities of sets of outcomes at one true theta, by quadrature or by summation."""

import math
from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np
from scipy.special import ndtr

from heplimits.arrays import Floats
from heplimits.distribution.family import Family
from heplimits.distribution.grids import ladder, ladder_that_sees
from heplimits.errors import ComputationError, InputError
from heplimits.onedim.density import Density, LogDensity
from heplimits.onedim.search import find_root, positive_stretches

Statistic = Callable[[Floats, int], Floats]
"""A function of an array of x, and of the branch that they are on."""

_PROBED_SIGMAS = np.concatenate([[-7.5, -6, -5, -4], np.linspace(-3, 3, 25), [4, 5, 6, 7.5]])
_TOWARDS_A_POLE = np.logspace(-300, -46, 255)  # as a chi-square with under one degree has at 0
_NORMALISATION_TOLERANCE = 1e-5
_LOG_NEGLIGIBLE = -45.0
_MOST_TERMS = 2_000_000


class _Branch(Protocol):
    total: float
    centre: float
    probes: Floats

    def share(self, margin: Callable[[Floats], Floats]) -> float:
        """The fraction of this branch where ``margin`` is positive."""
        ...


class Outcomes:
    """Everything that can be observed if ``theta`` is true."""

    def __init__(self, family: Family, theta: float) -> None:
        self._branches = {
            number: branch
            for number in range(len(family.branches))
            if (branch := _branch(family, theta, number)) is not None
        }
        self._total = sum(branch.total for branch in self._branches.values())
        if not abs(self._total - 1) < _NORMALISATION_TOLERANCE:
            raise InputError(
                f"at theta = {theta:g} the total probability is {self._total:.6g}, not 1; "
                "normalise the density, or give its bounds and support"
            )

    @property
    def centre(self) -> float:
        """A typical x."""
        return sum(branch.total * branch.centre for branch in self._branches.values())

    def probability(self, margin: Statistic) -> float:
        """The probability that ``margin`` is positive."""
        return sum(
            branch.total / self._total * branch.share(_on_branch(margin, number))
            for number, branch in self._branches.items()
        )

    def above(self, score: Statistic, cutoff: float) -> float:
        """The probability that ``score`` exceeds ``cutoff``."""
        return self.probability(lambda x, branch: score(x, branch) - cutoff)

    def cutoff(self, score: Statistic, cl: float) -> float:
        """The highest score that is reached or exceeded with probability ``cl``."""
        scores = np.concatenate([score(b.probes, number) for number, b in self._branches.items()])
        low, high = scores[np.isfinite(scores)].min(), scores.max()

        def excess(cutoff: Floats) -> Floats:
            return np.asarray(self.above(score, float(cutoff)) - cl)

        if self.above(score, low) < cl:
            return float(low)
        return float(find_root(excess, low, 2 * high - low, tolerance=1e-14))


def _on_branch(statistic: Statistic, number: int) -> Callable[[Floats], Floats]:
    return lambda x: statistic(x, number)


def _branch(family: Family, theta: float, number: int) -> _Branch | None:
    """One branch of the outcomes, or None if it cannot happen."""
    log_density = partial(family.log_density, theta=theta, branch=number)
    low, high = map(float, family.support_at(theta))
    if family.discrete:
        return _Sum.of(log_density, theta, low, high)
    edges = ladder_that_sees(log_density, [theta], (low, high))
    if not (log_density(edges) > -np.inf).any():
        return None
    if low == 0:
        edges = np.union1d(edges, _TOWARDS_A_POLE)
    return _Integral(Density(log_density, edges, name=f"the density at theta = {theta:g}"))


class _Integral:
    def __init__(self, density: Density) -> None:
        self._density = density
        self.total = math.exp(min(density.log_total, 700.0))
        self.probes = density.quantile(ndtr(_PROBED_SIGMAS))
        self.centre = float(np.median(self.probes))

    def share(self, margin: Callable[[Floats], Floats]) -> float:
        stretches = positive_stretches(margin, self.probes, tolerance=1e-10)
        return float(np.diff(self._density.cdf(stretches)).sum())


class _Sum:
    def __init__(self, values: Floats, probabilities: Floats) -> None:
        self.total = float(probabilities.sum())
        self.probes, self._weights = values, probabilities / self.total
        self.centre = float(values @ self._weights)

    @classmethod
    def of(cls, log_density: LogDensity, theta: float, low: float, high: float) -> "_Sum | None":
        """The whole numbers from ``low`` to ``high`` that have any weight, if there are some."""
        trials = np.unique(np.round(ladder([theta], (low - 1, high + 1), 64)))
        trials = trials[abs(trials) < 1e12]
        logs = log_density(trials)
        if not (logs > -np.inf).any():
            return None
        seen = np.flatnonzero(logs > logs.max() + _LOG_NEGLIGIBLE)
        first, last = trials[np.clip([seen[0] - 1, seen[-1] + 1], 0, len(trials) - 1)]
        if last - first > _MOST_TERMS:
            raise ComputationError(
                f"at theta = {theta:g} there are more than {_MOST_TERMS:,} values to sum"
            )
        values = np.arange(first, last + 1)
        logs = log_density(values)
        kept = logs > logs.max() + _LOG_NEGLIGIBLE
        return cls(values[kept], np.exp(logs[kept]))

    def share(self, margin: Callable[[Floats], Floats]) -> float:
        return float(self._weights[margin(self.probes) > 0].sum())
