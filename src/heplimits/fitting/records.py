"""Named tuples of arrays, handed to compiled code as one pointer.

numba passes a tuple of arrays by value, seven words to an array, and counts references on each
access. On a small model that costs more than the fit. A `Record` instead keeps the tuple's
addresses and shapes in a table. Kernels read ``state.gradient[i]`` and call ``model.predict()``
just as Python does on the tuple itself, and both see the same memory.
"""

import ctypes
from functools import cache
from typing import Any, NamedTuple

import numpy as np

SLOTS = 3
"""Words to a field: an address or an integer, then up to two dimensions."""
_NO_BYTES = ctypes.c_char * 0


class Layout(NamedTuple):
    """All that compiled code needs to know of a record."""

    kind: Any
    """The named tuple's class."""
    fields: tuple["Layout | tuple[str, int] | None", ...]
    """A nested record, an array's dtype and dimensions, or None for an integer."""


class Record:
    """The table for a named tuple of integers, arrays of 1 or 2 dimensions, and such tuples."""

    def __init__(self, fields: Any) -> None:
        self._keep_alive: list[object] = [fields]
        words: list[int] = []
        layouts: list[Any] = []
        for value in fields:
            if isinstance(value, np.ndarray):
                words += (_address(value), *value.shape, 0)[:SLOTS]
                layouts.append((_type_name(value.dtype), value.ndim))
            elif isinstance(value, tuple):
                nested = Record(value)
                self._keep_alive.append(nested)
                words += nested.address, 0, 0
                layouts.append(nested.layout)
            else:
                words += value, 0, 0
                layouts.append(None)
        self._table = np.array(words, dtype=np.intp)
        self.address: int = _address(self._table)
        self.layout: Layout = Layout(type(fields), tuple(layouts))


@cache
def _type_name(dtype: np.dtype[Any]) -> str:
    return dtype.str


def _address(array: np.ndarray[Any, Any]) -> int:
    """``array.ctypes.data``, which alone would take a tenth of the time of a small peak fit."""
    flags = array.flags
    if not flags.c_contiguous:
        raise TypeError("a record's arrays must be contiguous")
    if not flags.writeable:
        return array.ctypes.data
    return ctypes.addressof(_NO_BYTES.from_buffer(array))  # type: ignore[arg-type, unused-ignore]
