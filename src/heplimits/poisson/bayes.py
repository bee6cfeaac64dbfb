"""The posterior of the signal, given a count over a known background."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from heplimits.arrays import Flags, Floats
from heplimits.errors import InputError
from heplimits.onedim.credible import Prior, credible_ends, half_line_posterior, log_prior
from heplimits.onedim.density import Density
from heplimits.onedim.search import find_root
from heplimits.poisson.tails import at_least, gamma_above, gamma_below, log_probability, log_ratio

NAMED_PRIORS = {"flat": 0.0, "jeffreys": -0.5}
"""Each is this power of the total mean, which makes the posterior a truncated gamma."""

_DEEP_TAIL = 1e-15
_FRACTION_TERMS = 30  # ample beyond _DEEP_TAIL, where the continued fraction converges fast


@dataclass(frozen=True)
class TruncatedGamma:
    """Signals s >= 0 whose total mean ``efficiency * s + background`` is gamma distributed."""

    shape: Floats
    background: Floats
    efficiency: Floats

    def ends(self, method: str, cl: float) -> tuple[Floats, Floats]:
        """The credible interval of one of the three Bayesian methods."""
        if method == "bayes-central":
            return self.exceeded((1 + cl) / 2), self.exceeded((1 - cl) / 2)
        lower, upper = np.zeros_like(self.shape), self.exceeded(1 - cl)
        if method == "bayes":
            # If the density is lower at 0 than at the upper limit, a shorter interval leaves 0 out.
            detached = self._imbalance(lower, upper) < 0
            lower[detached], upper[detached] = self._part(detached)._balanced(cl)
        return lower, upper

    def exceeded(self, probability: ArrayLike) -> Floats:
        """The signal with ``probability`` above it."""
        shape, start, above = np.broadcast_arrays(self.shape, self.background, probability)
        kept = special.gammaincc(shape, start)
        deep = kept < _DEEP_TAIL
        excess = gamma_above(shape, above * np.where(deep, 1.0, kept)) - start
        if deep.any():
            excess[deep] = _deep_quantile(shape[deep], start[deep], above[deep])
        return np.asarray(np.maximum(excess, 0.0) / self.efficiency)

    def quantile(self, probabilities: Floats) -> Floats:
        """The signal with ``probabilities`` below it."""
        return self.exceeded(1 - probabilities)

    def mode(self) -> float:
        """The most probable signal. For one count only, as are ``pdf`` and ``cdf``."""
        return float((np.maximum(self.shape - 1 - self.background, 0) / self.efficiency).item())

    def pdf(self, signals: Floats) -> Floats:
        """The posterior density."""
        shape, start, mean = self.shape, self.background, self._mean(signals)
        kept = special.gammaincc(shape, start)
        if kept < _DEEP_TAIL:
            density = np.exp(log_ratio(shape - 1, mean, start)) * _hazard(shape, start)
        else:
            density = np.exp(log_probability(shape - 1, mean)) / kept
        return np.asarray(density * self.efficiency)

    def cdf(self, signals: Floats) -> Floats:
        """The posterior probability below ``signals``."""
        shape, start, mean = self.shape, self.background, self._mean(signals)
        kept = special.gammaincc(shape, start)
        if kept < _DEEP_TAIL:
            return -np.expm1(_deep_log_survival(shape, start, mean))
        if kept > 0.5:
            return np.asarray((at_least(shape, mean) - at_least(shape, start)) / kept)
        return np.asarray(1 - special.gammaincc(shape, mean) / kept)

    def _mean(self, signals: Floats) -> Floats:
        return self.efficiency * signals + self.background

    def _imbalance(self, lower: Floats, upper: Floats) -> Floats:
        """ln of the density at ``lower`` over that at ``upper``."""
        return log_ratio(self.shape - 1, self._mean(lower), self._mean(upper))

    def _balanced(self, cl: float) -> tuple[Floats, Floats]:
        """The interval that holds ``cl`` and has the same density at both ends."""
        start = at_least(self.shape, self.background)

        def ends(below: Floats) -> tuple[Floats, Floats]:
            lower = gamma_below(self.shape, start + below * (1 - start)) - self.background
            return np.maximum(lower, 0.0) / self.efficiency, self.exceeded(1 - cl - below)

        # The density is skewed upwards, so the lower tail holds less than half of what is left
        # out. Its share can be minute, so the search is for the logarithm.
        most = np.full_like(self.shape, np.log(0.75 * (1 - cl)))
        log_below = find_root(lambda log: self._imbalance(*ends(np.exp(log))), most - 200, most)
        return ends(np.exp(log_below))

    def _part(self, chosen: Flags) -> "TruncatedGamma":
        return TruncatedGamma(self.shape[chosen], self.background[chosen], self.efficiency[chosen])


def _closed_form(
    count: Floats, background: Floats, efficiency: Floats, prior: Prior
) -> TruncatedGamma | None:
    """The posterior as a truncated gamma, if this prior makes it one."""
    if isinstance(prior, str):
        return TruncatedGamma(count + 1 + NAMED_PRIORS[prior], background, efficiency)
    if callable(prior):
        return None
    if (np.where(background > 0, 0, count) + prior <= -1).any():
        raise InputError(
            f"the prior signal^{prior:g} gives a posterior that cannot be normalised at zero "
            "signal; use a power above -1"
        )
    return None if background.any() else TruncatedGamma(count + 1 + prior, background, efficiency)


def _by_quadrature(count: float, background: float, efficiency: float, prior: Prior) -> Density:
    """The posterior for any power law or user's prior."""
    assert not isinstance(prior, str)
    best = max(count, background)

    def log_posterior(signals: Floats) -> Floats:
        return log_ratio(count, efficiency * signals + background, best) + log_prior(prior, signals)

    width = np.sqrt(count + 1)
    if background > count + width:
        width = background / (background - count)
    peak = (best - background) / efficiency
    return half_line_posterior(log_posterior, peak, width / efficiency, prior)


