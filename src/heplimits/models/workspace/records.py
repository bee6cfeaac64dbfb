"""Typed records for version 1.0.0 of pyhf's workspace schema.

Records check the form of a file; `flatten` checks its meaning. They are never changed once made,
so a patched workspace shares with the original every record that the patch left alone.
"""

from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType

from heplimits.errors import InputError, check_choice

_NOT_EMPTY = Meta(min_length=1)
Numbers = Annotated[list[float], _NOT_EMPTY]


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    """A JSON object with a fixed set of keys."""


class _Modifier(Record, frozen=True, tag_field="type", tag=str.lower):
    name: str


class Templates(Record, frozen=True):
    hi_data: Numbers
    lo_data: Numbers


class Scales(Record, frozen=True):
    hi: float
    lo: float


class Histosys(_Modifier, frozen=True):
    data: Templates


class Lumi(_Modifier, frozen=True):
    name: Literal["lumi"]
    data: None


class Normfactor(_Modifier, frozen=True):
    data: None


class Normsys(_Modifier, frozen=True):
    data: Scales


class Shapefactor(_Modifier, frozen=True):
    data: None


class Shapesys(_Modifier, frozen=True):
    data: Numbers


class Staterror(_Modifier, frozen=True):
    data: Numbers


Modifier = Histosys | Lumi | Normfactor | Normsys | Shapefactor | Shapesys | Staterror


class Sample(Record, frozen=True, eq=False):
    """Compared and hashed by identity, so that work done on a sample can be looked up by it."""

    name: str
    data: Numbers
    modifiers: list[Modifier]


class Channel(Record, frozen=True):
    name: str
    samples: Annotated[list[Sample], _NOT_EMPTY]


class Observation(Record, frozen=True):
    name: str
    data: Numbers


class Setting(Record, frozen=True):
    """What a measurement says of one parameter, or of one set of per-bin factors."""

    name: str
    inits: Numbers | UnsetType = UNSET
    bounds: Annotated[list[tuple[float, float]], _NOT_EMPTY] | UnsetType = UNSET
    auxdata: Numbers | UnsetType = UNSET
    sigmas: Numbers | UnsetType = UNSET
    factors: Numbers | UnsetType = UNSET
    fixed: bool | UnsetType = UNSET


class Config(Record, frozen=True):
    poi: str
    parameters: list[Setting]


class Measurement(Record, frozen=True):
    name: str
    config: Config


class Workspace(Record, frozen=True):
    """A HistFactory workspace."""

    channels: Annotated[list[Channel], _NOT_EMPTY]
    observations: Annotated[list[Observation], _NOT_EMPTY]
    measurements: Annotated[list[Measurement], _NOT_EMPTY]
    version: Literal["1.0.0"]

    def measurement_index(self, name: str | None) -> int:
        """The position of the measurement called ``name``: by default, as in pyhf, the first."""
        if name is None:
            return 0
        names = [measurement.name for measurement in self.measurements]
        check_choice("measurement", name, names)
        if names.count(name) > 1:
            raise InputError(f"two measurements are called {name!r}; rename one")
        return names.index(name)
