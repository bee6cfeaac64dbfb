"""A model's parameters, and the auxiliary measurements that constrain them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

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
        if name in self.groups:
            return self.groups[name]
        if name in self._indices:
            return self._indices[name]
        raise unknown_name("parameter", name, self.names)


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