def one_posterior(
    count: float, background: float, efficiency: float, prior: Prior
) -> TruncatedGamma | Density:
    """The posterior of one experiment."""
    gamma = _closed_form(np.array(count), np.array(background), np.array(efficiency), prior)
    if gamma is not None:
        return gamma
    return _by_quadrature(count, background, efficiency, prior)


def credible_interval(
    count: Floats, background: Floats, efficiency: Floats, prior: Prior, method: str, cl: float
) -> tuple[Floats, Floats]:
    """The ends on the signal, for arrays of one shape."""
    counts, backgrounds, efficiencies = map(np.ravel, (count, background, efficiency))
    if (gamma := _closed_form(counts, backgrounds, efficiencies, prior)) is not None:
        lower, upper = gamma.ends(method, cl)
    else:
        cases = zip(counts, backgrounds, efficiencies, strict=True)
        ends = [credible_ends(_by_quadrature(n, b, e, prior), method, cl) for n, b, e in cases]
        lower, upper = np.reshape(ends, (-1, 2)).T
    return lower.reshape(count.shape), upper.reshape(count.shape)


def _hazard(shape: Floats, mean: Floats) -> Floats:
    """The gamma density over its upper tail, by Legendre's continued fraction (DLMF 8.9.2)."""
    rest = np.zeros_like(mean)
    for term in range(_FRACTION_TERMS, 0, -1):
        rest = term * (term - shape) / (mean - shape + 2 * term + 1 - rest)
    return (mean - shape + 1 - rest) / mean


def _deep_log_survival(shape: Floats, start: Floats, mean: Floats) -> Floats:
    """ln of the gamma tail above ``mean`` over that above ``start``, where both may underflow."""
    return log_ratio(shape - 1, mean, start) + np.log(_hazard(shape, start) / _hazard(shape, mean))


def _deep_quantile(shape: Floats, start: Floats, above: Floats) -> Floats:
    """How far past ``start`` the tail, nearly exponential here, has fallen by ``above``."""
    log_above = np.log(above)
    return find_root(
        lambda excess: _deep_log_survival(shape, start, start + excess) - log_above,
        0.0,
        -2 * log_above / _hazard(shape, start),
        tolerance=1e-12,
    )
