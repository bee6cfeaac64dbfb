"""One Newton step that respects the parameters' bounds and the yields' domain.

The step is solved for, then solved again with each parameter that would cross a bound held on
it, and with the penalty switched on in each empty bin whose yield would turn negative.
"""

from heplimits.fitting import dense, hessian, low_rank
from heplimits.fitting.compilation import kernel
from heplimits.fitting.state import Predictor, State
from heplimits.fitting.structure import GAUSSIAN

HELD = 1e100
"""A curvature that pins a parameter, so that no matrix has to change its shape."""

_MOST_ROUNDS = 12


@kernel
def propose_step(model: Predictor, state: State, exact: bool, damping: float) -> bool:
    """After `linearise`, set ``step``. Return False if the matrix is not positive definite."""
    for p in range(len(state.x)):
        at_lower = state.x[p] <= state.lower[p] and state.gradient[p] >= 0
        at_upper = state.x[p] >= state.upper[p] and state.gradient[p] <= 0
        state.held[p] = at_lower or at_upper
        state.force[p] = 0.0 if state.held[p] else -state.gradient[p]
    for _ in range(_MOST_ROUNDS):
        _set_diagonal(state, exact, damping)
        dense.copy(state.force, state.step)
        if len(state.bin_matrix) and not exact:
            if not low_rank.solve(state, state.step):
                return False
        else:
            hessian.assemble(model, state, exact)
            if not hessian.factor(state):
                return False
            hessian.solve(state, state.step)
        if not (_hold_at_bounds(state) or _press_empty_bins(state)):
            break
    for p in range(len(state.x)):
        if state.held[p]:
            state.step[p] = state.force[p] / HELD
    return True


@kernel
def _set_diagonal(state: State, exact: bool, damping: float) -> None:
    ridge = 1e-13 if exact else 1e-9
    for p in range(len(state.x)):
        curvature = state.constraint_stiffness[p]
        if not exact:
            curvature = max(curvature + state.bend[p], 0.3 * curvature)
        scale = state.scale[p] if state.scale[p] > 0 else 1.0
        state.diagonal[p] = max(curvature, ridge * scale) + damping * scale
    # A factor whose auxiliary count is 0 has no curvature of its own, and two of them in one bin
    # would trade against each other without end. This much limits a step to about the factor's
    # size, and vanishes at the minimum (Coleman and Li, SIAM J. Optim. 6, 418).
    for p in state.structure.counted:
        if state.auxiliary[p] <= 0:
            room = max(state.x[p], 1e-30) if state.gradient[p] > 0 else 1.0
            state.diagonal[p] += 0.25 * abs(state.gradient[p]) / room
    for p in range(len(state.x)):
        if state.held[p]:
            state.diagonal[p] = HELD


@kernel
def _hold_at_bounds(state: State) -> bool:
    """Pin each parameter that the step takes too far. Return whether there was one."""
    lowest = state.parameter_scratch
    dense.copy(state.lower, lowest)
    for p in state.structure.counted:
        if state.auxiliary[p] > 0:  # From the foot of a logarithm, the way back up is long.
            lowest[p] = max(lowest[p], 0.1 * state.x[p])
    found = False
    for p in range(len(state.x)):
        target = state.x[p] + state.step[p]
        if not state.held[p] and not lowest[p] <= target <= state.upper[p]:
            bound = lowest[p] if target < lowest[p] else state.upper[p]
            state.held[p] = found = True
            # A hair too far, so that rounding cannot leave it short of the bound.
            state.force[p] = HELD * (bound - state.x[p]) * (1 + 1e-14)
    return found


@kernel
def _press_empty_bins(state: State) -> bool:
    """Switch on the penalty wherever the step needs it. Return whether there was such a bin."""
    any_empty = False
    for b in range(len(state.counts)):
        any_empty |= state.counts[b] <= 0
    if not any_empty:
        return False
    found, pressure = False, state.bin_scratch
    low_rank.yield_changes(state, state.step, pressure)
    for b in range(len(state.counts)):
        threshold = state.multiplier[b] / state.penalty[b] - state.yields[b]
        is_open = state.counts[b] <= 0 and state.structure.term[b] != GAUSSIAN
        if is_open and not state.pressed[b] and pressure[b] < threshold - 1e-12:
            state.pressed[b] = found = True
            state.stiffness[b] = state.penalty[b]
            pressure[b] = state.penalty[b] * threshold
        else:
            pressure[b] = 0.0
    if found:
        low_rank.parameter_forces(state, pressure, state.parameter_scratch)
        for p in range(len(state.x)):
            if not state.held[p]:
                state.force[p] += state.parameter_scratch[p]
    return found
