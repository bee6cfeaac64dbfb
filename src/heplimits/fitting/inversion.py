"""The covariance at a minimum, in a form whose size and cost are linear in the bins.

It is ``Z Z^T + B``. Z is parameters x shared parameters, and B is the inverse of the blocks.
"""

import math

from heplimits.arrays import Floats
from heplimits.fitting import dense, hessian
from heplimits.fitting.compilation import kernel
from heplimits.fitting.cost import linearise
from heplimits.fitting.state import Predictor, State
from heplimits.fitting.step import HELD
from heplimits.fitting.structure import block_entry

OBSERVED, EXPECTED, SINGULAR = 0, 1, 2
"""The matrix that was inverted: the Hessian, the Fisher information, or that with a ridge."""

_RIDGE = 1e-13
_UNDETERMINED = 1e-10
"""A parameter whose profiled curvature is less than this share of its own is not determined."""
_TRACE = 1e-7
"""Empty bins have only a trace of their expected curvature, which must not pass for real."""


@kernel
def invert_hessian(
    model: Predictor, state: State, root: Floats, blocks: Floats, variances: Floats
) -> int:
    """After a prediction, set Z (transposed), B and the variances, in the model's order.

    On a boundary the Hessian need not be positive definite, and the Fisher information stands
    in for it. Return which matrix was inverted.
    """
    linearise(model, state, True)
    dense.copy(state.scale, state.origin)
    for kind in range(SINGULAR + 1):
        linearise(model, state, kind != OBSERVED)
        _set_diagonal(state, kind)
        hessian.assemble(model, state, kind == OBSERVED)
        if (kind == SINGULAR or _is_curved(state)) and hessian.factor(state):
            _invert_shared(state, root, variances)
            _invert_blocks(state, blocks, variances)
            if _mark_undetermined(state, variances) == 0 or kind == SINGULAR:
                return kind
    return SINGULAR


@kernel
def _set_diagonal(state: State, kind: int) -> None:
    for p in range(len(state.x)):
        state.diagonal[p] = state.constraint_stiffness[p]
        state.held[p] = state.lower[p] == state.upper[p]
        if state.held[p]:
            state.diagonal[p] = HELD
        elif kind == SINGULAR:
            state.diagonal[p] += _RIDGE * state.scale[p] if state.scale[p] > 0 else 1.0
    for b in range(len(state.yields)):
        if state.pressed[b]:  # The penalty is no information about the parameters.
            state.stiffness[b] = 0.0 if kind == OBSERVED else state.structure.weight[b]


@kernel
def _is_curved(state: State) -> bool:
    """Whether each free parameter has curvature. ``origin`` holds the expected one."""
    for p in range(len(state.x)):
        if state.held[p]:
            continue
        if p < state.structure.shared and state.hessian[p, p] * _TRACE > state.origin[p]:
            # The yields have no slope here, as in a squared coupling at 0, but they do bend.
            state.origin[p] = state.hessian[p, p]
        elif not state.scale[p] > _TRACE * state.origin[p]:
            return False
    return True


@kernel
def _invert_shared(state: State, root: Floats, variances: Floats) -> None:
    order, factor, column = state.structure.order, state.hessian, state.step
    dense.fill(variances, 0.0)
    for j in range(state.structure.shared):
        dense.fill(column, 0.0)
        column[j] = 1.0
        for i in range(j, -1, -1):
            column[i] = solved = column[i] * factor[i, i]
            for k in range(i):
                column[k] -= factor[i, k] * solved
        hessian.substitute_locals(state, column)
        for p in range(len(column)):
            root[j, order[p]] = entry = 0.0 if state.held[p] else column[p]
            variances[order[p]] += entry * entry


@kernel
def _invert_blocks(state: State, blocks: Floats, variances: Floats) -> None:
    structure, column = state.structure, state.step
    shared = structure.shared
    for i in range(len(structure.block_first)):
        first, end = int(structure.block_first[i]), int(structure.block_end[i])
        for j in range(first, end):
            column[shared + j] = 1.0 if j == i else 0.0
        hessian.forward_blocks(state, column, first, end)
        hessian.backward_blocks(state, column, first, end)
        for j in range(first, end):
            is_held = state.held[shared + i] or state.held[shared + j]
            blocks[block_entry(structure, i, j)] = 0.0 if is_held else column[shared + j]
        variances[structure.order[shared + i]] += blocks[block_entry(structure, i, i)]


@kernel
def _mark_undetermined(state: State, variances: Floats) -> int:
    count = 0
    for p in range(len(state.x)):
        index = state.structure.order[p]
        flat = state.origin[p] == 0 or variances[index] * state.origin[p] * _UNDETERMINED > 1
        if flat and not state.held[p] and state.structure.precision[p] == 0:
            variances[index] = math.inf
            count += 1
    return count
