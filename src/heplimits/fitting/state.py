"""The minimiser's working arrays, and what it asks of a model."""

from typing import NamedTuple, Protocol

import numpy as np

from heplimits.arrays import Flags, Floats, Offsets
from heplimits.fitting.compilation import kernel
from heplimits.fitting.structure import Structure, block_entry

_MOST_RESTARTS = 64


class State(NamedTuple):
    """Everything that one fit reads and writes. Parameters are in the kernels' order."""

    structure: Structure

    # The problem
    counts: Floats
    auxiliary: Floats
    """Each parameter's auxiliary datum."""
    lower: Floats
    upper: Floats

    # The current point
    x: Floats
    yields: Floats
    residual: Floats
    """d cost / d yield."""
    stiffness: Floats
    """d^2 cost / d yield^2."""
    jacobian: Floats
    """d yield / d parameter, for bins x shared parameters."""
    link_slope: Floats
    """d yield / d parameter, for each link of a local parameter."""
    gradient: Floats
    constraint_stiffness: Floats
    bend: Floats
    """The diagonal of ``sum_b residual_b d^2 yield_b``, as far as the model knows it cheaply."""
    scale: Floats
    """The diagonal of the Gauss-Newton matrix: each parameter's natural 1 / size^2."""

    # Keeping yields in their domain
    multiplier: Floats
    penalty: Floats
    last_violation: Floats
    floor: Floats

    # The step
    origin: Floats
    step: Floats
    held: Flags
    pressed: Flags
    force: Floats
    diagonal: Floats
    bin_scratch: Floats
    parameter_scratch: Floats

    # Matrices
    hessian: Floats
    """The columns of the shared parameters: parameters x shared parameters."""
    blocks: Floats
    """The rest of the Hessian: the blocks of local parameters."""
    bin_matrix: Floats
    """Bins x bins, for steps solved among the bins. Empty where that would not pay."""
    ones: Floats

    # Other minima
    best: Floats
    best_gradient: Floats
    restart_point: Floats
    """Rows of the shared parameters."""
    fence_parameter: Offsets
    fence: Floats


class Predictor(Protocol):
    """A model as the minimiser sees it: a named tuple of arrays whose methods numba compiles."""

    def predict(self, state: State) -> None:
        """Set ``yields`` from ``x``."""

    def differentiate(self, state: State) -> None:
        """After `predict`, set ``jacobian`` and ``link_slope``, and optionally ``bend``."""

    def add_curvature(self, state: State) -> None:
        """After `differentiate`, add ``sum_b residual_b d^2 yield_b`` to the Hessian.

        Among shared parameters, an amount added at (i, j) also counts at (j, i), so one on the
        diagonal counts twice. `add_pair` follows this rule.
        """

    def suggest_restarts(self, state: State) -> int:
        """At a minimum, list starts that may lead to a lower one, and return how many.

        Each is begun with `new_restart`.
        """


@kernel
def add_pair(state: State, first: int, second: int, amount: float) -> None:
    """Add ``amount`` to the Hessian at (first, second) and again at (second, first)."""
    shared = state.structure.shared
    row, column = max(first, second), min(first, second)
    if column < shared:
        state.hessian[row, column] += amount
    else:
        state.blocks[block_entry(state.structure, row - shared, column - shared)] += amount


@kernel
def new_restart(state: State, count: int, parameter: int, fence: float) -> int:
    """Copy ``x`` to the row of ``restart_point`` after the first ``count``, for the model to move.

    The search from there may not take ``parameter`` back across ``fence``, unless that is NaN.
    Return the row: the last one again, if all are taken.
    """
    row = min(count, len(state.fence) - 1)
    for p in range(state.structure.shared):
        state.restart_point[row, p] = state.x[p]
    state.fence_parameter[row], state.fence[row] = parameter, fence
    return row


def new_state(structure: Structure) -> State:
    """Working arrays for one thread's fits."""
    size, bins, shared = len(structure.order), len(structure.term), structure.shared
    # A step costs bins^2 (shared + bins / 3) among the bins, or this much among the parameters.
    among_parameters = shared**2 * (bins + size - shared + shared / 3)
    among_bins = bins if bins**2 * (shared + bins / 3) < among_parameters else 0
    per_bin = "counts yields residual stiffness multiplier penalty last_violation floor bin_scratch"
    per_parameter = (
        "auxiliary lower upper x gradient constraint_stiffness bend scale origin step force "
        "diagonal parameter_scratch best best_gradient"
    )
    return State(
        structure=structure,
        **{name: np.zeros(bins) for name in per_bin.split()},
        **{name: np.zeros(size) for name in per_parameter.split()},
        jacobian=np.zeros((bins, shared)),
        link_slope=np.zeros(len(structure.link_bin)),
        held=np.zeros(size, dtype=bool),
        pressed=np.zeros(bins, dtype=bool),
        hessian=np.zeros((size, shared)),
        blocks=np.zeros(structure.block_row[-1]),
        bin_matrix=np.zeros((among_bins, among_bins)),
        ones=np.ones(size),
        restart_point=np.zeros((_MOST_RESTARTS, shared)),
        fence_parameter=np.zeros(_MOST_RESTARTS, dtype=np.uint32),
        fence=np.zeros(_MOST_RESTARTS),
    )
