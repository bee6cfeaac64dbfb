"""A confidence level in the other forms that the methods need."""

import math
from statistics import NormalDist

from heplimits.errors import InputError
from heplimits.levels import check_level
from heplimits.onedim import inputs

_LOWEST_LEVEL = 1e-6
_LARGEST_DELTA = 32.0  # eight sigma; beyond it the level rounds to 1


def usable_level(cl: object) -> float:
    """``cl`` as a float, if it is a probability that is not lost in ``1 - cl``."""
    if (level := check_level(cl)) < _LOWEST_LEVEL:
        raise InputError(f"cl must be at least {_LOWEST_LEVEL:g}, but is {level:g}")
    return level


def sigmas(cl: float) -> float:
    """The half width of the central interval that holds ``cl`` of a unit Gaussian."""
    return -NormalDist().inv_cdf((1 - cl) / 2)


def level_and_delta(
    cl: float | None, delta: float | None, *, method: str, default: float
) -> tuple[float, float]:
    """The level and the fall in ln L that matches it for a Gaussian, from either or neither."""
    if delta is None:
        level = usable_level(default if cl is None else cl)
        return level, sigmas(level) ** 2 / 2
    if not method.startswith("profile"):
        raise InputError(f"delta applies to the profile method only, not to {method!r}")
    if cl is not None:
        raise InputError("give either cl or delta: each one fixes the other")
    fall = inputs.single("delta", inputs.positive("delta", delta))
    if fall > _LARGEST_DELTA:
        raise InputError(f"delta must be at most {_LARGEST_DELTA:g}, but is {fall:g}")
    return usable_level(math.erf(math.sqrt(fall))), fall


def tails_left_out(side: str, cl: float) -> tuple[float, float]:
    """The chances that the truth is below and above an "upper", "lower" or central interval."""
    return {"upper": (0.0, 1 - cl), "lower": (1 - cl, 0.0)}.get(side, ((1 - cl) / 2, (1 - cl) / 2))
