"""A workspace as flat arrays: the hand-over from the file format to the engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from heplimits.arrays import Floats, Indices
from heplimits.models.parameters import Constraints, Parameters


class Cells(NamedTuple):
    """A cell is one bin of one sample. Cells are in order of sample, then of bin."""

    sample: Indices
    bin: Indices
    nominal: Floats


class Shifts(NamedTuple):
    """The histosys entries that have an effect, in order of cell."""

    cell: Indices
    parameter: Indices
    up: Floats
    """The yield at +1, less the nominal yield."""
    down: Floats
    """The nominal yield, less the yield at -1."""


class Scalings(NamedTuple):
    """The normsys entries that have an effect, in order of sample."""

    sample: Indices
    parameter: Indices
    hi: Floats
    lo: Floats


class Factors(NamedTuple):
    """Parameters that multiply a cell, in order of cell: the five other kinds of modifier."""

    cell: Indices
    parameter: Indices


@dataclass(frozen=True, kw_only=True, eq=False)
class FlatWorkspace:
    """One measurement of a workspace. Bins, parameters and constraints are in pyhf's order."""

    channels: Mapping[str, slice]
    samples: Sequence[tuple[str, str]]
    """The names of each sample's channel and of the sample, in order of channel."""
    parameters: Parameters
    constraints: Constraints
    poi: str | None
    """The measurement's parameter of interest, which a background-only file may not hold."""
    data: Floats
    """The observed counts, then the auxiliary data."""
    cells: Cells
    shifts: Shifts
    scalings: Scalings
    factors: Factors
