"""A model's parameters, and the auxiliary measurements that constrain them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from heplimits.arrays import Flags, Floats, Indices
from heplimits.errors import InputError, unknown_name


@dataclass(frozen=True, kw_only=True, eq=False)
class Parameters:
    """The parameters of a model, in the order of every parameter vector."""

    groups: Mapping[str, int | slice]
    """Each name's place in the vector, in order: an index, or a slice for per-bin factors."""
    initial: Floats
    lower: Floats
    upper: Floats
    fixed: Flags

    def __len__(self) -> int:
        return len(self.initial)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """One name to an element, as in pyhf: ``mu``, ``staterror_SR[0]``."""
        names: list[str] = []
        for name, place in self.groups.items():
            if isinstance(place, slice):
                names += [f"{name}[{element}]" for element in range(place.stop - place.start)]
            else:
                names.append(name)
        return tuple(names)

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """The lower and upper bounds for a fit: both equal to the value where that is fixed."""
        return (
            np.where(self.fixed, self.initial, self.lower),
            np.where(self.fixed, self.initial, self.upper),
        )

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    def index(self, name: str) -> int:
        """The position of the single parameter called ``name``."""
        place = self.place(name)
        if not isinstance(place, slice):
            return place
        if place.stop - place.start > 1:
            raise InputError(f"{name!r} has one value to a bin; name one, such as '{name}[0]'")
        return int(place.start)

    def place(self, name: str) -> int | slice:
        """The position of a single parameter, or the positions of a set of per-bin factors."""
        if isinstance(name, str) and name in self.groups:
            return self.groups[name]
        if isinstance(name, str) and name in self._indices:
            return self._indices[name]
        raise unknown_name("parameter", name, self.names)


class NamedValues(Mapping[str, Any]):
    """A vector read by name: a float for a parameter, an array for a set of per-bin factors."""

    def __init__(self, parameters: Parameters, array: Floats) -> None:
        self.parameters, self.array = parameters, array

    def __getitem__(self, name: str) -> Any:
        try:
            place = self.parameters.place(name)
        except InputError as error:
            raise _UnknownParameter(*error.args) from None
        return self.array[place].copy() if isinstance(place, slice) else float(self.array[place])

    def __iter__(self) -> Iterator[str]:
        return iter(self.parameters.names)

    def __len__(self) -> int:
        return len(self.array)

    def __repr__(self) -> str:
        return repr(dict(self))

    def grouped(self) -> dict[str, list[float]]:
        """A list for each name, as pyhf writes its fits."""
        return {name: np.atleast_1d(self[name]).tolist() for name in self.parameters.groups}


class _UnknownParameter(InputError, KeyError):
    """A mapping must raise KeyError."""

    __str__ = InputError.__str__


@dataclass(frozen=True, kw_only=True, eq=False)
class Constraints:
    """Auxiliary measurements, in the order in which they follow the bins in a data vector.

    Each is a Gaussian, ``a ~ N(theta, width)``, or a count, ``a ~ Poisson(width * theta)``.
    """

    parameter: Indices
    is_poisson: Flags
    width: Floats

    def __len__(self) -> int:
        return len(self.parameter)

    def expected(self, values: Floats) -> Floats:
        """The mean of each auxiliary datum, for one row of parameter values or for many."""
        return values.take(self.parameter, axis=-1) * self._units

    def draw(self, values: Floats, size: int, rng: "np.random.Generator") -> Floats:
        """``size`` rows of auxiliary data, drawn at one row of values or each at its own."""
        means, counted = self.expected(values), self.is_poisson
        drawn = np.empty((size, len(self)))
        noise = rng.standard_normal((size, int((~counted).sum())))
        drawn[:, ~counted] = means[..., ~counted] + noise * self.width[~counted]
        drawn[:, counted] = rng.poisson(means[..., counted], (size, int(counted.sum())))
        return drawn

    @cached_property
    def _units(self) -> Floats:
        return np.where(self.is_poisson, self.width, 1.0)
