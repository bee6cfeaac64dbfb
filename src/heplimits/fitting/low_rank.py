"""Gauss-Newton steps solved among the bins, for models with far fewer bins than parameters.

The matrix ``D + J^T W J`` is diagonal plus low rank. By Woodbury's identity its inverse is
``D^-1 - D^-1 J^T (W^-1 + J D^-1 J^T)^-1 J D^-1``, whose middle factor is bins x bins.
"""

from heplimits.arrays import Floats
from heplimits.fitting import dense
from heplimits.fitting.compilation import kernel
from heplimits.fitting.state import State


@kernel
def yield_changes(state: State, move: Floats, changes: Floats) -> None:
    """Set ``changes`` to ``J move``."""
    structure = state.structure
    for b in range(len(changes)):
        total = 0.0
        for p in range(structure.shared):
            total += state.jacobian[b, p] * move[p]
        changes[b] = total
    for local in range(len(structure.block_first)):
        distance = move[structure.shared + local]
        for link in range(structure.link_start[local], structure.link_start[local + 1]):
            changes[structure.link_bin[link]] += state.link_slope[link] * distance


@kernel
def parameter_forces(state: State, per_bin: Floats, forces: Floats) -> None:
    """Set ``forces`` to ``J^T per_bin``."""
    structure = state.structure
    dense.fill(forces, 0.0)
    for b in range(len(per_bin)):
        amount = per_bin[b]
        for p in range(structure.shared):
            forces[p] += state.jacobian[b, p] * amount
    for local in range(len(structure.block_first)):
        for link in range(structure.link_start[local], structure.link_start[local + 1]):
            amount = per_bin[structure.link_bin[link]]
            forces[structure.shared + local] += state.link_slope[link] * amount


@kernel
def _assemble(state: State) -> None:
    """Form the middle factor. ``diagonal`` holds its own inverse by now."""
    structure, matrix, scaled = state.structure, state.bin_matrix, state.parameter_scratch
    for b in range(len(matrix)):
        for p in range(structure.shared):
            scaled[p] = state.jacobian[b, p] * state.diagonal[p]
        for other in range(b + 1):
            total = 0.0
            for p in range(structure.shared):
                total += scaled[p] * state.jacobian[other, p]
            matrix[b, other] = total
        matrix[b, b] += 1 / max(state.stiffness[b], 1e-30)
    for local in range(len(structure.block_first)):
        first = structure.link_start[local]
        for link in range(first, structure.link_start[local + 1]):
            weighted = state.link_slope[link] * state.diagonal[structure.shared + local]
            for other_link in range(first, link + 1):
                row, column = structure.link_bin[link], structure.link_bin[other_link]
                matrix[row, column] += weighted * state.link_slope[other_link]


@kernel
def solve(state: State, vector: Floats) -> bool:
    """Replace ``vector`` by ``(D + J^T W J)^-1 vector``. This overwrites ``diagonal``."""
    for p in range(len(vector)):
        state.diagonal[p] = 1 / state.diagonal[p]
        vector[p] *= state.diagonal[p]
    _assemble(state)
    if not dense.cholesky(state.bin_matrix):
        return False
    yield_changes(state, vector, state.bin_scratch)
    dense.cholesky_solve(state.bin_matrix, state.bin_scratch)
    parameter_forces(state, state.bin_scratch, state.parameter_scratch)
    for p in range(len(vector)):
        vector[p] -= state.diagonal[p] * state.parameter_scratch[p]
    return True
