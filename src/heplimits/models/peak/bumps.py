"""Finding the windows of bins in which the data stand out most from a fit."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Flags, Floats, Indices

SIGMAS_TO_A_WINDOW = 2.8
"""The window in which a Gaussian peak on a flat background is most significant."""
_SHARE_IN_WINDOW = 0.84
_LEAST_OWN_SHARE = 0.02
"""However well the fit's parameters can mimic a window, this much of it is taken to be new."""


class Residuals(NamedTuple):
    """A fit, bin by bin."""

    counts: Floats
    expected: Floats
    weight: Floats
    """That of a Poisson term, or for Gaussian terms one over the variance."""
    is_poisson: bool
    slopes: Floats
    """d expected / d parameter, for the parameters that were free."""


class Bump(NamedTuple):
    """A guess at a peak."""

    centre: float
    sigma: float
    events: float


class Bumps:
    """A likelihood-ratio test of every window, allowing for what the fit's parameters absorb.

    A window's *gain* is by about how much a peak there would lower the deviance.
    """

    def __init__(
        self, edges: Floats, fit: Residuals, places: tuple[float, float], sigmas: Floats
    ) -> None:
        """Only windows that suit a peak with its mean and width within these bounds count."""
        starts, stops = _windows(len(edges) - 1)
        totals = np.zeros((4 + fit.slopes.shape[1], len(edges)))
        totals[0] = edges
        _bin_terms(edges, fit).cumsum(axis=1, out=totals[1:, 1:])
        below = totals.take(starts, axis=1)
        sums = totals.take(stops, axis=1) - below
        lengths, area, information, force = sums[:4]
        information = np.maximum(information, 1e-14 * totals[2, -1] + 1e-300)
        absorbed = np.einsum("ij,ij->j", sums[4:], sums[4:]) / information
        inflation = 1 / np.maximum(1 - absorbed, _LEAST_OWN_SHARE)
        excess = force / information
        if fit.is_poisson:
            gains = 2 * ((information + force) * np.log1p(np.maximum(excess, -0.999999)) - force)
        else:
            gains = force * excess
        self._lengths, self._centres = lengths, below[0] + 0.5 * lengths
        self._events = excess * area * np.minimum(inflation, 3.0)
        self._gains = np.copysign(gains * inflation, excess) * self._suit(places, sigmas)

    def take(self, sign: float, least_gain: float) -> Bump | None:
        """The best excess or deficit that is unlike those taken before, if it gains enough."""
        best = self._gains.argmax() if sign > 0 else self._gains.argmin()
        gain, lengths = sign * self._gains.item(best), self._lengths
        if not gain > max(least_gain, 0.0):
            return None
        length, centre = lengths.item(best), self._centres.item(best)
        is_near = np.abs(self._centres - centre) <= 0.5 * np.maximum(lengths, length)
        is_like = (lengths < 3 * length) & (lengths > length / 3) & (sign * self._gains > 0)
        self._gains[is_near & is_like] = 0
        return Bump(centre, length / SIGMAS_TO_A_WINDOW, self._events.item(best) / _SHARE_IN_WINDOW)

    def discount(self, mean: float, sigma: float) -> None:
        """Expect less of the windows within a fitted peak, which explains most of their excess."""
        self._gains[np.abs(self._centres - mean) + 0.5 * self._lengths < 3 * sigma] *= 0.5

    def _suit(self, places: tuple[float, float], sigmas: Floats) -> Flags:
        lengths, (low, high) = self._lengths, places
        shortest = min(0.5 * SIGMAS_TO_A_WINDOW * sigmas[0], 0.5 * lengths.max())
        longest = max(2 * SIGMAS_TO_A_WINDOW * sigmas[1], 2 * lengths.min())
        inside = np.abs(self._centres - self._centres.clip(low, high)) <= 0.3 * lengths
        suits: Flags = inside & (lengths >= shortest) & (lengths <= longest)
        return suits


def _bin_terms(edges: Floats, fit: Residuals) -> Floats:
    """For a signal that is flat within a window, or else follows the Poisson mean.

    The rows are its size, its information, the data's force on it, and then its overlap with
    each of the independent ways in which the parameters can move the fit.
    """
    signal = fit.expected if fit.is_poisson else edges[1:] - edges[:-1]
    precision = fit.weight / fit.expected if fit.is_poisson else fit.weight
    weighted = signal * precision
    fisher = (fit.slopes.T * precision) @ fit.slopes
    fisher.flat[:: len(fisher) + 1] = fisher.diagonal() * (1 + 1e-9) + 1e-200
    overlaps = np.linalg.inv(np.linalg.cholesky(fisher)) @ (fit.slopes.T * weighted)
    own = [signal, signal * weighted, weighted * (fit.counts - fit.expected)]
    return np.concatenate([own, overlaps])


@lru_cache(maxsize=8)
def _windows(bins: int) -> tuple[Indices, Indices]:
    """The first bin of each window, and the one after its last."""
    lengths = np.unique(np.sqrt(2) ** np.arange(2 * np.log2(max(0.7 * bins, 1.1))) // 0.999)
    starts, stops = [], []
    for length in lengths.astype(int).tolist():
        first = np.append(np.arange(0, bins - length, max(length // 4, 1)), bins - length)
        starts.append(first)
        stops.append(first + length)
    return np.concatenate(starts), np.concatenate(stops)
