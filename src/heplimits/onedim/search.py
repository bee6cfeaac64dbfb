"""Searches along one axis, for whole arrays of problems at once.

scipy.optimize has a root finder for arrays too, but importing it takes longer than all the
rest of ``heplimits count``.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Flags, Floats
from heplimits.errors import ComputationError
from heplimits.onedim.elementwise import larger, some, where

_RELATIVE_TOLERANCE = 2e-15
_SMALLEST_SHRINKAGE = 1e-30  # ends the search for a root at zero, which has no relative error
_MOST_STEPS = 300


def find_root(
    function: Callable[[Floats], Floats], low: ArrayLike, high: ArrayLike, *, tolerance: float = 0.0
) -> Floats:
    """Where each element of ``function`` changes sign between ``low`` and ``high``.

    An element whose sign does not change gets the end that is nearer to zero, so the root of a
    monotonic function is clipped to the range. ``tolerance`` is a fraction of that range.
    The method is Chandrupatla's, Adv. Eng. Softw. 28 (1997) 145.
    """
    new: Any = np.asarray(low, float)[()]
    far: Any = np.asarray(high, float)[()]
    if new.shape != far.shape:
        new, far = np.broadcast_arrays(new, far)
    if new.size == 0:
        return np.empty(new.shape)
    with np.errstate(all="ignore"):
        f_new, f_far = function(new), function(far)
        floor = max(tolerance, _SMALLEST_SHRINKAGE) * abs(far - new)
        searching = ((f_new < 0) & (f_far > 0)) | ((f_new > 0) & (f_far < 0))
        step: Any = 0.5
        for _ in range(_MOST_STEPS):
            if not some(searching):
                root: Floats = where(abs(f_new) <= abs(f_far), new, far)
                return root
            trial = where(searching, new + step * (far - new), new)
            f_trial = function(trial)
            crossed = searching & ((f_trial < 0) != (f_new < 0))
            old, f_old = where(crossed, far, new), where(crossed, f_far, f_new)
            far, f_far = where(crossed, new, far), where(crossed, f_new, f_far)
            new, f_new = trial, f_trial
            least = (_RELATIVE_TOLERANCE * abs(new) + floor) / abs(far - new)
            searching &= (least < 0.5) & (f_new != 0)
            step = _next_step(new, far, old, f_new, f_far, f_old)
            step = where(step < 1 - least, larger(step, least), 1 - least)
    raise ComputationError("the search for the end of an interval did not converge")


def _next_step(
    new: Floats, far: Floats, old: Floats, f_new: Floats, f_far: Floats, f_old: Floats
) -> Any:
    """The fraction of the way to ``far``: by an inverse parabola if it is monotonic, else half."""
    place, rise = (new - far) / (old - far), (f_new - f_far) / (f_old - f_far)
    parabola = (
        f_new
        / (f_far - f_old)
        * (f_old / (f_far - f_new) - (old - new) / (far - new) * f_far / (f_old - f_new))
    )
    return where((rise**2 < place) & ((1 - rise) ** 2 < 1 - place), parabola, 0.5)


def last_integer(holds: Callable[[Floats], Flags], inside: Floats, outside: Floats) -> Floats:
    """The last whole number for which ``holds`` is true, going from ``inside`` to ``outside``.

    It is taken to be true at ``inside``, false at ``outside``, and to change only once.
    """
    while some(abs(outside - inside) > 1):
        middle = (inside + outside) // 2
        held = where(abs(outside - inside) > 1, holds(middle), middle == inside)
        inside, outside = where(held, middle, inside), where(held, outside, middle)
    return inside


def positive_stretches(
    margin: Callable[[Floats], Floats], grid: Floats, *, tolerance: float = 0.0
) -> Floats:
    """The stretches of an ascending ``grid`` where ``margin`` is positive, as rows (start, end).

    Their ends are refined between the points of the grid.
    """
    positive = margin(grid) > 0
    before = np.flatnonzero(positive[1:] != positive[:-1])

    def signed(points: Floats) -> Floats:
        # A margin that is zero along a whole stretch has its edge where it turns positive.
        values = margin(points)
        return np.where(values == 0, -np.finfo(float).tiny, values)

    crossings = find_root(signed, grid[before], grid[before + 1], tolerance=tolerance)
    ends = [grid[:1][positive[:1]], crossings, grid[-1:][positive[-1:]]]
    return np.concatenate(ends).reshape(-1, 2)
