"""The second derivatives of a HistFactory model's yields, weighted by the bins' residuals."""

from heplimits.fitting import dense
from heplimits.fitting.compilation import kernel
from heplimits.fitting.state import State, add_pair
from heplimits.models.histfactory.tables import Scratch, Tables, other_factors


@kernel
def add_curvature(tables: Tables, scratch: Scratch, state: State) -> None:
    """Add every pair among a cell's factors, its shifts and its sample's norm."""
    shared, rows = state.structure.shared, scratch.sample_rows
    for sample in range(len(scratch.norm)):
        for p in range(shared):
            rows[sample, p] = 0.5 * scratch.sample_pull[sample] * scratch.log_slope[sample, p]
        for cell in range(tables.cell_start[sample], tables.cell_start[sample + 1]):
            _add_cell(tables, scratch, state, sample, cell)
    # With u = d ln(norm), a sample adds u row^T and its transpose. That puts u^2 on the diagonal,
    # where the factor's own curvature belongs, which `bend` holds.
    for p in range(shared):
        own = state.bend[p]
        for entry in range(tables.scaling_start[p], tables.scaling_start[p + 1]):
            scaled = tables.scaling_sample[entry]
            slope = scratch.log_slope[scaled, p]
            own -= scratch.sample_pull[scaled] * slope * slope
            for other in range(shared):
                state.hessian[p, other] += slope * rows[scaled, other]
        state.hessian[p, p] += 0.5 * own


@kernel
def _add_cell(tables: Tables, scratch: Scratch, state: State, sample: int, cell: int) -> None:
    residual, shifted = state.residual[tables.cell_bin[cell]], scratch.shifted[cell]
    # d (norm * shifted) / d parameter, over norm
    slopes = scratch.row
    dense.copy(scratch.log_slope[sample], slopes)
    for p in range(len(slopes)):
        slopes[p] *= shifted
    for shift in range(tables.shift_start[cell], tables.shift_start[cell + 1]):
        moved = tables.shift_parameter[shift]
        slope = tables.shift_slope[shift]
        slope += tables.shift_asymmetry[shift] * scratch.curve_slope[moved]
        slopes[moved] += slope
        scratch.sample_rows[sample, moved] += residual * scratch.cell_scale[cell] * slope

    weight, first = residual * scratch.norm[sample], tables.factor_start[cell]
    for factor in range(first, tables.factor_start[cell + 1]):
        row = tables.factor_parameter[factor]
        rest = weight * other_factors(tables, state.x, cell, factor, -1)
        for p in range(len(slopes)):
            state.hessian[row, p] += rest * slopes[p]
        for other in range(first, factor):
            amount = weight * shifted * other_factors(tables, state.x, cell, factor, other)
            add_pair(state, row, tables.factor_parameter[other], amount)
