"""The yields of a HistFactory model, and their first derivatives."""

import math

from heplimits.fitting import dense
from heplimits.fitting.compilation import kernel
from heplimits.fitting.state import State
from heplimits.models.histfactory.interpolation import (
    inner_scaling,
    outer_slope,
    relative_derivatives,
    shift_curve,
)
from heplimits.models.histfactory.tables import Scratch, Tables, other_factors


@kernel
def predict(tables: Tables, scratch: Scratch, state: State) -> None:
    """Set the yields, and keep each sample's norm and each cell's parts."""
    x = state.x
    _set_norms(tables, scratch, state)
    dense.fill(state.yields, 0.0)
    for sample in range(len(scratch.norm)):
        for cell in range(tables.cell_start[sample], tables.cell_start[sample + 1]):
            shifted = tables.nominal[cell]
            for shift in range(tables.shift_start[cell], tables.shift_start[cell + 1]):
                p = tables.shift_parameter[shift]
                shifted += tables.shift_slope[shift] * x[p]
                shifted += tables.shift_asymmetry[shift] * scratch.curve[p]
            scale = scratch.norm[sample] * other_factors(tables, x, cell, -1, -1)
            scratch.shifted[cell], scratch.cell_scale[cell] = shifted, scale
            state.yields[tables.cell_bin[cell]] += scale * shifted


@kernel
def _set_norms(tables: Tables, scratch: Scratch, state: State) -> None:
    for sample in range(len(scratch.norm)):
        scratch.norm[sample], scratch.log_norm[sample] = 1.0, 0.0
    for p in range(state.structure.shared):
        alpha = state.x[p]
        scratch.curve[p], scratch.curve_slope[p], _ = shift_curve(alpha)
        for entry in range(tables.scaling_start[p], tables.scaling_start[p + 1]):
            scaled = tables.scaling_sample[entry]
            if abs(alpha) < 1:
                scratch.norm[scaled] *= inner_scaling(tables.scaling_table, entry, alpha)[0]
            else:  # Summing logarithms leaves one exponential to a sample.
                scratch.log_norm[scaled] += alpha * outer_slope(tables.scaling_table, entry, alpha)
    for sample in range(len(scratch.norm)):
        if scratch.log_norm[sample] != 0:
            scratch.norm[sample] *= math.exp(scratch.log_norm[sample])


@kernel
def differentiate(tables: Tables, scratch: Scratch, state: State) -> None:
    """Set the Jacobian, and the diagonal curvature of each systematic's own interpolation."""
    dense.clear(state.jacobian)
    dense.fill(state.link_slope, 0.0)
    dense.fill(scratch.curve_pull, 0.0)
    for sample in range(len(scratch.norm)):
        pull = 0.0
        for cell in range(tables.cell_start[sample], tables.cell_start[sample + 1]):
            cell_yield = scratch.cell_scale[cell] * scratch.shifted[cell]
            pull += state.residual[tables.cell_bin[cell]] * cell_yield
            _differentiate_cell(tables, scratch, state, sample, cell)
        scratch.sample_pull[sample] = pull
    _differentiate_norms(tables, scratch, state)


@kernel
def _differentiate_cell(
    tables: Tables, scratch: Scratch, state: State, sample: int, cell: int
) -> None:
    b, scale = tables.cell_bin[cell], scratch.cell_scale[cell]
    pull = state.residual[b] * scale
    for shift in range(tables.shift_start[cell], tables.shift_start[cell + 1]):
        p, asymmetry = tables.shift_parameter[shift], tables.shift_asymmetry[shift]
        slope = tables.shift_slope[shift] + asymmetry * scratch.curve_slope[p]
        state.jacobian[b, p] += scale * slope
        scratch.curve_pull[p] += pull * asymmetry
    unscaled = scratch.norm[sample] * scratch.shifted[cell]
    for factor in range(tables.factor_start[cell], tables.factor_start[cell + 1]):
        slope = unscaled * other_factors(tables, state.x, cell, factor, -1)
        if tables.factor_parameter[factor] < state.structure.shared:
            state.jacobian[b, tables.factor_parameter[factor]] += slope
        else:
            state.link_slope[tables.factor_link[factor]] += slope


@kernel
def _differentiate_norms(tables: Tables, scratch: Scratch, state: State) -> None:
    for p in range(state.structure.shared):
        alpha = state.x[p]
        bend = scratch.curve_pull[p] * shift_curve(alpha)[2]
        for entry in range(tables.scaling_start[p], tables.scaling_start[p + 1]):
            slope, curvature = relative_derivatives(tables.scaling_table, entry, alpha)
            scratch.log_slope[tables.scaling_sample[entry], p] = slope
            bend += scratch.sample_pull[tables.scaling_sample[entry]] * curvature
        state.bend[p] = bend
    for sample in range(len(scratch.norm)):
        if tables.is_scaled[sample]:
            for cell in range(tables.cell_start[sample], tables.cell_start[sample + 1]):
                b = tables.cell_bin[cell]
                cell_yield = scratch.cell_scale[cell] * scratch.shifted[cell]
                for p in range(state.structure.shared):
                    state.jacobian[b, p] += cell_yield * scratch.log_slope[sample, p]
