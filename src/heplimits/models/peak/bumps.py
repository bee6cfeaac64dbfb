"""Finding the windows of bins in which the data stand out most from a fit."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats, Indices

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

    gain: float
    """By about how much it would lower the deviance."""
    centre: float
    sigma: float
    events: float


class Bumps:
    """A likelihood-ratio test of every window, allowing for what the fit's parameters absorb."""

    def __init__(self, edges: Floats, fit: Residuals) -> None:
        starts, stops = _windows(len(edges) - 1)
        self.lows, self.highs = edges.take(starts), edges.take(stops)
        totals = np.zeros((3 + fit.slopes.shape[1], len(edges)))
        np.cumsum(_bin_terms(edges, fit), axis=1, out=totals[:, 1:])
        sums = totals.take(stops, axis=1) - totals.take(starts, axis=1)
        area, information, force = sums[:3]
        information = np.maximum(information, 1e-14 * totals[1, -1] + 1e-300)
        absorbed = np.einsum("ij,ij->j", sums[3:], sums[3:]) / information
        inflation = 1 / np.maximum(1 - absorbed, _LEAST_OWN_SHARE)
        excess = force / information
        if fit.is_poisson:
            gains = 2 * ((information + force) * np.log1p(np.maximum(excess, -0.999999)) - force)
        else:
            gains = force * excess
        self.gains = gains * inflation
        self.events = excess * area * np.minimum(inflation, 3.0) / _SHARE_IN_WINDOW

    def best(self, sign: float, places: tuple[float, float], sigmas: Floats) -> Iterator[Bump]:
        """Distinct excesses or deficits, best first, that suit a peak with these bounds."""
        lengths, centres = self.highs - self.lows, 0.5 * (self.highs + self.lows)
        fits = (centres >= places[0] - 0.3 * lengths) & (centres <= places[1] + 0.3 * lengths)
        shortest, longest = (SIGMAS_TO_A_WINDOW * sigmas).clip(lengths.min(), lengths.max())
        fits &= (lengths >= 0.5 * shortest) & (lengths <= 2 * longest)
        gains = self.gains * (fits & (sign * self.events > 0))
        while gains[best := gains.argmax()] > 0:
            length, centre = lengths[best], centres[best]
            yield Bump(gains[best], centre, length / SIGMAS_TO_A_WINDOW, self.events[best])
            is_near = np.abs(centres - centre) <= 0.5 * np.maximum(lengths, length)
            gains[is_near & (lengths < 3 * length) & (lengths > length / 3)] = 0


def _bin_terms(edges: Floats, fit: Residuals) -> Floats:
    """For a signal that is flat within a window, or else follows the Poisson mean.

    The rows are its size, its information, the data's force on it, and then its overlap with
    each of the independent ways in which the parameters can move the fit.
    """
    signal = fit.expected if fit.is_poisson else np.diff(edges)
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
