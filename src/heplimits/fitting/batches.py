"""The compiled entry points. Each works through the rows of a batch, in the model's order."""

import math
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.fitting import dense
from heplimits.fitting.compilation import kernel
from heplimits.fitting.cost import linearise, reset_domain, total_cost
from heplimits.fitting.inversion import invert_hessian
from heplimits.fitting.minimiser import minimise
from heplimits.fitting.state import Predictor, State
from heplimits.fitting.structure import GAUSSIAN

YIELD_TOLERANCE = 1e-8
"""A yield this little below zero is on the boundary, not past it."""

_NEGLIGIBLE_COUNT = 1e-6
"""Asimov data can hold such counts. Their logarithm adds nothing but a wall too steep to fit."""


class Batch(NamedTuple):
    """A model, its working arrays, and the buffers that carry inputs in and results out."""

    model: Predictor
    state: State
    data: Floats
    values: Floats
    lower: Floats
    upper: Floats
    gradient: Floats
    deviance: Floats
    yields: Floats
    root: Floats
    blocks: Floats
    variances: Floats


def new_batch(model: Predictor, state: State) -> Batch:
    """Buffers for as many rows as take a fraction of a second, so that Ctrl-C is heard."""
    size, bins = len(state.x), len(state.yields)
    columns = bins + len(state.structure.constrained)
    rows = min(max(500_000 // (state.jacobian.size + size + columns), 1), 1024)
    return Batch(
        model=model,
        state=state,
        data=np.zeros((rows, columns)),
        values=np.zeros((rows, size)),
        lower=np.zeros((rows, size)),
        upper=np.zeros((rows, size)),
        gradient=np.zeros((rows, size)),
        deviance=np.zeros(rows),
        yields=np.zeros((rows, bins)),
        root=np.zeros((state.structure.shared, size)),
        blocks=np.zeros(len(state.blocks)),
        variances=np.zeros(size),
    )


def fit_rows(batch: Batch, rows: int, tolerance: float) -> float:
    """Replace each row of ``values`` by the minimum found from it. Return the last deviance."""
    state, order = batch.state, batch.state.structure.order
    for row in range(rows):
        _load(batch, row, _NEGLIGIBLE_COUNT)
        batch.deviance[row] = 2 * minimise(batch.model, state, tolerance)
        for p in range(len(order)):
            batch.values[row, order[p]] = state.best[p]
            batch.gradient[row, order[p]] = 2 * state.best_gradient[p]
    return float(batch.deviance[rows - 1])


def evaluate_rows(batch: Batch, rows: int, derivatives: float) -> float:
    """Find each row's yields and deviance, and on request its gradient."""
    state, order = batch.state, batch.state.structure.order
    for row in range(rows):
        _load(batch, row, 0.0)
        batch.model.predict(state)
        reset_domain(state, False)
        dense.copy(state.yields, batch.yields[row])
        deviance = 2 * total_cost(state)
        batch.deviance[row] = deviance if deviance < math.inf and _allowed(state) else math.inf
        if derivatives:
            linearise(batch.model, state, False)
            for p in range(len(order)):
                batch.gradient[row, order[p]] = 2 * state.gradient[p]
    return float(batch.deviance[rows - 1])


def invert_first_row(batch: Batch, rows: int, _: float) -> float:
    """Find the covariance at the first row. Return which matrix was inverted."""
    _load(batch, 0, _NEGLIGIBLE_COUNT)
    batch.model.predict(batch.state)
    reset_domain(batch.state, False)
    return invert_hessian(batch.model, batch.state, batch.root, batch.blocks, batch.variances)


@kernel
def _load(batch: Batch, row: int, negligible: float) -> None:
    state, structure = batch.state, batch.state.structure
    bins = len(state.counts)
    for b in range(bins):
        count = batch.data[row, b]
        state.counts[b] = count if count > negligible or structure.term[b] == GAUSSIAN else 0.0
    for k in range(len(structure.constrained)):
        state.auxiliary[structure.constrained[k]] = batch.data[row, bins + k]
    for p in structure.counted:
        if state.auxiliary[p] <= negligible:
            state.auxiliary[p] = 0.0
    for p in range(len(state.x)):
        index = structure.order[p]
        state.x[p] = batch.values[row, index]
        state.lower[p], state.upper[p] = batch.lower[row, index], batch.upper[row, index]


@kernel
def _allowed(state: State) -> bool:
    for b in range(len(state.yields)):
        if state.yields[b] < -YIELD_TOLERANCE and state.structure.term[b] != GAUSSIAN:
            return False
    return True
