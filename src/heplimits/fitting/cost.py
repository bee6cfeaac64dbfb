"""The cost, half the deviance, and its derivatives.

A yield must not be negative. Where a bin has data its logarithm sees to that. In an empty bin
the constraint can be active, and an augmented Lagrangian enforces it (Nocedal and Wright,
Numerical Optimization, section 17.4). A start with no yield in a bin that has data is rescued
by continuing the logarithm as a parabola below a floor, which is lowered until it is not needed.
"""

import math

from heplimits.fitting.compilation import kernel
from heplimits.fitting.state import Predictor, State
from heplimits.fitting.structure import COUNT, GAUSSIAN

_FIRST_PENALTY = 30.0
_LARGEST_PENALTY = 1e14


@kernel
def poisson_cost(count: float, mean: float) -> float:
    """``mean - n + n ln(n / mean)``, precise also at large counts."""
    if count <= 0:
        return mean
    if not mean > 0:
        return math.inf
    excess = (mean - count) / count
    if count > 1e3 and excess > -0.5:
        return count * (excess - math.log1p(excess))
    return mean - count - count * math.log(mean / count)


@kernel
def _exposure(state: State, b: int) -> float:
    """The coefficient of the yield in a bin's term."""
    return float(state.structure.weight[b]) if state.structure.term[b] == COUNT else 0.0


@kernel
def _bin_cost(state: State, b: int) -> float:
    count, mean, weight = state.counts[b], state.yields[b], state.structure.weight[b]
    if state.structure.term[b] == GAUSSIAN:
        return float(0.5 * weight * (mean - count) ** 2)
    if count <= 0:
        edge = min(mean, state.multiplier[b] / state.penalty[b])
        pressure = edge * (0.5 * state.penalty[b] * edge - state.multiplier[b])
        return float(_exposure(state, b) * mean + pressure)
    safe, below = mean, 0.0
    if mean < state.floor[b] and state.floor[b] > 0:
        safe, below = state.floor[b], 1 - mean / state.floor[b]
    parabola = _exposure(state, b) * (mean - safe) + weight * count * below * (1 + 0.5 * below)
    if state.structure.term[b] == COUNT:
        return float(weight * poisson_cost(count, safe) + parabola)
    return float(parabola - weight * count * math.log(safe)) if safe > 0 else math.inf


@kernel
def total_cost(state: State) -> float:
    """The cost at ``x``, given the yields there."""
    structure = state.structure
    cost = 0.0
    for b in range(len(state.yields)):
        cost += _bin_cost(state, b)
    for p in range(len(state.x)):
        cost += 0.5 * structure.precision[p] * (state.x[p] - state.auxiliary[p]) ** 2
    for k in range(len(structure.counted)):
        factor = structure.counted[k]
        cost += poisson_cost(state.auxiliary[factor], structure.rate[k] * state.x[factor])
    return cost


@kernel
def _differentiate_bins(state: State, expected: bool) -> None:
    for b in range(len(state.yields)):
        count, mean, weight = state.counts[b], state.yields[b], state.structure.weight[b]
        exposure = _exposure(state, b)
        state.pressed[b] = False
        if state.structure.term[b] == GAUSSIAN:
            residual, stiffness = weight * (mean - count), weight
        elif count <= 0:
            pressure = max(0.0, state.multiplier[b] - state.penalty[b] * mean)
            state.pressed[b] = pressure > 0
            residual = exposure - pressure
            # The term is linear. A trace of curvature keeps the step finite.
            stiffness = (1.0 if expected else 1e-9) * exposure / max(mean, 1.0)
            stiffness = state.penalty[b] if pressure > 0 else stiffness
        else:
            inverse = 1 / max(mean, state.floor[b])
            stiffness = weight * count * inverse * inverse
            residual = exposure - weight * count * inverse * (2 - mean * inverse)
            if mean >= state.floor[b]:
                state.floor[b] = 0.0
                stiffness = exposure * inverse if expected and exposure > 0 else stiffness
        state.residual[b], state.stiffness[b] = residual, stiffness


@kernel
def _differentiate_constraints(state: State, expected: bool) -> None:
    structure = state.structure
    for p in range(len(state.x)):
        state.gradient[p] = structure.precision[p] * (state.x[p] - state.auxiliary[p])
        state.constraint_stiffness[p] = state.scale[p] = structure.precision[p]
    for k in range(len(structure.counted)):
        factor, rate = structure.counted[k], structure.rate[k]
        state.gradient[factor] = rate
        if state.auxiliary[factor] > 0:
            inverse = 1 / state.x[factor]
            implied_rate = state.auxiliary[factor] * inverse
            state.gradient[factor] -= implied_rate
            stiffness = (rate if expected else implied_rate) * inverse
            state.constraint_stiffness[factor] = state.scale[factor] = stiffness


@kernel
def linearise(model: Predictor, state: State, expected: bool) -> None:
    """After a prediction, find the gradient and the terms' curvatures.

    ``expected`` takes the curvatures that data equal to the yields would give (Fisher scoring).
    Far from the minimum they make much better steps than the observed ones.
    """
    structure = state.structure
    _differentiate_bins(state, expected)
    _differentiate_constraints(state, expected)
    model.differentiate(state)
    for b in range(len(state.yields)):
        residual, stiffness = state.residual[b], state.stiffness[b]
        for p in range(structure.shared):
            slope = state.jacobian[b, p]
            state.gradient[p] += residual * slope
            state.scale[p] += stiffness * slope * slope
    for local in range(len(structure.block_first)):
        p = structure.shared + local
        for link in range(structure.link_start[local], structure.link_start[local + 1]):
            touched, slope = structure.link_bin[link], state.link_slope[link]
            state.gradient[p] += state.residual[touched] * slope
            state.scale[p] += state.stiffness[touched] * slope * slope


@kernel
def reset_domain(state: State, rescue: bool) -> None:
    """After the first prediction, forget the last fit's multipliers and set any floors."""
    for b in range(len(state.yields)):
        # Soft at first: a stiff wall that is curved would allow only short steps along it.
        state.multiplier[b], state.penalty[b] = 0.0, _FIRST_PENALTY / max(state.yields[b], 1.0)
        state.last_violation[b] = math.inf
        starved = rescue and state.yields[b] <= 1e-8 * state.counts[b]
        state.floor[b] = 0.1 * state.counts[b] if starved else 0.0


@kernel
def _violation(state: State, b: int) -> float:
    if state.structure.term[b] == GAUSSIAN:
        return 0.0
    if state.counts[b] > 0:
        return 1.0 if state.floor[b] > 0 else 0.0
    return float(abs(min(state.yields[b], state.multiplier[b] / state.penalty[b])))


@kernel
def domain_violation(state: State) -> float:
    """How far, in events, the worst bin is from meeting its constraint."""
    worst = 0.0
    for b in range(len(state.yields)):
        worst = max(worst, _violation(state, b))
    return worst


@kernel
def tighten_domain(state: State) -> None:
    """Update the multipliers, stiffen the penalties that are slow to act, and lower the floors."""
    for b in range(len(state.yields)):
        violation = _violation(state, b)
        if state.counts[b] > 0:
            state.floor[b] *= 0.0 if state.yields[b] > 0 else 0.5
        elif violation > 0:
            pressure = state.multiplier[b] - state.penalty[b] * state.yields[b]
            state.multiplier[b] = max(0.0, pressure)
            if violation > 0.01 * state.last_violation[b]:
                state.penalty[b] = min(10 * state.penalty[b], _LARGEST_PENALTY)
            state.last_violation[b] = violation
