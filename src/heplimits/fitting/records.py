"""Named tuples of arrays, handed to compiled code as one pointer.

numba passes a tuple of arrays by value, seven words to an array, and counts references on each
access. On a small model that costs more than the fit. A `Record` instead keeps the tuple's
addresses and shapes in a table. Kernels read ``state.gradient[i]`` and call ``model.predict()``
just as Python does on the tuple itself, and both see the same memory.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import imputils, types
from numba.core.typing import templates

from heplimits.fitting.compilation import KERNEL_OPTIONS

_SLOTS = 3  # Words to a field: an address or an integer, then up to two dimensions.
_WORD = ir.IntType(8 * np.dtype(np.intp).itemsize)
_KINDS: dict[str, type] = {}


class Record:
    """The table for a named tuple of integers, arrays of 1 or 2 dimensions, and such tuples."""

    def __init__(self, fields: Any) -> None:
        self._keep_alive: list[object] = [fields]
        rows, layout = zip(*map(self._describe, fields), strict=True)
        self._table = np.array(rows, dtype=np.intp)
        self.address: int = self._table.ctypes.data
        self.type = _record_type(fields.__class__, layout)

    def _describe(self, value: Any) -> tuple[tuple[int, ...], Any]:
        if isinstance(value, np.ndarray):
            if not value.flags.c_contiguous:
                raise TypeError("a record's arrays must be contiguous")
            words = (value.ctypes.data, *value.shape, 0)[:_SLOTS]
            return words, _array_type(value.dtype, value.ndim)
        if isinstance(value, tuple):
            nested = Record(value)
            self._keep_alive.append(nested)
            return (nested.address, 0, 0), nested.type
        return (value, 0, 0), types.intp


class _RecordType(types.Type):  # type: ignore[misc]
    """Holds names only, so that the compile cache can pickle it."""

    def __init__(self, kind: str, fields: dict[str, Any]) -> None:
        self.kind, self.fields = kind, fields
        super().__init__(name=kind)

    @property
    def key(self) -> tuple[object, ...]:
        return self.kind, *self.fields.values()

    @property
    def mangling_args(self) -> tuple[str, list[Any]]:
        # Nested kinds tell apart the copies of one kernel that serve different models.
        return self.kind, [item for item in self.fields.values() if isinstance(item, _RecordType)]


@cache
def _array_type(dtype: np.dtype[Any], ndim: int) -> Any:
    return types.Array(numba.from_dtype(dtype), ndim, "C")


@cache
def _record_type(kind: Any, layout: tuple[Any, ...]) -> _RecordType:
    _KINDS[kind.__name__] = kind
    return _RecordType(kind.__name__, dict(zip(kind._fields, layout, strict=True)))


def expose_methods(*names: str) -> None:
    """Let kernels call the methods ``names`` on any record whose tuple defines them."""
    for name in names:
        expose = extending.overload_method(
            _RecordType, name, strict=False, jit_options=KERNEL_OPTIONS
        )
        expose(_method_finder(name))


def _method_finder(name: str) -> Callable[..., Any]:
    def find(self: _RecordType, state: _RecordType) -> Any:
        return getattr(_KINDS[self.kind], name, None)

    return find


def _unbox(_: _RecordType, address: Any, unboxing: Any) -> Any:
    return unboxing.unbox(types.intp, address)


class _Fields(templates.AttributeTemplate):  # type: ignore[misc]
    key = _RecordType

    def generic_resolve(self, record: _RecordType, name: str) -> Any:
        return record.fields.get(name)


def _load_field(context: Any, builder: Any, record: _RecordType, address: Any, name: str) -> Any:
    table = builder.inttoptr(address, _WORD.as_pointer())
    first = _SLOTS * list(record.fields).index(name)

    def word(slot: int) -> Any:
        value = builder.load(builder.gep(table, [_WORD(first + slot)]))
        # The table never changes, so the compiler may move this load out of loops.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    field = record.fields[name]
    if not isinstance(field, types.Array):
        return word(0)
    array = context.make_array(field)(context, builder)
    shape = [word(1 + axis) for axis in range(field.ndim)]
    size = _WORD(context.get_abi_sizeof(context.get_data_type(field.dtype)))
    context.populate_array(
        array,
        data=builder.inttoptr(word(0), array.data.type),
        shape=shape,
        strides=[builder.mul(length, size) for length in shape[1:]] + [size],
        itemsize=size,
        meminfo=None,
    )
    return array._getvalue()


class _AddressModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, record: _RecordType) -> None:
        super().__init__(manager, record, _WORD)


extending.register_model(_RecordType)(_AddressModel)
extending.unbox(_RecordType)(_unbox)
templates.infer_getattr(_Fields)
imputils.lower_getattr_generic(_RecordType)(_load_field)
