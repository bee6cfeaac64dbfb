"""The minimiser: damped Newton steps with a line search, then a look for lower minima."""

import math

from heplimits.fitting import dense
from heplimits.fitting.compilation import kernel
from heplimits.fitting.cost import (
    domain_violation,
    linearise,
    reset_domain,
    tighten_domain,
    total_cost,
)
from heplimits.fitting.state import Predictor, State
from heplimits.fitting.step import propose_step

_MOST_ITERATIONS = 400
_MOST_TIGHTENINGS = 30
_MOST_RESTART_ROUNDS = 20
_ROUGHLY = 1e-4
"""The tolerance of a fit that only has to tell whether another minimum is lower."""
_NOISE_FLOOR = 1e-8
"""A fit that rounding stops this close to its minimum has converged."""
_STUCK = 1e3
"""With this damping, Gauss-Newton has failed, as it does where the yields are at an extremum."""


@kernel
def minimise(model: Predictor, state: State, tolerance: float) -> float:
    """Find the lowest minimum from ``x``, and leave it in ``best`` and ``best_gradient``.

    Return its cost: infinite if no parameters are allowed, NaN if the fit did not converge.
    """
    lowest, restarts, rounds, fenced = math.nan, 0, 0, -1
    lower = upper = math.nan
    while True:
        cost = _descend(model, state, max(tolerance, _ROUGHLY) if fenced >= 0 else tolerance)
        if fenced >= 0:
            state.lower[fenced], state.upper[fenced], fenced = lower, upper, -1
            if cost < lowest - max(tolerance, 0.1 * _ROUGHLY):
                continue  # Go on down from there, with the fence removed.
        elif rounds == 0 or cost < lowest:
            lowest, rounds = cost, rounds + 1
            _keep_as_best(state)
            look_further = cost < math.inf and rounds < _MOST_RESTART_ROUNDS
            restarts = model.suggest_restarts(state) if look_further else 0
        if restarts == 0:
            return lowest
        restarts -= 1
        fenced = int(state.fence_parameter[restarts])
        lower, upper = state.lower[fenced], state.upper[fenced]
        _go_to_restart(state, restarts)


@kernel
def _keep_as_best(state: State) -> None:
    """A minimum that just touches a bound is approached but never reached; put it there."""
    dense.copy(state.gradient, state.best_gradient)
    for p in range(len(state.x)):
        x, lower, upper = state.x[p], state.lower[p], state.upper[p]
        bound = lower if x - lower < upper - x else upper
        gap = abs(x - bound)
        cost = gap * (gap * state.scale[p] + abs(state.gradient[p]))
        state.best[p] = bound if gap < 1e-6 and cost < 1e-14 else x


@kernel
def _go_to_restart(state: State, restart: int) -> None:
    p, fence = state.fence_parameter[restart], state.fence[restart]
    dense.copy(state.best, state.x)
    dense.copy(state.restart_point[restart], state.x)
    if fence > state.best[p]:
        state.lower[p] = fence
    elif fence < state.best[p]:
        state.upper[p] = fence


