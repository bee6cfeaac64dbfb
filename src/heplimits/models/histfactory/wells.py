"""Finding the systematics that may have a second, deeper well.

A variation that is one-sided or very large is not monotonic in its parameter, so two values can
give the same yields. The bins' terms are convex in the yields, so their tangent at a minimum
lies below them everywhere. With that tangent in their place, the cost along one systematic has
a closed form. Where it never dips below the present minimum, there is nothing to find.
"""

import math

from heplimits.fitting.compilation import kernel
from heplimits.fitting.state import State, new_restart
from heplimits.models.histfactory.interpolation import SHIFT_BEND_RANGE, scaling, shift_curve
from heplimits.models.histfactory.tables import Scratch, Tables

_MARGIN = 0.01
"""Allows for a well whose bottom lies between the values that are tried."""
_DEEP_ENOUGH = -3.0
"""By here the tangent has long left the true cost, and a fit takes over."""
_GROWTH_DOUBT = 2.0
"""Growth along a fixed direction is only a rough guide, so its gain is given the benefit."""
_REACH = 3.0
"""How many sigmas from its auxiliary measurement a second well is looked for."""


@kernel
def suggest_restarts(tables: Tables, scratch: Scratch, state: State) -> int:
    """List the other wells along each systematic, and along each sample's fastest growth."""
    count = 0
    for p in range(state.structure.shared):
        if state.lower[p] < state.upper[p] and _may_be_concave(tables, scratch, state, p):
            for direction in (-1.0, 1.0):
                edge, value = _dip(tables, scratch, state, p, direction)
                if not math.isnan(value):
                    count = new_restart(state, count, p, edge) + 1
                    state.restart_point[count - 1, p] = value
    for k in range(len(tables.volatile_sample)):
        distance = _growth_distance(tables, scratch, state, k)
        if distance > 0:
            count = new_restart(state, count, 0, math.nan) + 1
            for p in range(state.structure.shared):
                state.restart_point[count - 1, p] += distance * tables.growth_direction[k, p]
    return count


@kernel
def _growth_distance(tables: Tables, scratch: Scratch, state: State, k: int) -> float:
    """How many sigmas along a sample's fastest growth the tangent cost is deepest, or 0.

    Several large systematics together can blow up a small sample until it stands in for another.
    """
    sample, rate = tables.volatile_sample[k], tables.growth_rate[k]
    own, total = 0.0, 0.0
    for cell in range(tables.cell_start[sample], tables.cell_start[sample + 1]):
        own += abs(scratch.cell_scale[cell] * scratch.shifted[cell])
        total += max(state.yields[tables.cell_bin[cell]], state.counts[tables.cell_bin[cell]])
    log_growth, deepest, found = 0.5, _MARGIN, 0.0
    while deepest > _DEEP_ENOUGH and log_growth < _REACH * rate:
        gain = scratch.sample_pull[sample] * (math.expm1(log_growth) - log_growth)
        cost = 0.5 * (log_growth / rate) ** 2 + _GROWTH_DOUBT * gain
        if cost < deepest:
            deepest, found = cost, log_growth / rate
        if own * math.exp(log_growth) > total:
            break
        log_growth += 0.5
    return found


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
def _dip(
    tables: Tables, scratch: Scratch, state: State, p: int, direction: float
) -> tuple[float, float]:
    """Where, on one side, the tangent cost first falls low enough, and where it is deepest.

    Both are NaN if it never does.
    """
    alpha, last, deepest, edge, found = state.x[p], 0.0, _MARGIN, math.nan, math.nan
    while deepest > _DEEP_ENOUGH:
        step = direction * (0.1 if abs(alpha) < 1.5 else 0.3)
        alpha += step
        too_far = direction * (alpha - state.auxiliary[p]) > _REACH
        if too_far or not state.lower[p] <= alpha <= state.upper[p]:
            break
        cost = _tangent_cost(tables, scratch, state, p, alpha)
        if cost < last and cost < deepest:
            edge = alpha - 0.5 * step if math.isnan(edge) else edge
            deepest, found = cost, alpha
        last = cost
    return edge, found


@kernel
def _tangent_cost(tables: Tables, scratch: Scratch, state: State, p: int, alpha: float) -> float:
    """A lower bound on the change in cost when parameter p moves to ``alpha``."""
    now = state.x[p]
    move = alpha - now
    # Off a bound, what gradient is left comes only from the fit's tolerance.
    slope = 0.0 if state.lower[p] < now < state.upper[p] else state.gradient[p]
    cost = move * (slope + 0.5 * state.structure.precision[p] * move)
    tangent = scratch.curve[p] + scratch.curve_slope[p] * move
    cost += scratch.curve_pull[p] * (shift_curve(alpha)[0] - tangent)
    for entry in range(tables.scaling_start[p], tables.scaling_start[p + 1]):
        sample, table = tables.scaling_sample[entry], tables.scaling_table
        ratio = scaling(table, entry, alpha) / scaling(table, entry, now)
        cost += scratch.sample_pull[sample] * (ratio - 1 - scratch.log_slope[sample, p] * move)
    return float(cost)
