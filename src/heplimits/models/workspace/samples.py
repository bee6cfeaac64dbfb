"""One sample, checked and turned into arrays that do not depend on the rest of the workspace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np

from heplimits.arrays import Floats, Indices
from heplimits.errors import InputError
from heplimits.models.workspace.checks import check_finite, check_length
from heplimits.models.workspace.records import Histosys, Normsys, Sample
from heplimits.models.workspace.sizes import LARGEST_NUMBER

KINDS = ("histosys", "lumi", "normfactor", "normsys", "shapefactor", "shapesys", "staterror")
"""The kinds of modifier, in the order in which pyhf gives them their parameters."""
SCALAR_FACTORS = ("lumi", "normfactor")
PER_BIN_FACTORS = ("shapefactor", "shapesys", "staterror")


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class FlatSample:
    """A sample's entries. They refer to a modifier by its position in ``names[kind]``."""

    nominal: Floats
    names: Mapping[str, Sequence[str]]
    """The sorted names of the modifiers of each kind."""
    errors: Mapping[tuple[str, str], Sequence[float]]
    """The uncertainties of each shapesys and staterror, by kind and name."""
    shift_bin: Indices
    shift_modifier: Indices
    up: Floats
    down: Floats
    scaling_modifier: Indices
    hi: Floats
    lo: Floats


def flatten_sample(sample: Sample, channel: str) -> FlatSample:
    """Check a sample of the named channel, and keep those of its entries that have an effect."""
    place = f"channel {channel!r}, sample {sample.name!r}"
    check_finite(sample.data, place)
    nominal = np.array(sample.data, dtype=np.float64)
    modifiers = _by_kind(sample, place)

    hi_data, lo_data = _templates(modifiers["histosys"], len(nominal), place)
    up, down = (hi_data - nominal).T, (nominal - lo_data).T
    shifted = np.logical_or(up, down)
    shift_bin, shift_modifier = shifted.nonzero()

    hi, lo = _scales(modifiers["normsys"], place)
    (scaled,) = ((hi != 1) | (lo != 1)).nonzero()

    errors = {
        (kind, modifier.name): modifier.data
        for kind in ("shapesys", "staterror")
        for modifier in modifiers[kind]
    }
    for (kind, name), values in errors.items():
        check_length(values, len(nominal), f"{place}, {kind} {name!r}")
        check_finite(values, f"{place}, {kind} {name!r}")

    return FlatSample(
        nominal=nominal,
        names={kind: [modifier.name for modifier in modifiers[kind]] for kind in KINDS},
        errors=errors,
        shift_bin=shift_bin,
        shift_modifier=shift_modifier,
        up=up[shifted],
        down=down[shifted],
        scaling_modifier=scaled,
        hi=hi[scaled],
        lo=lo[scaled],
    )


def _by_kind(sample: Sample, place: str) -> dict[str, list[Any]]:
    modifiers: dict[Any, list[Any]] = {kind: [] for kind in KINDS}
    for modifier in sorted(sample.modifiers, key=attrgetter("name")):
        kind = modifier.__struct_config__.tag
        alike = modifiers[kind]
        if alike and alike[-1].name == modifier.name:
            first, second = [
                position
                for position, other in enumerate(sample.modifiers)
                if type(other) is type(modifier) and other.name == modifier.name
            ][:2]
            raise InputError(
                f"{place} has two {kind} modifiers called {modifier.name!r}, "
                f"at positions {first} and {second}; rename or remove one"
            )
        alike.append(modifier)
    return modifiers


def _templates(modifiers: Sequence[Histosys], bins: int, place: str) -> tuple[Floats, Floats]:
    """The yields at +1 and at -1, each with a row to a modifier."""
    rows = [row for one in modifiers for row in (one.data.hi_data, one.data.lo_data)]
    table = np.fromiter(chain.from_iterable(rows), np.float64)
    # One test of the whole table is quick; only a fault is worth the search for its place.
    if set(map(len, rows)) - {bins} or not np.abs(table).max(initial=0) < LARGEST_NUMBER:
        for index, row in enumerate(rows):
            key = "lo_data" if index % 2 else "hi_data"
            where = f"{place}, histosys {modifiers[index // 2].name!r}, {key}"
            check_length(row, bins, where)
            check_finite(row, where)
    templates = table.reshape(len(modifiers), 2, bins)
    return templates[:, 0], templates[:, 1]


def _scales(modifiers: Sequence[Normsys], place: str) -> tuple[Floats, Floats]:
    """The factors at +1 and at -1."""
    for modifier in modifiers:
        scales = modifier.data
        if not (0 < scales.hi < LARGEST_NUMBER and 0 < scales.lo < LARGEST_NUMBER):
            raise InputError(
                f"{place}, normsys {modifier.name!r}: found hi = {scales.hi} and lo = {scales.lo}, "
                "but both factors must be positive and finite"
            )
    return (
        np.array([modifier.data.hi for modifier in modifiers], dtype=np.float64),
        np.array([modifier.data.lo for modifier in modifiers], dtype=np.float64),
    )
