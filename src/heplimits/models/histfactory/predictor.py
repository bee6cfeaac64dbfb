"""The HistFactory kernels, bound together for the minimiser."""

from typing import NamedTuple

from heplimits.fitting.compilation import kernel
from heplimits.fitting.state import State
from heplimits.models.histfactory import curvature, wells, yields
from heplimits.models.histfactory.tables import Scratch, Tables


class HistFactory(NamedTuple):
    """A `heplimits.fitting.state.Predictor`."""

    tables: Tables
    scratch: Scratch

    @kernel
    def predict(self, state: State) -> None:
        yields.predict(self.tables, self.scratch, state)

    @kernel
    def differentiate(self, state: State) -> None:
        yields.differentiate(self.tables, self.scratch, state)

    @kernel
    def add_curvature(self, state: State) -> None:
        curvature.add_curvature(self.tables, self.scratch, state)

    @kernel
    def suggest_restarts(self, state: State) -> int:
        return wells.suggest_restarts(self.tables, self.scratch, state)
