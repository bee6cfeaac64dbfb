"""The Hessian among the parameters: assembled, factored and solved in time linear in the bins.

The local parameters' blocks are eliminated first, which leaves a dense system among the shared
parameters alone.
"""

import math

from heplimits.arrays import Floats
from heplimits.fitting import dense
from heplimits.fitting.compilation import kernel
from heplimits.fitting.state import Predictor, State
from heplimits.fitting.structure import block_entry


@kernel
def assemble(model: Predictor, state: State, exact: bool) -> None:
    """Form ``J^T W J + diagonal``, and with ``exact`` add the curvature of the yields."""
    shared = state.structure.shared
    dense.clear(state.hessian)
    dense.fill(state.blocks, 0.0)
    if exact:
        model.add_curvature(state)
        for i in range(shared):
            for j in range(i + 1):
                state.hessian[i, j] += state.hessian[j, i]
    for p in range(shared):
        state.hessian[p, p] += state.diagonal[p]
    dense.add_outer_products(state.hessian, state.jacobian, 0, state.stiffness, 1.0)
    _assemble_local_rows(state)


@kernel
def _assemble_local_rows(state: State) -> None:
    structure = state.structure
    shared, start = structure.shared, structure.link_start
    for local in range(len(structure.block_first)):
        state.blocks[block_entry(structure, local, local)] += state.diagonal[shared + local]
        for link in range(start[local], start[local + 1]):
            b = structure.link_bin[link]
            weighted = state.stiffness[b] * state.link_slope[link]
            for p in range(shared):
                state.hessian[shared + local, p] += weighted * state.jacobian[b, p]
            for other in range(structure.block_first[local], local + 1):
                for other_link in range(start[other], start[other + 1]):
                    if structure.link_bin[other_link] == b:
                        entry = block_entry(structure, local, other)
                        state.blocks[entry] += weighted * state.link_slope[other_link]


@kernel
def factor(state: State) -> bool:
    """Factor the Hessian in place, as `dense.cholesky` does, local parameters first."""
    structure, blocks, hessian = state.structure, state.blocks, state.hessian
    shared = structure.shared
    for i in range(len(structure.block_first)):
        for j in range(structure.block_first[i], i + 1):
            entry = block_entry(structure, i, j)
            total = blocks[entry]
            for k in range(structure.block_first[i], j):
                total -= blocks[block_entry(structure, i, k)] * blocks[block_entry(structure, j, k)]
            if j < i:
                blocks[entry] = coupling = total * blocks[block_entry(structure, j, j)]
                for p in range(shared):
                    hessian[shared + i, p] -= coupling * hessian[shared + j, p]
            elif total > dense.SMALLEST_PIVOT * abs(blocks[entry]):
                blocks[entry] = inverse = 1 / math.sqrt(total)
                for p in range(shared):
                    hessian[shared + i, p] *= inverse
            else:
                return False
    dense.add_outer_products(hessian, hessian, shared, state.ones, -1.0)
    return dense.cholesky(hessian)


@kernel
def forward_blocks(state: State, vector: Floats, first: int, end: int) -> None:
    """Apply the inverse of the blocks' factor, for the local parameters first to end."""
    structure = state.structure
    for i in range(first, end):
        total = vector[structure.shared + i]
        for j in range(structure.block_first[i], i):
            total -= state.blocks[block_entry(structure, i, j)] * vector[structure.shared + j]
        vector[structure.shared + i] = total * state.blocks[block_entry(structure, i, i)]


@kernel
def backward_blocks(state: State, vector: Floats, first: int, end: int) -> None:
    """Apply the inverse of the transpose of the blocks' factor, likewise."""
    structure = state.structure
    for i in range(end - 1, first - 1, -1):
        total = vector[structure.shared + i]
        for j in range(i + 1, structure.block_end[i]):
            total -= state.blocks[block_entry(structure, j, i)] * vector[structure.shared + j]
        vector[structure.shared + i] = total * state.blocks[block_entry(structure, i, i)]


@kernel
def substitute_locals(state: State, vector: Floats) -> None:
    """Finish a solve whose shared part is known."""
    shared = state.structure.shared
    for row in range(shared, len(vector)):
        total = vector[row]
        for p in range(shared):
            total -= state.hessian[row, p] * vector[p]
        vector[row] = total
    backward_blocks(state, vector, 0, len(vector) - shared)


@kernel
def solve(state: State, vector: Floats) -> None:
    """After `factor`, replace ``vector`` by ``H^-1 vector``."""
    shared = state.structure.shared
    forward_blocks(state, vector, 0, len(vector) - shared)
    for row in range(shared, len(vector)):
        solved = vector[row]
        for p in range(shared):
            vector[p] -= state.hessian[row, p] * solved
    dense.cholesky_solve(state.hessian, vector)
    substitute_locals(state, vector)
