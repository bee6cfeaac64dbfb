"""Finding where a smooth function crosses zero, with no range to supply."""

import math
from collections.abc import Callable
from typing import NamedTuple

from heplimits.errors import ComputationError, Error

_LAST_STEP = 1e-4
"""Newton's error after a step of this relative size is about its square."""
_PRECISION = 1e-9
_REACH = 1e24
"""Nothing is looked for this many times further out, or closer in, than the first guess."""
_MOST_STEPS = 200


class Crossing(NamedTuple):
    """The end of a search."""

    position: float
    at_bound: bool
    """The search met a bound, or the edge of the allowed values, before any crossing."""


def find_crossing(
    function: Callable[[float], tuple[float, float]],
    *,
    inside: float,
    guess: float,
    bound: float,
    floor: float = math.inf,
) -> Crossing:
    """Go from ``inside`` towards ``bound`` to where a function turns positive.

    ``function`` gives its value and its slope; an infinite value marks forbidden ground. Newton
    steps are kept within the bracket found so far. An infinite bound is reached, in effect, when
    the function has stayed negative over many orders of magnitude, or has left ``floor``, its value
    at ``inside``, and levelled off. An error from ``function`` counts only if the crossing
    is not found nearer in: a guess may be absurdly far out.
    """
    direction, room = math.copysign(1.0, bound - inside), abs(bound - inside)
    first = distance = min(abs(guess - inside), room)
    if distance == 0:
        return Crossing(inside, at_bound=room == 0)
    near, far, is_forbidden, last_step = 0.0, math.inf, False, math.inf
    near_value = floor
    failure: Error | None = None
    for _ in range(_MOST_STEPS):
        try:
            value, slope = function(bound if distance == room else inside + direction * distance)
            failure = None if value > 0 else failure
        except Error as error:
            value, slope, failure = math.inf, 0.0, error
        if value > 0:
            far, is_forbidden = distance, value == math.inf
        else:
            is_stride = far == room == math.inf and distance > 20 * near
            is_level = is_stride and _is_level(floor, near_value, value)
            if is_level or distance == room or distance > _REACH * first:
                return Crossing(bound, at_bound=True)
            near, near_value = distance, value
        step = -value / (direction * slope) if direction * slope > 0 else math.inf
        if abs(step) <= _LAST_STEP * distance and distance + step <= room:
            return Crossing(inside + direction * (distance + step), at_bound=False)
        if failure and far < max(1.02 * near, _PRECISION**2 * first):
            raise failure
        if far - near <= _PRECISION * max(near, _PRECISION * first):
            return Crossing(inside + direction * near, at_bound=is_forbidden)
        if far == math.inf:
            distance = min(distance + min(step, 30 * distance), room)
        elif near < distance + step < far and abs(step) < 0.7 * last_step:
            distance += step
        else:
            distance = math.sqrt(near * far) if near else far / 10
        last_step = abs(step)
    raise ComputationError("the search for an interval's end did not converge")


def _is_level(floor: float, before: float, value: float) -> bool:
    """Far out on such a plateau fits lose their precision, and would fake a crossing."""
    moved, change = abs(value - floor), abs(value - before)
    return 1e-3 < moved < math.inf and change < min(1e-4 * moved, 0.01 * -value)
