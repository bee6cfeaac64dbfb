"""Finding the systematics that may have a second, deeper well.

A variation that is one-sided or very large is not monotonic in its parameter, so two values can
give the same yields. The bins' terms are convex in the yields, so their tangent at a minimum
lies below them everywhere. With that tangent in their place, the cost along one systematic has
a closed form. Where it never dips below the present minimum, there is nothing to find.
"""

import math

from heplimits.fitting.compilation import kernel
from heplimits.fitting.state import State
from heplimits.models.histfactory.interpolation import SHIFT_BEND_RANGE, scaling, shift_curve
from heplimits.models.histfactory.tables import Scratch, Tables

_MARGIN = 0.01
"""Allows for a well whose bottom lies between the values that are tried."""
_REACH = 3.0
"""How many sigmas from its auxiliary measurement a second well is looked for."""


@kernel
def suggest_restarts(tables: Tables, scratch: Scratch, state: State) -> int:
    """List the most promising other well on each side of each systematic."""
    count = 0
    for p in range(state.structure.shared):
        if state.lower[p] < state.upper[p] and _may_be_concave(tables, scratch, state, p):
            for direction in (-1.0, 1.0):
                value = _deepest_dip(tables, scratch, state, p, direction)
                if not math.isnan(value):
                    state.restart_parameter[count], state.restart_value[count] = p, value
                    count += 1
    return count


@kernel
def _may_be_concave(tables: Tables, scratch: Scratch, state: State, p: int) -> bool:
    pull = scratch.curve_pull[p]
    least = min(pull * SHIFT_BEND_RANGE[0], pull * SHIFT_BEND_RANGE[1])
    for entry in range(tables.scaling_start[p], tables.scaling_start[p + 1]):
        pull = scratch.sample_pull[tables.scaling_sample[entry]]
        bend = tables.scaling_bend_range[entry, 1 if pull < 0 else 0]
        if abs(bend) > 0.1:  # The present factor is part of the pull, and may be far from 1.
            pull /= scaling(tables.scaling_table, entry, state.x[p])
            bend = tables.scaling_bend_range[entry, 1 if pull < 0 else 0]
        least += pull * bend
    return bool(least < -0.7 * state.structure.precision[p])


@kernel
def _deepest_dip(tables: Tables, scratch: Scratch, state: State, p: int, direction: float) -> float:
    """The lowest point on one side at which the tangent cost is falling and low enough, or NaN."""
    alpha, last, deepest, found = state.x[p], 0.0, _MARGIN, math.nan
    while True:
        alpha += direction * (0.1 if abs(alpha) < 1.2 else 0.3)
        too_far = direction * (alpha - state.auxiliary[p]) > _REACH
        if too_far or not state.lower[p] <= alpha <= state.upper[p]:
            return found
        cost = _tangent_cost(tables, scratch, state, p, alpha)
        if cost < last and cost < deepest:
            deepest, found = cost, alpha
        last = cost


@kernel
def _tangent_cost(tables: Tables, scratch: Scratch, state: State, p: int, alpha: float) -> float:
    """A lower bound on the change in cost when parameter p moves to ``alpha``."""
    now = state.x[p]
    move = alpha - now
    cost = move * (state.gradient[p] + 0.5 * state.structure.precision[p] * move)
    tangent = scratch.curve[p] + scratch.curve_slope[p] * move
    cost += scratch.curve_pull[p] * (shift_curve(alpha)[0] - tangent)
    for entry in range(tables.scaling_start[p], tables.scaling_start[p + 1]):
        sample, table = tables.scaling_sample[entry], tables.scaling_table
        ratio = scaling(table, entry, alpha) / scaling(table, entry, now)
        cost += scratch.sample_pull[sample] * (ratio - 1 - scratch.log_slope[sample, p] * move)
    return float(cost)
