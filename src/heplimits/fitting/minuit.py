"""The bridge to iminuit."""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from iminuit import Minuit

from heplimits.arrays import Floats

_FORBIDDEN = 1e12
"""Minuit needs a finite cost also where the likelihood is zero."""


class MinosEnds(NamedTuple):
    """What MINOS found."""

    lower: float
    upper: float
    at_lower_limit: bool
    at_upper_limit: bool
    new_minimum: bool


def new_minuit(
    cost: Callable[[Floats], float],
    gradient: Callable[[Floats], Floats],
    *,
    names: Sequence[str],
    values: Floats,
    steps: Floats,
    bounds: tuple[Floats, Floats],
) -> Any:
    """A Minuit object for a cost on the scale of -2 ln L. Equal bounds fix a parameter."""
    minuit = Minuit(lambda x: min(cost(x), _FORBIDDEN), values, grad=gradient, name=names)
    minuit.errordef = Minuit.LEAST_SQUARES
    minuit.errors = steps
    fixed = bounds[0] == bounds[1]
    minuit.fixed = fixed
    for index in np.flatnonzero(~fixed).tolist():
        minuit.limits[index] = bounds[0][index], bounds[1][index]
    return minuit


def run_minos(
    profile: Callable[[float], float],
    *,
    best: float,
    step: float,
    bounds: tuple[float, float],
    threshold: float,
) -> MinosEnds | None:
    """Run MINOS on a deviance that is profiled already. None if Minuit cannot find its ends.

    Minuit works in units of ``step``, and is not told of bounds far beyond the interval: its
    transformation of a bounded parameter loses all precision on a range such as [0, 5e9].
    """

    def cost(scaled: float) -> float:
        if not math.isfinite(scaled):  # Minuit's parabolas can lose their way.
            return _FORBIDDEN
        return min(profile(min(max(best + scaled * step, bounds[0]), bounds[1])), _FORBIDDEN)

    limits = [(bound - best) / step for bound in bounds]
    reach = 100 * math.sqrt(threshold)
    minuit = Minuit(cost, 0.0)
    minuit.errordef, minuit.errors, minuit.strategy = threshold, math.sqrt(threshold), 0
    minuit.limits = [[limit if abs(limit) < reach else None for limit in limits]]
    with warnings.catch_warnings(action="ignore"):  # The flags say the same.
        if not minuit.migrad(iterate=1).valid:
            return None
        ends = minuit.minos().merrors[0]
    centre = best + minuit.values[0] * step
    return MinosEnds(
        lower=centre + ends.lower * step,
        upper=centre + ends.upper * step,
        at_lower_limit=ends.at_lower_limit,
        at_upper_limit=ends.at_upper_limit,
        new_minimum=ends.lower_new_min or ends.upper_new_min,
    )
