"""What the minimiser knows of a likelihood: its terms, and which parameter touches which bin.

The cost, half the deviance, is a sum of one term for each bin's yield and one for each
constrained parameter. *Shared* parameters may touch any bin. *Local* ones, the per-bin factors,
touch few, and fall into small blocks that have no bin in common. Kernels number the shared
parameters first, then the local ones block by block.
"""

from typing import NamedTuple

import numpy as np

from heplimits.arrays import Flags, Floats, Indices, Offsets
from heplimits.fitting.compilation import kernel

COUNT = 0
"""A bin whose term is ``weight * (nu - n + n ln(n / nu))``, with ``nu >= 0``."""
GAUSSIAN = 1
"""A bin whose term is ``weight * (nu - n)^2 / 2``."""
EVENT = 2
"""An event of weight n, whose term is ``-n ln(nu)``. With n = 0 it only keeps ``nu >= 0``."""


class Structure(NamedTuple):
    """The fixed tables of a likelihood. Per-parameter arrays are in the kernels' order."""

    shared: int
    order: Offsets
    """For each of the kernels' parameters, its index in the model's order."""
    term: Offsets
    weight: Floats
    constrained: Offsets
    """The parameter that each auxiliary datum measures."""
    precision: Floats
    """1 / sigma^2 of each parameter's Gaussian constraint, or 0."""
    counted: Offsets
    """The parameters with a Poisson constraint."""
    rate: Floats
    """The auxiliary count expected for each unit of those parameters."""
    link_start: Offsets
    """Local parameter l touches the bins ``link_bin[link_start[l]:link_start[l + 1]]``."""
    link_bin: Offsets
    block_first: Offsets
    block_end: Offsets
    block_row: Offsets
    """Where each local parameter's row starts, with all blocks stored as squares, end to end."""


@kernel
def block_entry(structure: Structure, row: int, column: int) -> int:
    """Where the entry for two local parameters of one block is stored."""
    return int(structure.block_row[row] + column - structure.block_first[row])


def offsets(values: object) -> Offsets:
    """``values`` as indices for a kernel."""
    return np.ascontiguousarray(values, dtype=np.uint32)


def run_starts(keys: Indices, size: int) -> Offsets:
    """For sorted ``keys`` below ``size``, where each key's run starts, then the total."""
    return offsets(np.searchsorted(keys, np.arange(size + 1)))


def build_structure(
    *,
    is_local: Flags,
    term: Indices,
    weight: Floats,
    constraints: tuple[Indices, Flags, Floats],
    links: tuple[Indices, Indices] | None = None,
) -> tuple[Structure, Offsets]:
    """The structure, and the place of each of ``links`` among the structure's own.

    ``constraints`` are the parameter, whether it is Poisson, and the width of each auxiliary
    datum. ``links`` are pairs of a local parameter and a bin that it touches, repeats allowed.
    """
    linked, link_bin = links or (np.empty(0, np.intp), np.empty(0, np.intp))
    size, bins = len(is_local), len(term)
    block = _blocks(is_local, linked, link_bin, bins)
    order = np.argsort(block, kind="stable")
    position = np.argsort(order)
    shared = size - int(is_local.sum())
    keys, link_place = np.unique((position[linked] - shared) * bins + link_bin, return_inverse=True)

    local_block = block[order[shared:]]
    first = np.searchsorted(local_block, local_block, side="left")
    end = np.searchsorted(local_block, local_block, side="right")

    parameter, is_poisson, width = constraints
    precision = np.zeros(size)
    precision[position[parameter[~is_poisson]]] = width[~is_poisson] ** -2.0
    structure = Structure(
        shared=shared,
        order=offsets(order),
        term=offsets(term),
        weight=np.ascontiguousarray(weight, dtype=float),
        constrained=offsets(position[parameter]),
        precision=precision,
        counted=offsets(position[parameter[is_poisson]]),
        rate=width[is_poisson].astype(float),
        link_start=run_starts(keys // bins, size - shared),
        link_bin=offsets(keys % bins),
        block_first=offsets(first),
        block_end=offsets(end),
        block_row=offsets(np.concatenate([[0], np.cumsum(end - first)])),
    )
    return structure, offsets(link_place)


def _blocks(is_local: Flags, linked: Indices, link_bin: Indices, bins: int) -> Indices:
    """Label local parameters alike when a chain of common bins joins them; shared ones get -1."""
    label = np.where(is_local, np.arange(len(is_local)), -1)
    while True:
        lowest = np.full(bins, len(is_local))
        np.minimum.at(lowest, link_bin, label[linked])
        if (label[linked] == lowest[link_bin]).all():
            return label
        np.minimum.at(label, linked, lowest[link_bin])
        label[is_local] = label[label[is_local]]  # Jumping ahead shortens long chains.
