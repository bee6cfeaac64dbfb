"""Feldman and Cousins' interval for the mean >= 0 of a unit Gaussian.

Measurements x are ranked by t = -2 ln(L(mean) / L(best mean >= 0)), which is (x - mean)^2 for
x >= 0 and mean^2 - 2 x mean below. Phys. Rev. D 57 (1998) 3873.
"""

import numpy as np
from scipy.special import ndtr

from heplimits.arrays import Floats
from heplimits.onedim.levels import sigmas
from heplimits.onedim.search import find_root


def unified_ends(x: Floats, cl: float) -> tuple[Floats, Floats]:
    """The lowest and highest mean that accept each of the measurements ``x``, a flat array."""
    z = sigmas(cl)
    lower, upper = np.maximum(x - z, 0.0), x + z
    # Only where a negative measurement is among the rivals does the boundary move an end.
    near, negative = (x > 0) & (x < 2 * z), x < 0
    x_near, x_negative = x[near], x[negative]
    lower[near] = find_root(lambda mean: _p_value(x_near, mean) - (1 - cl), 0.0, x_near)
    upper[negative] = find_root(lambda mean: _p_value(x_negative, mean) - (1 - cl), 0.0, z)
    return lower, upper


def _p_value(x: Floats, mean: Floats) -> Floats:
    """The probability of a t at least as large as that of ``x``."""
    root = np.where(x < 0, np.sqrt(mean * (mean - 2 * x)), abs(x - mean))
    rival_below = np.where(root <= mean, -root, -(root**2 + mean**2) / (2 * mean))
    return np.asarray(ndtr(-root) + ndtr(np.where(x < 0, x - mean, rival_below)))
