"""Coordinates on a grid, and the choice of points that lie in one plane."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Flags, Floats
from heplimits.errors import InputError, unknown_name

Value = float | str
Selection = Mapping[str, Value]
"""The value that a label, or a difference of two such as ``"mn2-mn1"``, must have."""

_LEAST_SHARE_OF_A_PLANE = 0.1
_MOST_LABELS_COMPARED = 12


class Plane(NamedTuple):
    """The axes of a contour. Each is a label, a difference of two, or None for the default."""

    x: str | None = None
    y: str | None = None
    log_x: bool = False
    log_y: bool = False


class Coordinates(NamedTuple):
    """The labels of a patchset, and each point's values."""

    labels: Sequence[str]
    values: Sequence[Sequence[Value]]

    def along(self, axis: str) -> list[Value]:
        """Each point's value of a label, or of the difference of two."""
        if axis in self.labels:
            return [values[self.labels.index(axis)] for values in self.values]
        for one, other in self._pairs():
            if str(axis).replace(" ", "") == f"{one}-{other}".replace(" ", ""):
                return list((self.numbers(one) - self.numbers(other)).tolist())
        raise unknown_name("label", axis, self.labels)

    def numbers(self, axis: str) -> Floats:
        """The same, for an axis that must be numeric."""
        values = self.along(axis)
        for value in filter(lambda value: isinstance(value, str), values):
            raise InputError(f"the label {axis!r} has values that are not numbers: {value!r}")
        return np.array(values, dtype=float)

    def matching(self, select: Selection) -> Flags:
        """Which points meet all the conditions. At least one must."""
        kept = np.ones(len(self.values), dtype=bool)
        for axis, wanted in select.items():
            values = self.along(axis)
            left = list(dict.fromkeys(map(_text, np.array(values, dtype=object)[kept])))
            kept &= [_is_equal(value, wanted) for value in values]
            if not kept.any():
                listed = ", ".join(left[:12]) + ", ..." * (len(left) > 12)
                raise InputError(f"no point has {axis} = {_text(wanted)}; it takes {listed}")
        return kept

    def subset(self, kept: Flags) -> "Coordinates":
        return Coordinates(self.labels, [self.values[k] for k in np.flatnonzero(kept).tolist()])

    def varying(self) -> list[str]:
        """The labels that have more than one value."""
        return [label for label in self.labels if len(set(self.along(label))) > 1]

    def plane(self, wanted: Plane) -> tuple[str, str, Floats]:
        """The axes, by default the first labels that vary, and each point's place between them."""
        x, y, is_log = wanted.x, wanted.y, [bool(wanted.log_x), bool(wanted.log_y)]
        spare = sorted((label for label in self.varying() if label not in (x, y)), key=self._rank)
        if len(spare) < (x is None) + (y is None):
            raise InputError(f"a contour needs two labels that vary, but found {self.varying()}")
        x, y = x or spare.pop(0), y or spare.pop(0)
        places = np.column_stack([self.numbers(x), self.numbers(y)])
        if planes := list(self._planes(places))[:3]:
            offered = " or ".join(planes)
            raise InputError(f"the points lie in several planes; select one, such as {offered}")
        for place, count in Counter(map(tuple, places.tolist())).most_common(1):
            if count > 1:
                raise InputError(
                    f"{count} points have {x} = {place[0]:g} and {y} = {place[1]:g}; choose other "
                    f"axes, or select a value of another label among {', '.join(self.labels)}"
                )
        for axis in np.array([x, y])[is_log & (places.min(axis=0) <= 0)]:
            raise InputError(f"{axis} has values of 0 or less, so it cannot be logarithmic")
        if _dimensions(flattened(places, is_log)) < 2:
            raise InputError(f"the points lie on one line in the plane of {x} and {y}")
        return x, y, places

    def _rank(self, label: str) -> tuple[bool, bool]:
        """A label of words, or of only two values, is the last choice for an axis."""
        return label not in self._numeric(), len(set(self.along(label))) <= 2

    def _pairs(self) -> Iterator[tuple[str, str]]:
        return permutations(self.labels[:_MOST_LABELS_COMPARED], 2)

    def _numeric(self) -> list[str]:
        return [label for label in self.labels if str not in map(type, self.along(label))]

    def _spans(self) -> int:
        """How many dimensions the points fill. Each label of words that varies adds one."""
        numeric = self._numeric()
        words = set(self.varying()) - set(numeric)
        return _dimensions(np.array([self.numbers(label) for label in numeric]).T) + len(words)

    def _planes(self, places: Floats) -> Iterator[str]:
        """If the points fill more than a plane: selections of one that ``places`` would show."""
        if self._spans() <= 2:
            return
        numeric = self._numeric()
        differences = [f"{a}-{b}" for a, b in self._pairs() if a in numeric and b in numeric]
        found = []
        for axis in (*self.labels, *differences):
            ((value, count),) = Counter(self.along(axis)).most_common(1)
            is_mirror = axis not in self.labels and float(value) < 0
            if count >= _LEAST_SHARE_OF_A_PLANE * len(self.values) and not is_mirror:
                found.append((count, axis, value))
        for count, axis, value in sorted(found, key=lambda item: -item[0]):
            kept = self.matching({axis: value})
            if self.subset(kept)._spans() == _dimensions(places[kept]) == 2:
                yield f"{axis}={_text(value)} ({count} points)"


def flattened(places: Floats, is_log: Sequence[bool]) -> Floats:
    """The coordinates in which to interpolate."""
    return np.log(places, where=np.array(is_log), out=places.copy())


def unflattened(flat: Floats, is_log: Sequence[bool]) -> Floats:
    """The inverse of `flattened`."""
    return np.exp(flat, where=np.array(is_log), out=flat.copy())


def describe(select: Selection) -> str:
    """A selection in words."""
    return ", ".join(f"{axis} = {_text(value)}" for axis, value in select.items())


def _dimensions(places: Floats) -> int:
    if places.size == 0:
        return 0
    ranges = np.ptp(places, axis=0)
    return int(np.linalg.matrix_rank((places - places[0]) / np.where(ranges, ranges, 1), tol=1e-9))


def _is_equal(value: Value, wanted: Value) -> bool:
    """The command line gives every value as text."""
    try:
        return value == wanted or math.isclose(float(value), float(wanted), rel_tol=1e-9)
    except (TypeError, ValueError):
        return False


def _text(value: object) -> str:
    return f"{value:.10g}" if isinstance(value, int | float) else str(value)
