"""Interpolating noisy values at scattered points."""

import numpy as np

from heplimits.arrays import Floats

_ROUGHNESSES = np.geomspace(1e-4, 10, 11)


class Kriging:
    """Ordinary kriging with a linear variogram: Cressie, Statistics for Spatial Data, ch. 3.

    How rough the true function is decides between averaging the noise away and following each
    point. It is chosen by how well each value is predicted from all the others.
    """

    def __init__(self, points: Floats, values: Floats, variances: Floats) -> None:
        self._points = points
        separations, size = distances(points, points), len(points)
        system, known = np.ones((size + 1, size + 1)), np.append(values, 0.0)
        system[-1, -1], least = 0.0, np.inf
        self._weights = np.append(np.zeros(size), values.mean())
        self.misses: Floats = np.zeros(size)
        """Each value less its prediction from the others (Dubrule, Math. Geol. 15 (1983) 687)."""
        for roughness in _ROUGHNESSES if size > 1 else ():
            system[:size, :size] = np.diag(variances / roughness) - separations
            inverse = np.linalg.inv(system)
            weights = inverse @ known
            misses = weights[:size] / inverse.diagonal()[:size]
            misfit = (misses**2 / variances).sum()
            if misfit < least:
                self._weights, self.misses, least = weights, misses, misfit

    def __call__(self, points: Floats) -> Floats:
        values: Floats = self._weights[-1] - distances(points, self._points) @ self._weights[:-1]
        return values


def distances(first: Floats, second: Floats) -> Floats:
    """From each point of ``first`` (rows) to each of ``second`` (columns)."""
    pairs = zip(first.T, second.T, strict=True)
    lengths: Floats = np.sqrt(sum((mine[:, None] - theirs) ** 2 for mine, theirs in pairs))
    return lengths