@kernel
def _descend(model: Predictor, state: State, tolerance: float) -> float:
    """Go down from ``x`` to a minimum, and return its cost as `minimise` does.

    Steps start cheap and get better as needed: expected curvatures while far away, then
    Gauss-Newton, and the exact Hessian once that converges slowly. The fit has converged when
    an undamped step promises to lower the deviance by less than ``tolerance``.
    """
    cost = _start(model, state)
    if not cost < math.inf:
        return math.nan
    far, exact, must_move = True, False, False
    damping, last_promise, tightenings = 0.0, math.inf, 0
    for iteration in range(_MOST_ITERATIONS):
        linearise(model, state, far)
        solved = propose_step(model, state, exact, damping)
        if not solved and exact:  # Not convex here. The next step tries the exact Hessian anew.
            exact, last_promise = False, 0.0
            continue
        descent, promise = _promise(state) if solved else (0.0, math.inf)

        if damping == 0 and not must_move and promise < max(tolerance, 1e-3):
            violation = domain_violation(state)
            if violation <= max(1e-2 * tolerance, 1e-11):
                if promise < tolerance or (exact and last_promise < promise < _NOISE_FLOOR):
                    return cost - 0.5 * descent
            elif promise < max(tolerance, violation**2):
                tightenings += 1
                if tightenings > _MOST_TIGHTENINGS:
                    return cost if violation < _NOISE_FLOOR else math.inf
                tighten_domain(state)
                cost, must_move, last_promise = total_cost(state), True, math.inf
                continue

        length, cost = _line_search(model, state, cost, descent) if solved else (0.0, cost)
        damping = damping if must_move else _next_damping(damping, length)
        if damping > 1e9:
            break
        exact = exact or (iteration >= 3 and _is_slow(state, promise, last_promise))
        exact = exact or damping > _STUCK
        far = far and promise > 50 and iteration < 20 and not exact
        must_move, last_promise = False, promise
    return math.nan


@kernel
def _start(model: Predictor, state: State) -> float:
    for p in state.structure.counted:
        if state.auxiliary[p] > 0 and state.x[p] < 1e-3:  # Left on its bound by other data.
            state.x[p] = 1e-3
    for p in range(len(state.x)):
        state.x[p] = min(max(state.x[p], state.lower[p]), state.upper[p])
    model.predict(state)
    reset_domain(state, True)
    return total_cost(state)


@kernel
def _next_damping(damping: float, length: float) -> float:
    """A step that had to be cut short points the wrong way, as in a curved valley."""
    if length == 0:
        return max(30 * damping, 1e-4)
    if length < 0.09:
        return max(10 * damping, 1e-6)
    return 0.1 * damping if damping > 1e-6 else 0.0


@kernel
def _is_slow(state: State, promise: float, last_promise: float) -> bool:
    """Whether the exact Hessian would pay. It costs ten steps among the bins."""
    return promise < 1 and promise > (0.4 if len(state.bin_matrix) else 0.02) * last_promise


@kernel
def _promise(state: State) -> tuple[float, float]:
    """The cost's rate of descent along the step, and the drop in deviance that it promises."""
    descent, to_bounds = 0.0, 0.0
    for p in range(len(state.x)):
        change = state.gradient[p] * state.step[p]
        descent -= change
        to_bounds += abs(change) if state.held[p] else 0.0
    return descent, max(abs(descent), to_bounds)


@kernel
def _move(model: Predictor, state: State, length: float) -> float:
    for p in range(len(state.x)):
        target = state.origin[p] + length * state.step[p]
        state.x[p] = min(max(target, state.lower[p]), state.upper[p])
    model.predict(state)
    return total_cost(state)


@kernel
def _line_search(
    model: Predictor, state: State, cost: float, descent: float
) -> tuple[float, float]:
    """Move along the step. Return the multiple of it taken, 0 for none, and the cost there."""
    noise = 1e-13 * (len(state.yields) + abs(cost))
    if not descent > -noise:
        return 0.0, cost
    dense.copy(state.x, state.origin)
    length, taken, taken_cost = 1.0, 0.0, cost
    while True:
        trial = _move(model, state, length)
        if length == taken:
            return taken, trial
        if trial <= taken_cost - 1e-4 * (length - taken) * descent + noise:
            # A parabola would have fallen half as far: the cost is flatter than the step assumed.
            if not (1 <= length < 100 and cost - trial > 0.85 * length * descent + 1e3 * noise):
                return length, trial
            taken, taken_cost, length = length, trial, 2 * length
        elif taken > 0 or length < 1e-9:
            length = taken
        else:
            parabola = 0.5 * descent * length / (trial - cost + descent * length)
            length *= min(max(parabola, 0.1), 0.5) if trial < math.inf else 0.5
