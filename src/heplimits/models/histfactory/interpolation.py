"""How a systematic's effect depends on its parameter: pyhf's code4 and code4p."""

import math

import numpy as np

from heplimits.arrays import Floats
from heplimits.fitting.compilation import kernel

SHIFT_BEND_RANGE = (-10.0, 30.0)
"""The least and the greatest second derivative of `shift_curve`."""


@kernel
def shift_curve(alpha: float) -> tuple[float, float, float]:
    """The curve c of a histosys, and its two derivatives.

    The yield moves by ``alpha (up + down) / 2 + c(alpha) (up - down) / 16``.
    """
    if abs(alpha) >= 1:
        return 8 * abs(alpha), math.copysign(8.0, alpha), 0.0
    square = alpha * alpha
    return (
        square * (15 + square * (-10 + 3 * square)),
        alpha * (30 + square * (-40 + 18 * square)),
        30 + square * (-120 + 90 * square),
    )


def scaling_coefficients(hi: Floats, lo: Floats) -> Floats:
    """A row for each normsys: a1 to a6, then the slopes of its logarithm above 1 and below -1.

    The factor is ``hi^alpha`` above 1 and ``lo^-alpha`` below -1. Between them it is the
    polynomial ``1 + a1 alpha + ... + a6 alpha^6`` that joins both with two derivatives.
    """
    above, below = np.log(hi), -np.log(lo)
    joins = np.stack([hi - 1, hi * above, hi * above**2, lo - 1, lo * below, lo * below**2], 1)
    return np.column_stack([joins @ _COEFFICIENTS_FROM_JOINS, above, below])


def _joins_from_coefficients() -> Floats:
    k = np.arange(1.0, 7.0)
    orders = np.ones(6), k, k * (k - 1)
    return np.array([c * end ** (k - n) for end in (1.0, -1.0) for n, c in enumerate(orders)]).T


# The entries are sixteenths, so rounding makes them exact.
_COEFFICIENTS_FROM_JOINS = np.round(16 * np.linalg.inv(_joins_from_coefficients())) / 16


@kernel
def inner_scaling(table: Floats, entry: int, a: float) -> tuple[float, float, float]:
    """A normsys factor and its two derivatives, between -1 and 1."""
    a1, a2, a3 = table[entry, 0], table[entry, 1], table[entry, 2]
    a4, a5, a6 = table[entry, 3], table[entry, 4], table[entry, 5]
    return (
        1 + a * (a1 + a * (a2 + a * (a3 + a * (a4 + a * (a5 + a * a6))))),
        a1 + a * (2 * a2 + a * (3 * a3 + a * (4 * a4 + a * (5 * a5 + a * 6 * a6)))),
        2 * a2 + a * (6 * a3 + a * (12 * a4 + a * (20 * a5 + a * 30 * a6))),
    )


@kernel
def outer_slope(table: Floats, entry: int, alpha: float) -> float:
    """The slope of a normsys factor's logarithm, beyond -1 or 1."""
    return float(table[entry, 6] if alpha > 0 else table[entry, 7])


@kernel
def scaling(table: Floats, entry: int, alpha: float) -> float:
    """A normsys factor."""
    if abs(alpha) < 1:
        return inner_scaling(table, entry, alpha)[0]
    return math.exp(alpha * outer_slope(table, entry, alpha))


@kernel
def relative_derivatives(table: Floats, entry: int, alpha: float) -> tuple[float, float]:
    """``f' / f`` and ``f'' / f`` of a normsys factor f."""
    if abs(alpha) >= 1:
        slope = outer_slope(table, entry, alpha)
        return slope, slope * slope
    value, slope, bend = inner_scaling(table, entry, alpha)
    inverse = 1 / value
    return slope * inverse, bend * inverse
