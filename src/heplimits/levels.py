"""Confidence levels. A level is always a probability, never a number of sigmas."""

import math
from numbers import Real

from heplimits.errors import InputError

ONE_SIGMA = math.erf(1 / math.sqrt(2))
"""The probability within one standard deviation of a Gaussian's mean, 0.682689..."""

BAND_SIGMAS = (-2.0, -1.0, 0.0, 1.0, 2.0)
"""Where the five expected values of a limit or of CLs lie."""


def check_level(cl: object) -> float:
    """Return ``cl`` as a float, or refuse it if it is not a probability in (0, 1)."""
    if not isinstance(cl, Real) or not 0 < float(cl) < 1:
        raise InputError(f"cl is a probability between 0 and 1, such as 0.95, but got {cl!r}")
    return float(cl)
