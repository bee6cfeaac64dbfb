"""Tails of the standard normal distribution, for scalars.

scipy has these too, but its calls cost more than a small fit, and its import more than a large.
"""

import math
from statistics import NormalDist

_NORMAL = NormalDist()


def tail(z: float) -> float:
    """The probability above ``z``."""
    return 0.5 * math.erfc(z * math.sqrt(0.5))


def log_tail(z: float) -> float:
    """The logarithm of `tail`, also where that underflows."""
    if z < 35:
        return math.log(tail(z))
    inverse = 1 / (z * z)  # Abramowitz and Stegun, 26.2.12.
    series = 1 - inverse * (1 - 3 * inverse * (1 - 5 * inverse * (1 - 7 * inverse)))
    return -0.5 * z * z - math.log(z * math.sqrt(2 * math.pi)) + math.log(series)


def z_value(p: float) -> float:
    """The z that has probability ``p`` above it."""
    if not 0 < p < 1:
        return math.inf if p <= 0 else -math.inf
    return -_NORMAL.inv_cdf(p)


def wilks_threshold(cl: float) -> float:
    """The rise of -2 ln L that bounds an interval on one parameter at level ``cl``."""
    return z_value((1 - cl) / 2) ** 2
