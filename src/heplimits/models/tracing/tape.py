"""A recorded function, replayed with its exact derivatives (forward-mode differentiation)."""

import math
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats, Offsets
from heplimits.fitting.compilation import kernel
from heplimits.fitting.differences import add_curvature_by_differences, limit_steps
from heplimits.fitting.engine import Engine
from heplimits.fitting.state import State
from heplimits.fitting.structure import Structure

ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, EXP, LOG, SQRT, SIN, COS, TANH, ARCTAN, ABS = range(13)

_SMALLEST_ROOT = 1e-30
"""Keeps the slope of a square root finite at 0."""


class Tape(NamedTuple):
    """Operations on numbered cells. The first cells hold the parameters."""

    cells: Floats
    """The constants, in their places."""
    steps: Offsets
    """One row for each operation: its kind, its two operands, and the cell of its result."""
    outputs: Offsets
    """The cell of each bin's yield."""


class Replay(NamedTuple):
    """A `heplimits.fitting.state.Predictor` that runs a tape."""

    tape: Tape
    slopes: Floats
    """d cell / d parameter."""
    typical: Floats
    """Each parameter's natural step."""

    @kernel
    def predict(self, state: State) -> None:
        cells, steps = self.tape.cells, self.tape.steps
        for p in range(len(state.x)):
            cells[p] = state.x[p]
        for s in range(len(steps)):
            cells[steps[s, 3]] = _apply(steps[s, 0], cells[steps[s, 1]], cells[steps[s, 2]])
        for b in range(len(state.yields)):
            state.yields[b] = cells[self.tape.outputs[b]]

    @kernel
    def differentiate(self, state: State) -> None:
        cells, steps, slopes = self.tape.cells, self.tape.steps, self.slopes
        for s in range(len(steps)):
            left, right, result = steps[s, 1], steps[s, 2], steps[s, 3]
            by_left, by_right = _partials(steps[s, 0], cells[left], cells[right], cells[result])
            for p in range(len(state.x)):
                slopes[result, p] = _chain(by_left, slopes[left, p]) + _chain(
                    by_right, slopes[right, p]
                )
        for b in range(len(state.yields)):
            for p in range(len(state.x)):
                state.jacobian[b, p] = slopes[self.tape.outputs[b], p]

    @kernel
    def add_curvature(self, state: State) -> None:
        limit_steps(state, self.typical)
        add_curvature_by_differences(self, state)

    @kernel
    def suggest_restarts(self, state: State) -> int:
        return 0


def replay_engine(tape: Tape, typical: Floats, structure: Structure) -> Engine:
    """An engine with its own copy of the cells."""
    slopes = np.eye(len(tape.cells), structure.shared)
    return Engine(structure, Replay(tape._replace(cells=tape.cells.copy()), slopes, typical))


@kernel
def _chain(outer: float, inner: float) -> float:
    """Their product, but 0 for a constant operand, where ``outer`` need not exist."""
    return outer * inner if inner != 0 else 0.0


@kernel
def _apply(kind: int, a: float, b: float) -> float:
    if kind == ADD:
        return a + b
    if kind == MULTIPLY:
        return a * b
    if kind == SUBTRACT:
        return a - b
    if kind == DIVIDE:
        return a / b
    if kind == POWER:
        return math.pow(a, b)
    if kind == EXP:
        return math.exp(a)
    if kind == LOG:
        return math.log(a)
    if kind == SQRT:
        return math.sqrt(a)
    if kind == SIN:
        return math.sin(a)
    if kind == COS:
        return math.cos(a)
    if kind == TANH:
        return math.tanh(a)
    return math.atan(a) if kind == ARCTAN else abs(a)


@kernel
def _partials(kind: int, a: float, b: float, result: float) -> tuple[float, float]:
    """The derivatives of an operation's result with respect to its two operands."""
    if kind == ADD:
        return 1.0, 1.0
    if kind == MULTIPLY:
        return b, a
    if kind == SUBTRACT:
        return 1.0, -1.0
    if kind == DIVIDE:
        return 1 / b, -result / b
    if kind == POWER:
        if a == 0:
            return b * math.pow(_SMALLEST_ROOT**2, b - 1), 0.0
        return b * result / a, result * math.log(a)
    if kind == EXP:
        return result, 0.0
    if kind == LOG:
        return 1 / a, 0.0
    if kind == SQRT:
        return 0.5 / max(result, _SMALLEST_ROOT), 0.0
    if kind == SIN:
        return math.cos(a), 0.0
    if kind == COS:
        return -math.sin(a), 0.0
    if kind == TANH:
        return 1 - result * result, 0.0
    return (1 / (1 + a * a) if kind == ARCTAN else math.copysign(1.0, a)), 0.0
