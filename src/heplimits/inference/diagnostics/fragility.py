"""What makes the fits of a workspace fragile. No observation is read, so it is safe when blind."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Flags, Floats, Indices
from heplimits.inference.prefit import prefit
from heplimits.models.histfactory.model import WorkspaceModel
from heplimits.models.workspace.flat import FlatWorkspace

_VISIBLE_VARIATION = 0.01
_HUGE_FACTOR = 2.0
_FEW_EVENTS = 1.0
_LARGE_BIN_ERROR = 0.5
_HIGH_CORRELATION = 0.95

ADVICE = {
    "undetermined": "The data cannot determine these parameters. Fix or constrain them.",
    "correlated": "The data can hardly tell these parameters apart. Merge them, or add a region.",
    "near-empty": (
        "These bins have almost no background, or know it poorly. Asymptotic formulae may fail, "
        "and fits may end on a boundary. Merge bins, or use toys."
    ),
    "huge": (
        "These variations more than double or halve a sample, so results depend on how they are "
        "interpolated. Look for a template with few simulated events."
    ),
    "one-sided": (
        "These variations do not move a sample in opposite directions, so the likelihood may "
        "have two minima and misleading errors. Consider making them symmetric."
    ),
}
"""Each kind of finding, the gravest first."""


class Finding(NamedTuple):
    """One weak spot."""

    kind: str
    """A key of `ADVICE`."""
    subject: str
    """A parameter or a bin."""
    detail: str


def find_fragilities(model: WorkspaceModel) -> list[Finding]:
    """All findings, by kind, and within a kind those with the most effect first."""
    return [*_degeneracies(model), *_near_empty_bins(model), *_odd_variations(model)]


def background_values(model: WorkspaceModel) -> Floats:
    """The initial parameters, with no signal."""
    return model.vector({model.poi: 0.0} if model.poi and model.has_poi else None)


def _degeneracies(model: WorkspaceModel) -> Iterator[Finding]:
    """From the covariance that is expected with the nominal signal."""
    parameters, names = model.parameters, model.parameters.names
    values = model.vector({model.poi: 1.0} if model.poi and model.has_poi else None)
    covariance = model.covariance(model.expected_data(values), values, *parameters.bounds)
    errors = np.sqrt(covariance.variances)
    undetermined = np.flatnonzero(errors == np.inf)
    if len(undetermined):
        has_effect = np.asarray(model.jacobian(values).any(axis=0))
        for index in undetermined:
            why = "others can undo its effect" if has_effect[index] else "it changes no yield"
            yield Finding("undetermined", names[index], why)

    # A factor of one bin is bound to correlate with that bin's other factors.
    shared = [place for place in parameters.groups.values() if not isinstance(place, slice)]
    inverse = 1 / np.where(errors > 0, errors, np.inf)
    units = np.zeros((len(shared), len(names)))
    units[np.arange(len(shared)), shared] = inverse[shared]
    correlation = covariance.times(units) * inverse
    correlation[:, shared] = np.triu(correlation[:, shared], 1)
    pairs = np.argwhere(np.abs(correlation) >= _HIGH_CORRELATION).tolist()
    for row, column in sorted(pairs, key=lambda pair: -abs(correlation[pair[0], pair[1]])):
        detail = f"correlation {correlation[row, column]:+.3f} with {names[column]!r}"
        yield Finding("correlated", names[shared[row]], detail)


def _near_empty_bins(model: WorkspaceModel) -> Iterator[Finding]:
    flat, cells = model.flat, model.cell_yields(background_values(model))
    background = np.bincount(flat.cells.bin, cells, model.bins)
    errors = _per_bin_errors(model, cells)
    is_weak = (background < _FEW_EVENTS) | (errors > _LARGE_BIN_ERROR * background)
    for b in sorted(np.flatnonzero(is_weak).tolist(), key=background.item):
        error = f" +- {errors[b]:.3g} from its per-bin factors" if errors[b] else ""
        yield Finding("near-empty", model.place(b), f"background {background[b]:.3g}{error}")


def _per_bin_errors(model: WorkspaceModel, cells: Floats) -> Floats:
    """The uncertainty that staterror and shapesys give each bin."""
    flat, widths = model.flat, prefit(model).errors
    for place in model.parameters.groups.values():
        if not isinstance(place, slice):
            widths[place] = 0.0
    cell, parameter = flat.factors
    bins = np.zeros(len(widths), dtype=np.intp)
    bins[parameter] = flat.cells.bin[cell]
    errors = np.bincount(parameter, cells[cell], len(widths)) * widths
    return np.sqrt(np.bincount(bins, errors**2, model.bins))


class _Variations(NamedTuple):
    """The yield of each cell that a systematic changes, with that parameter at 0, +1 and -1."""

    cell: Indices
    parameter: Indices
    nominal: Floats
    up: Floats
    down: Floats


def _variations(flat: FlatWorkspace) -> _Variations:
    """A normsys and a histosys of one name act together: either alone may look one-sided."""
    shifts, scalings, count = flat.shifts, flat.scalings, len(flat.parameters)
    first = np.searchsorted(flat.cells.sample, np.arange(len(flat.samples) + 1))
    lengths = np.diff(first)[scalings.sample]
    entry = np.arange(len(lengths)).repeat(lengths)
    scaled = np.arange(len(entry)) + (first[scalings.sample] - lengths.cumsum() + lengths)[entry]
    keys = [shifts.cell * count + shifts.parameter, scaled * count + scalings.parameter[entry]]
    unique, place = np.unique(np.concatenate(keys), return_inverse=True)
    cell, parameter = np.divmod(unique, count)
    nominal = flat.cells.nominal[cell]
    up, down = nominal.copy(), nominal.copy()
    shift_place, scaling_place = np.split(place, [len(shifts.cell)])
    up[shift_place] += shifts.up
    down[shift_place] -= shifts.down
    up[scaling_place] *= scalings.hi[entry]
    down[scaling_place] *= scalings.lo[entry]
    return _Variations(cell, parameter, nominal, up, down)


def _odd_variations(model: WorkspaceModel) -> Iterator[Finding]:
    found = _variations(model.flat)
    sign, size = np.where(found.nominal < 0, -1.0, 1.0), np.abs(found.nominal)
    highest = np.maximum(sign * found.up, sign * found.down)
    lowest = np.minimum(sign * found.up, sign * found.down)
    change = np.maximum(highest - size, size - lowest)
    is_huge = (highest > _HUGE_FACTOR * size) | (lowest < size / _HUGE_FACTOR)
    is_one_sided = ((lowest >= size) | (highest <= size)) & (change > _VISIBLE_VARIATION * size)
    is_free = ~model.parameters.fixed[found.parameter]
    for kind, is_odd in (("huge", is_huge), ("one-sided", is_one_sided)):
        yield from _worst_places(model, found, kind, is_odd & is_free, change)


def _worst_places(
    model: WorkspaceModel, found: _Variations, kind: str, is_odd: Flags, change: Floats
) -> Iterator[Finding]:
    """One finding for each parameter, at the place where it changes a bin's total the most."""
    cells = model.flat.cells
    totals = np.bincount(cells.bin, np.abs(cells.nominal))[cells.bin[found.cell]]
    odd = np.flatnonzero(is_odd)
    odd = odd[np.argsort(-change[odd] / (totals[odd] + change[odd]), kind="stable")]
    _, firsts, counts = np.unique(found.parameter[odd], return_index=True, return_counts=True)
    for first, count in sorted(zip(firsts.tolist(), counts.tolist(), strict=True)):
        cell, parameter, nominal, up, down = (column[odd[first]].item() for column in found)
        sample = model.flat.samples[cells.sample[cell]][1]
        detail = (
            f"{model.place(cells.bin.item(cell))}, sample {sample!r}: "
            f"{nominal:.3g} goes to {up:.3g} (up) and {down:.3g} (down)"
        )
        others = f"; {count - 1} more like it" if count > 1 else ""
        yield Finding(kind, model.parameters.names[parameter], detail + others)
