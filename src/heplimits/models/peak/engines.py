"""The engines that evaluate and fit a spectrum on given bins and events."""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats, Indices
from heplimits.fitting.callback import CallbackEngine
from heplimits.fitting.engine import Engine
from heplimits.fitting.likelihood import Likelihood
from heplimits.fitting.structure import COUNT, EVENT, Structure, build_structure, offsets
from heplimits.models.callbacks import natural_scales
from heplimits.models.parameters import Constraints
from heplimits.models.peak import shapes
from heplimits.models.peak.predictor import Peaks
from heplimits.models.peak.shares import Tables
from heplimits.models.peak.spectrum import Spectrum
from heplimits.models.peak.weights import WeightedEngine, effective_events

_Widths = tuple[tuple[int, float], ...]
"""Each constrained parameter, and the width of its constraint."""


class Rows(NamedTuple):
    """The rows of a likelihood: bins, fixed guards, room for events, and the other guards."""

    edges: Floats
    term: Indices
    weight: Floats
    """Of each bin."""
    capacity: int = 0
    guarded: bool = True
    weighted: bool = False
    gain: Floats = np.empty(0)
    """See `Tables.gain`."""


def new_likelihood(spectrum: Spectrum, rows: Rows, constraints: Constraints) -> Likelihood:
    """The likelihood with these rows."""
    widths = tuple(zip(constraints.parameter.tolist(), constraints.width.tolist(), strict=True))
    return Likelihood(_structure(spectrum, rows, widths), partial(_new_engine, spectrum, rows))


def component_rows(spectrum: Spectrum, values: Floats, edges: Floats, x: Floats) -> Floats:
    """For each component, its events in each bin and then its density at each ``x``."""
    engine = _plain_engine(spectrum, edges, len(x))
    engine.move_events(x)
    engine.predict_with_functions(values)
    found: Floats = engine.tables.share * values[spectrum.first[:-1], None]
    found[:, len(edges) - 1 :] /= spectrum.unit
    return found


def _new_engine(spectrum: Spectrum, rows: Rows, structure: Structure) -> Engine:
    kind = PeakEngine if spectrum.is_compiled else FunctionEngine
    if not rows.weighted:
        return kind(spectrum, rows, structure)
    gain = effective_events(structure)
    weight = np.where(structure.term == COUNT, structure.weight / gain, structure.weight)
    inner = kind(spectrum, rows._replace(gain=gain), structure._replace(weight=weight))
    return WeightedEngine(inner, gain)


def _structure(spectrum: Spectrum, rows: Rows, widths: _Widths) -> Structure:
    others = rows.capacity + (spectrum.guards if rows.guarded else 0)
    return _parameter_structure(len(spectrum.variables), widths)._replace(
        term=offsets(np.concatenate([rows.term, np.full(others, EVENT)])),
        weight=np.concatenate([rows.weight, np.ones(others)]),
    )


@lru_cache(maxsize=64)
def _parameter_structure(size: int, widths: _Widths) -> Structure:
    """All of a structure but its rows. Building it takes longer than a fit."""
    parameter, width = np.array(widths).reshape(-1, 2).T
    return build_structure(
        is_local=np.zeros(size, dtype=bool),
        term=np.array([COUNT]),
        weight=np.ones(1),
        constraints=(parameter.astype(np.intp), np.zeros(len(width), dtype=bool), width),
    )[0]


class PeakEngine(Engine):
    """The compiled engine. Custom shapes are tabulated for it, and keep their parameters."""

    def __init__(self, spectrum: Spectrum, rows: Rows, structure: Structure) -> None:
        self.spectrum, self.tables = spectrum, _new_tables(spectrum, rows)
        self._tabulated: dict[int, bytes] = {}
        super().__init__(structure, Peaks(self.tables))
        self._forget_shares()

    def move_events(self, events: Floats) -> None:
        """Put the rows of events at these places, of which there may be fewer than rows."""
        tables = self.tables
        start = tables.fixed_points
        if not np.array_equal(tables.points[start : tables.used_points[0]], events):
            tables.points[start : start + len(events)] = events
            tables.used_points[0] = start + len(events)
            self._forget_shares()

    def predict_with_functions(self, values: Floats) -> Floats:
        """`predict`, with users' functions following their parameters."""
        self._tabulate(values)
        return self.predict(values)

    def _forget_shares(self) -> None:
        self.tables.share[:, 0] = np.nan
        self._tabulated.clear()
        if self.spectrum.is_compiled:
            self._tabulate(np.empty(0))

    def _tabulate(self, values: Floats) -> None:
        tables, spectrum = self.tables, self.spectrum
        for k, component in enumerate(spectrum.components):
            own = values[spectrum.shape_places(k)]
            if component.custom is None or self._tabulated.get(k) == own.tobytes():
                continue
            areas = component.custom.cumulative(np.append(tables.edges, spectrum.axis[:2]), own)
            heights = component.custom.density(tables.points[: tables.used_points[0]], own)
            shares = np.append(np.diff(areas[:-2]), heights * spectrum.unit)
            tables.share[k, : len(shares)] = shares / (areas[-1] - areas[-2])
            self._tabulated[k] = own.tobytes()


class FunctionEngine(CallbackEngine):
    """The engine for a spectrum in which a user's function has parameters."""

    def __init__(self, spectrum: Spectrum, rows: Rows, structure: Structure) -> None:
        inner, start = PeakEngine(spectrum, rows, structure), spectrum.parameters
        self.move_events = inner.move_events
        plain = _plain_engine(spectrum, np.linspace(*spectrum.axis[:2], 101), 0)
        scales = natural_scales(plain.state.structure, plain.predict_with_functions, start)
        super().__init__(structure, inner.predict_with_functions, start.lower, start.upper, scales)


def _plain_engine(spectrum: Spectrum, edges: Floats, capacity: int) -> PeakEngine:
    """One with no guards and no constraints."""
    bins = len(edges) - 1
    rows = Rows(edges, np.full(bins, COUNT), np.ones(bins), capacity, guarded=False)
    return PeakEngine(spectrum, rows, _structure(spectrum, rows, ()))


def _new_tables(spectrum: Spectrum, rows: Rows) -> Tables:
    count, size = len(spectrum.components), len(spectrum.variables)
    guarded = slice(None if rows.guarded else 0)
    fixed = spectrum.fixed_points[guarded]
    length = len(rows.term) + len(fixed) + rows.capacity
    return Tables(
        code=np.array([component.code for component in spectrum.components], dtype=np.intp),
        first=np.array(spectrum.first, dtype=np.intp),
        edges=np.array(rows.edges),
        points=np.concatenate([fixed, np.zeros(rows.capacity)]),
        fixed_points=len(fixed),
        used_points=np.array([len(fixed)], dtype=np.intp),
        unit=np.array([spectrum.unit]),
        dips=np.array(spectrum.dips[guarded], dtype=np.intp),
        control=spectrum.control[guarded],
        gain=rows.gain,
        shape=np.array([spectrum.shape(k) for k in range(count)]),
        share=np.zeros((count, length)),
        slope=np.zeros((size, length)),
        has_slopes=np.zeros(count, dtype=bool),
        dip_place=np.zeros(count),
        nudged=np.zeros((2, shapes.SLOTS)),
        spare=np.zeros(length),
    )
