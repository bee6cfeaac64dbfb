"""Checks on the names and numbers of a workspace, with messages that say where."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

from heplimits.errors import InputError
from heplimits.models.workspace.sizes import LARGEST_NUMBER


class _Named(Protocol):
    @property
    def name(self) -> str: ...


NamedT = TypeVar("NamedT", bound=_Named)


def by_name(records: Sequence[NamedT], what: str, place: str) -> dict[str, NamedT]:
    """The ``records`` in order of name, which is pyhf's order. No two may have one name."""
    positions: dict[str, int] = {}
    for position, record in enumerate(records):
        if (first := positions.setdefault(record.name, position)) != position:
            raise InputError(
                f"{place} has two {what} called {record.name!r}, "
                f"at positions {first} and {position}; rename or remove one"
            )
    return {name: records[positions[name]] for name in sorted(positions)}


def check_length(values: Sequence[object], bins: int, place: str) -> None:
    """Refuse ``values`` that are not one to a bin."""
    if len(values) != bins:
        raise InputError(f"{place} has length {len(values)}, but the number of bins is {bins}")


def check_finite(values: Iterable[float], place: str) -> None:
    """Refuse NaN, and numbers so large that arithmetic on them overflows."""
    for index, value in enumerate(values):
        if not abs(value) < LARGEST_NUMBER:
            raise InputError(
                f"{place}, bin {index}: found {value}, "
                f"but every number must be finite and of a size below {LARGEST_NUMBER:g}"
            )


def check_counts(values: Sequence[float], place: str) -> None:
    """Refuse what cannot be the outcome of a Poisson measurement. Fractions can: Asimov data."""
    check_finite(values, place)
    for index, value in enumerate(values):
        if value < 0:
            raise InputError(f"{place}, bin {index}: found {value}, but a count cannot be negative")
