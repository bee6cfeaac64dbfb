"""The posterior of a counting experiment with uncertainties, by direct numerical integration."""

import numpy as np
from scipy import special, stats


def _panels(low, high, count=6, order=12):
    """Gauss-Legendre points and weights between arrays of ends, along a new last axis."""
    points, weights = np.polynomial.legendre.leggauss(order)
    fractions = ((np.arange(count)[:, None] + (points + 1) / 2) / count).ravel()
    length = np.maximum(high - low, 0)[..., None]
    return np.asarray(low)[..., None] + length * fractions, length * np.tile(weights, count) / 2


def marginal_likelihood(mu, n, s, b, *, s_error=0.0, b_error=0.0, lognormal=False):
    """Up to a constant factor, for an array of ``mu``. Walls are ends of the integrals."""
    mu = np.asarray(mu, float)[:, None]
    signal, outer = s * mu, np.ones(1)
    if s_error:
        pull, weights = _panels(-7.0 if lognormal else max(-s / s_error, -7.0), np.array(7.0))
        signal = mu * (s * (1 + s_error / s) ** pull if lognormal else s + s_error * pull)
        outer = weights * stats.norm.pdf(pull)
    signal = signal[..., None]
    mean, inner = signal + b, np.ones(1)
    if b_error:
        wall = np.full(signal.shape[:2], -7.0) if lognormal else -(b + signal[..., 0]) / b_error
        pull, weights = _panels(np.maximum(wall, -7.0), np.array(7.0))
        mean = signal + (b * (1 + b_error / b) ** pull if lognormal else b + b_error * pull)
        inner = weights * np.exp(-(pull**2) / 2)
    poisson = np.exp(special.xlogy(n, mean) - mean - special.gammaln(n + 1))
    return (poisson * inner).sum(axis=-1) @ outer


def quantiles(probabilities, *, reach, prior=np.ones_like, **experiment):
    """Of the posterior on [0, reach]. The grid is in sqrt(mu), which takes in a pole at 0."""
    edges = np.linspace(0, np.sqrt(reach), 801)
    roots = (edges[1:] + edges[:-1]) / 2
    masses = roots * prior(roots**2) * marginal_likelihood(roots**2, **experiment)
    return np.interp(probabilities, np.append(0, masses.cumsum() / masses.sum()), edges) ** 2
