"""The kernels of a spectrum, bound together for the minimiser."""

from typing import NamedTuple

from heplimits.fitting import dense
from heplimits.fitting.compilation import kernel
from heplimits.fitting.differences import add_curvature_by_differences
from heplimits.fitting.state import State
from heplimits.models.peak import dips, shares
from heplimits.models.peak.shares import Tables


class Peaks(NamedTuple):
    """A `heplimits.fitting.state.Predictor` for every spectrum, binned or not."""

    tables: Tables

    @kernel
    def predict(self, state: State) -> None:
        tables, yields = self.tables, state.yields
        used, guards = _used_rows(tables), tables.share.shape[1]
        dense.fill(yields[:used], 0.0)
        dense.fill(yields[used:guards], 1.0)  # Room for more events, which must cost nothing.
        for k in range(len(tables.code)):
            shares.update_shares(tables, k, state.x)
            amplitude = state.x[tables.first[k]]
            for row in range(used):
                yields[row] += amplitude * tables.share[k, row]
        for dip in range(len(tables.dips)):
            yields[guards + dip] = dips.lowest_ratio(tables, dip, state.x)
        for point in range(len(tables.control)):
            total = 0.0
            for p in range(len(state.x)):
                total += tables.control[point, p] * state.x[p]
            yields[guards + len(tables.dips) + point] = total
        for row in range(len(tables.gain)):
            yields[row] *= tables.gain[row]

    @kernel
    def differentiate(self, state: State) -> None:
        tables, jacobian = self.tables, state.jacobian
        used, guards = _used_rows(tables), tables.share.shape[1]
        for k in range(len(tables.code)):
            shares.update_slopes(tables, k)
            first = tables.first[k]
            amplitude = state.x[first]
            for row in range(used):
                jacobian[row, first] = tables.share[k, row]
            for p in range(first + 1, tables.first[k + 1]):
                for row in range(used):
                    jacobian[row, p] = amplitude * tables.slope[p, row]
        for row in range(used, guards):
            dense.fill(jacobian[row], 0.0)
        for dip in range(len(tables.dips)):
            row = guards + dip
            ratio = state.yields[row] / tables.gain[row] if len(tables.gain) else state.yields[row]
            dips.differentiate_ratio(tables, dip, state.x, ratio, jacobian[row])
        for point in range(len(tables.control)):
            dense.copy(tables.control[point], jacobian[guards + len(tables.dips) + point])
        for row in range(len(tables.gain)):
            for p in range(len(state.x)):
                jacobian[row, p] *= tables.gain[row]

    @kernel
    def add_curvature(self, state: State) -> None:
        add_curvature_by_differences(self, state)

    @kernel
    def suggest_restarts(self, state: State) -> int:
        return 0


@kernel
def _used_rows(tables: Tables) -> int:
    return int(len(tables.edges) - 1 + tables.used_points[0])
