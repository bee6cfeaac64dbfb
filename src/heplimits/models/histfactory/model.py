"""The model of a HistFactory workspace."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.files import PathLike
from heplimits.fitting.engine import Engine, Minimum
from heplimits.fitting.likelihood import Likelihood
from heplimits.fitting.structure import Structure
from heplimits.models.base import TOLERANCE, Values
from heplimits.models.binned import BinnedModel
from heplimits.models.histfactory.predictor import HistFactory
from heplimits.models.histfactory.settings import with_settings
from heplimits.models.histfactory.tables import Tables, build_tables, new_scratch
from heplimits.models.workspace import saving
from heplimits.models.workspace.flat import FlatWorkspace
from heplimits.models.workspace.records import Workspace

_RUGGED_RATE = 1.5
_FURTHER_STARTS = 8
_ROUGHLY = 1e-3


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class WorkspaceModel(BinnedModel):
    """One measurement of a workspace, with pyhf's likelihood, names and order."""

    workspace: Workspace
    measurement: str | None
    flat: FlatWorkspace

    def minimise(
        self,
        data: Floats,
        start: Floats,
        lower: Floats,
        upper: Floats,
        tolerance: float = TOLERANCE,
    ) -> Minimum:
        found = super().minimise(data, start, lower, upper, tolerance)
        if len(self._scatter) and tolerance <= TOLERANCE and found.deviance < math.inf:
            scouts = self._attempt_many(data, found.values + self._scatter, lower, upper, _ROUGHLY)
            best = int(np.nan_to_num(scouts.deviance, nan=math.inf).argmin())
            if scouts.deviance[best] < found.deviance - _ROUGHLY:
                return super().minimise(data, scouts.values[best], lower, upper, tolerance)
        return found

    @property
    def is_rugged(self) -> bool:
        return len(self._scatter) > 0

    @cached_property
    def _scatter(self) -> Floats:
        """Offsets for further starts, where normsys are so large that minima come in numbers."""
        tables = cast("HistFactory", self.likelihood.engine.model).tables
        starts = _FURTHER_STARTS if (tables.growth_rate > _RUGGED_RATE).any() else 0
        scatter = np.zeros((starts, len(self.parameters)))
        if starts:
            scaled = np.unique(self.flat.scalings.parameter)
            scatter[:, scaled] = np.random.default_rng(0).standard_normal((starts, len(scaled)))
        return scatter

    def cell_yields(self, values: Floats) -> Floats:
        """The yield of each of ``flat.cells``: one bin of one sample."""
        engine = self.likelihood.engine
        engine.predict(values)
        scratch = cast("HistFactory", engine.model).scratch
        return scratch.cell_scale * scratch.shifted

    def sample_yields(self, values: Values | None = None) -> dict[str, dict[str, Floats]]:
        cells = self.cell_yields(self.vector(values))
        starts = np.searchsorted(self.flat.cells.sample, np.arange(1, len(self.flat.samples)))
        found: dict[str, dict[str, Floats]] = {name: {} for name in self.channels}
        for (channel, sample), part in zip(self.flat.samples, np.split(cells, starts), strict=True):
            found[channel][sample] = part
        return found

    def to_dict(self) -> dict[str, Any]:
        """The workspace that pyhf reads as this model, with its present data and settings."""
        return saving.to_dict(self._current_workspace())

    def to_pyhf(self) -> Any:
        """The same as a `pyhf.Workspace`."""
        import pyhf

        return pyhf.Workspace(self.to_dict())

    def save(self, path: PathLike) -> None:
        """Write that workspace as JSON, compressed if the name ends in ``.gz``."""
        saving.write_workspace(self._current_workspace(), path)

    def _current_workspace(self) -> Workspace:
        if not self.is_observed.all():
            raise InputError("a workspace cannot ignore some of its channels; prune it with pyhf")
        upper = self.parameters.upper.copy()
        if self.poi is not None and self.declared_poi_upper < math.inf:
            upper[self.parameters.index(self.poi)] = self.declared_poi_upper
        flat = replace(self.flat, poi=self.poi)
        workspace = saving.with_data(self.workspace, flat, self.data, self.measurement)
        return with_settings(workspace, self.flat.parameters, replace(self.parameters, upper=upper))


def workspace_model(
    workspace: Workspace,
    flat: FlatWorkspace,
    *,
    measurement: str | None = None,
    poi: str | None = None,
    hard_bound: bool = False,
) -> WorkspaceModel:
    """The model of a workspace that is flattened already. The options are those of `load`."""
    parameters, declared = flat.parameters, math.inf
    if poi is not None:
        parameters.index(poi)
    poi = poi or flat.poi
    place = parameters.groups.get(poi or "")
    # A constrained parameter's bounds are part of its model; only a free factor's are a guess.
    if isinstance(place, int) and not hard_bound and place not in flat.constraints.parameter:
        declared, upper = float(parameters.upper[place]), parameters.upper.copy()
        upper[place] = math.inf
        parameters = replace(parameters, upper=upper)
    structure, tables = build_tables(flat)
    likelihood = Likelihood(structure, partial(_new_engine, tables))
    _ = likelihood.engine  # Loading leaves a model that is ready to fit.
    return WorkspaceModel(
        parameters=parameters,
        constraints=flat.constraints,
        data=flat.data,
        poi=poi,
        declared_poi_upper=declared,
        channels=flat.channels,
        likelihood=likelihood,
        workspace=workspace,
        measurement=measurement,
        flat=flat,
    )


def _new_engine(tables: Tables, structure: Structure) -> Engine:
    return Engine(structure, HistFactory(tables, new_scratch(structure, tables)))
