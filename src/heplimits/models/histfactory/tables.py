"""A flattened workspace, arranged for the kernels."""

from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats, Indices, Offsets
from heplimits.fitting.compilation import kernel
from heplimits.fitting.structure import COUNT, Structure, build_structure, offsets, run_starts
from heplimits.models.histfactory.interpolation import scaling_coefficients
from heplimits.models.workspace.flat import FlatWorkspace

_VOLATILE_RATE = 1.0


class Tables(NamedTuple):
    """A bin's yield is the sum over its cells of ``norm[sample] * factors * (nominal + shifts)``.

    Each ``*_start`` array says where the entries of one owner begin and end.
    """

    cell_start: Offsets
    """By sample."""
    cell_bin: Offsets
    nominal: Floats

    shift_start: Offsets
    """By cell."""
    shift_parameter: Offsets
    shift_slope: Floats
    shift_asymmetry: Floats

    scaling_start: Offsets
    """By shared parameter."""
    scaling_sample: Offsets
    scaling_table: Floats
    scaling_bend_range: Floats
    """The least and the greatest second derivative of each factor."""
    is_scaled: Offsets
    """By sample: how many normsys it has."""

    volatile_sample: Offsets
    """The samples that their normsys can multiply severalfold within one sigma."""
    growth_direction: Floats
    """For each, the unit move of the shared parameters that makes it grow fastest."""
    growth_rate: Floats
    """The logarithm of its growth for that move."""

    factor_start: Offsets
    """By cell."""
    factor_parameter: Offsets
    factor_link: Offsets
    """For a local parameter, its link to the cell's bin."""


class Scratch(NamedTuple):
    """What one kernel leaves for the next."""

    curve: Floats
    curve_slope: Floats
    norm: Floats
    log_norm: Floats
    shifted: Floats
    """By cell: nominal + shifts."""
    cell_scale: Floats
    """By cell: norm * factors."""
    log_slope: Floats
    """d ln(norm) / d parameter, for samples x shared parameters."""
    sample_pull: Floats
    """d cost / d ln(norm)."""
    curve_pull: Floats
    """By shared parameter: d cost / d curve."""
    sample_rows: Floats
    row: Floats


@kernel
def other_factors(tables: Tables, x: Floats, cell: int, skip: int, skip_too: int) -> float:
    """The product of a cell's factors but two. Dividing them out would fail where one is 0."""
    product = 1.0
    for factor in range(tables.factor_start[cell], tables.factor_start[cell + 1]):
        if factor != skip and factor != skip_too:
            product *= x[tables.factor_parameter[factor]]
    return product


def build_tables(flat: FlatWorkspace) -> tuple[Structure, Tables]:
    """Renumber the parameters for the kernels, and group each kind of entry by its owner."""
    cells, shifts, scalings, factors = flat.cells, flat.shifts, flat.scalings, flat.factors
    is_local = np.zeros(len(flat.parameters), dtype=bool)
    for place in flat.parameters.groups.values():
        if isinstance(place, slice):
            is_local[place] = True
    bins, constraints = len(flat.data) - len(flat.constraints), flat.constraints
    is_link = is_local[factors.parameter]
    structure, link_place = build_structure(
        is_local=is_local,
        term=np.full(bins, COUNT),
        weight=np.ones(bins),
        constraints=(constraints.parameter, constraints.is_poisson, constraints.width),
        links=(factors.parameter[is_link], cells.bin[factors.cell[is_link]]),
    )
    position = np.argsort(structure.order)
    factor_link = np.zeros(len(is_link), dtype=np.uint32)
    factor_link[is_link] = link_place
    by_parameter = np.argsort(offsets(position[scalings.parameter]), kind="stable")
    scaling_table = scaling_coefficients(scalings.hi[by_parameter], scalings.lo[by_parameter])
    volatile, direction, rate = _fastest_growth(flat, position, structure.shared)
    return structure, Tables(
        cell_start=run_starts(cells.sample, len(flat.samples)),
        cell_bin=offsets(cells.bin),
        nominal=np.ascontiguousarray(cells.nominal, dtype=float),
        shift_start=run_starts(shifts.cell, len(cells.bin)),
        shift_parameter=offsets(position)[shifts.parameter],
        shift_slope=(shifts.up + shifts.down) / 2,
        shift_asymmetry=(shifts.up - shifts.down) / 16,
        scaling_start=run_starts(position[scalings.parameter[by_parameter]], structure.shared),
        scaling_sample=offsets(scalings.sample[by_parameter]),
        scaling_table=scaling_table,
        scaling_bend_range=_bend_range(scaling_table),
        is_scaled=offsets(np.bincount(scalings.sample, minlength=len(flat.samples))),
        volatile_sample=offsets(volatile),
        growth_direction=direction,
        growth_rate=rate,
        factor_start=run_starts(factors.cell, len(cells.bin)),
        factor_parameter=offsets(position[factors.parameter]),
        factor_link=factor_link,
    )


def _fastest_growth(
    flat: FlatWorkspace, position: Indices, shared: int
) -> tuple[Indices, Floats, Floats]:
    sample, parameter, hi, lo = flat.scalings
    slope = np.log(np.maximum(np.maximum(hi, lo), 1.0)) * np.where(hi > lo, 1, -1)
    rate = np.sqrt(np.bincount(sample, slope**2, len(flat.samples)))
    is_volatile = rate > _VOLATILE_RATE
    volatile, kept = np.flatnonzero(is_volatile), is_volatile[sample]
    direction = np.zeros((len(volatile), shared))
    rows = np.searchsorted(volatile, sample[kept])
    direction[rows, position[parameter[kept]]] = slope[kept] / rate[sample[kept]]
    return volatile, direction, rate[volatile]


_POWERS = np.arange(2.0, 7.0)
_BENDS = _POWERS * (_POWERS - 1) * np.linspace(-1, 1, 11)[:, None] ** (_POWERS - 2)


def _bend_range(scaling_table: Floats) -> Floats:
    bends = _BENDS @ scaling_table[:, 1:6].T
    return np.column_stack([bends.min(axis=0), bends.max(axis=0)])


def new_scratch(structure: Structure, tables: Tables) -> Scratch:
    """Scratch arrays for one thread."""
    samples, cells, shared = len(tables.is_scaled), len(tables.nominal), structure.shared
    return Scratch(
        curve=np.zeros(shared),
        curve_slope=np.zeros(shared),
        norm=np.zeros(samples),
        log_norm=np.zeros(samples),
        shifted=np.zeros(cells),
        cell_scale=np.zeros(cells),
        log_slope=np.zeros((samples, shared)),
        sample_pull=np.zeros(samples),
        curve_pull=np.zeros(shared),
        sample_rows=np.zeros((samples, shared)),
        row=np.zeros(shared),
    )
