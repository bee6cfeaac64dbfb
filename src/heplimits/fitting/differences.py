"""Curvature by finite differences, for models with few parameters and none that are local."""

import math

from heplimits.arrays import Floats
from heplimits.fitting.compilation import kernel
from heplimits.fitting.low_rank import parameter_forces
from heplimits.fitting.state import Predictor, State

_STEP = 1e-4
"""In units of the parameter's error, were all others fixed."""


@kernel
def add_curvature_by_differences(model: Predictor, state: State) -> None:
    """`Predictor.add_curvature` from the change of the Jacobian along each free parameter."""
    forces = state.parameter_scratch
    for p in range(len(state.x)):
        start, step = state.x[p], _step(state, p)
        if step != 0:
            state.x[p] = start + step
            _weighted_slopes(model, state)
            state.x[p] = start
            for other in range(len(forces)):
                state.hessian[p, other] += 0.5 * forces[other] / step
    _weighted_slopes(model, state)
    for p in range(len(state.x)):
        step = _step(state, p)
        if step != 0:
            for other in range(len(forces)):
                state.hessian[p, other] -= 0.5 * forces[other] / step


@kernel
def limit_steps(state: State, typical: Floats) -> None:
    """Keep the steps to 1% of each ``typical`` size, where yields that stand still set no scale."""
    for p in range(len(state.x)):
        state.scale[p] = max(state.scale[p], (100 * _STEP / typical[p]) ** 2)


@kernel
def _step(state: State, p: int) -> float:
    """Towards the side with more room."""
    above, below = state.upper[p] - state.x[p], state.x[p] - state.lower[p]
    if not state.scale[p] > 0:
        return 0.0
    size = min(_STEP / math.sqrt(state.scale[p]), _STEP * max(above, below))
    return float(size if above >= below else -size)


@kernel
def _weighted_slopes(model: Predictor, state: State) -> None:
    model.predict(state)
    model.differentiate(state)
    parameter_forces(state, state.residual, state.parameter_scratch)
