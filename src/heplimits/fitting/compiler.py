"""The only module that speaks to numba: it teaches it records, and compiles entry points."""

import re
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import imputils, types
from numba.core.typing import templates

from heplimits.fitting import machine_code
from heplimits.fitting.callback import call_back
from heplimits.fitting.compilation import KERNELS
from heplimits.fitting.records import SLOTS, Layout
from heplimits.fitting.state import Predictor

_OPTIONS = {
    # Kernels allocate nothing, so they need no reference counts.
    "_nrt": False,
    # numba would optimise each kernel anew within each of its callers. Once, at the end, will do.
    "_dbg_optnone": True,
    "error_model": "numpy",
    # Sums may be reordered, to vectorise them. Infinities and NaN keep their meaning.
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
}
_WORD = ir.IntType(8 * np.dtype(np.intp).itemsize)


def compile_function(function: Callable[..., float], layout: Layout) -> machine_code.Code:
    """Compile an entry point, with all the kernels that it calls."""
    while KERNELS:
        extending.register_jitable(**_OPTIONS)(KERNELS.pop())
    signature = types.float64(_RecordType(layout), types.intp, types.float64)
    compiled = numba.cfunc(signature, **_OPTIONS)(function)
    # Lift that option's marks. LLVM wants some attribute in their place, and this one holds.
    intermediate = re.sub(r"noinline ([\w ]*)optnone", r"\1nounwind", compiled.inspect_llvm())
    return machine_code.emit(intermediate, compiled.native_name)


class _RecordType(types.Type):  # type: ignore[misc]
    """The address of a record's table."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.fields = dict(zip(layout.kind._fields, map(_field_type, layout.fields), strict=True))
        super().__init__(name=layout.kind.__name__)

    @property
    def key(self) -> Layout:
        return self.layout


def _field_type(field: Layout | tuple[str, int] | None) -> Any:
    if isinstance(field, Layout):
        return _RecordType(field)
    if field is None:
        return types.intp
    return types.Array(numba.from_dtype(np.dtype(field[0])), field[1], "C")


class _AddressModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, record: _RecordType) -> None:
        super().__init__(manager, record, _WORD)


class _Fields(templates.AttributeTemplate):  # type: ignore[misc]
    key = _RecordType

    def generic_resolve(self, record: _RecordType, name: str) -> Any:
        return record.fields.get(name)


def _load_field(context: Any, builder: Any, record: _RecordType, address: Any, name: str) -> Any:
    table = builder.inttoptr(address, _WORD.as_pointer())
    first = SLOTS * list(record.fields).index(name)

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


def _expose_method(name: str) -> None:
    def find(self: _RecordType, state: _RecordType) -> Any:
        return getattr(self.layout.kind, name, None)

    extending.overload_method(_RecordType, name, strict=False, jit_options=_OPTIONS)(find)


def _call_address(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    function = ir.FunctionType(ir.VoidType(), [_WORD])
    builder.call(builder.inttoptr(arguments[0], function.as_pointer()), [arguments[1]])
    return context.get_dummy_value()


extending.register_model(_RecordType)(_AddressModel)
templates.infer_getattr(_Fields)
imputils.lower_getattr_generic(_RecordType)(_load_field)
for _name in vars(Predictor):
    if not _name.startswith("_"):
        _expose_method(_name)
extending.type_callable(call_back)(lambda _: lambda address, request: types.void)
extending.lower_builtin(call_back, types.intp, types.intp)(_call_address)
