"""Recording a function by calling it with symbols in place of numbers.

numpy treats symbols as any other objects: it broadcasts, sums and slices arrays of them, and
``np.exp(symbol)`` calls ``symbol.exp()``. Whatever needs a symbol's value, as a branch or a
compiled routine does, raises TypeError. So a recording that succeeds holds for all values.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from heplimits.fitting.structure import offsets
from heplimits.models.tracing import tape
from heplimits.models.tracing.tape import Tape

_MOST_CELLS = 100_000
_MOST_SLOPES = 5_000_000
"""Beyond these sizes, numpy's own loops are about as fast as a replay."""


def record(function: Callable[[Sequence[Any]], Iterable[Any]], parameters: int) -> Tape | None:
    """The tape of a function from parameters to yields, or None if it cannot be recorded."""
    recorder = _Recorder(parameters)
    try:
        yields = function([Symbol(recorder, cell) for cell in range(parameters)])
        outputs = [recorder.cell_of(item) for item in yields]
    except Exception:  # noqa: BLE001 (the function works on numbers, so symbols are to blame)
        return None
    return Tape(np.array(recorder.cells), offsets(recorder.steps).reshape(-1, 4), offsets(outputs))


class _Recorder:
    def __init__(self, parameters: int) -> None:
        self.cells = [0.0] * parameters
        self.steps: list[tuple[int, int, int, int]] = []
        self._most_cells = min(_MOST_CELLS, _MOST_SLOPES // parameters)

    def cell_of(self, operand: Any) -> int:
        return operand.cell if isinstance(operand, Symbol) else self._new_cell(float(operand))

    def apply(self, kind: int, left: Any, right: Any) -> "Symbol":
        step = kind, self.cell_of(left), self.cell_of(right), self._new_cell(0.0)
        self.steps.append(step)
        return Symbol(self, step[3])

    def _new_cell(self, value: float) -> int:
        if len(self.cells) >= self._most_cells:
            raise OverflowError("the tape is full")
        self.cells.append(value)
        return len(self.cells) - 1


def _binary(kind: int, *, reflected: bool = False) -> Callable[["Symbol", Any], Any]:
    def operate(self: "Symbol", other: Any) -> Any:
        if not isinstance(other, Symbol | Real):
            return NotImplemented  # An array then applies the operation to each element.
        return self.recorder.apply(kind, *((other, self) if reflected else (self, other)))

    return operate


def _unary(kind: int) -> Callable[["Symbol"], "Symbol"]:
    return lambda self: self.recorder.apply(kind, self, self)


class Symbol:
    """Stands for a number that depends on the parameters."""

    __slots__ = "cell", "recorder"

    def __init__(self, recorder: _Recorder, cell: int) -> None:
        self.recorder, self.cell = recorder, cell

    __add__ = __radd__ = _binary(tape.ADD)
    __mul__ = __rmul__ = _binary(tape.MULTIPLY)
    __sub__, __rsub__ = _binary(tape.SUBTRACT), _binary(tape.SUBTRACT, reflected=True)
    __truediv__, __rtruediv__ = _binary(tape.DIVIDE), _binary(tape.DIVIDE, reflected=True)
    __rpow__ = _binary(tape.POWER, reflected=True)
    __abs__ = fabs = _unary(tape.ABS)
    exp, log, sqrt = _unary(tape.EXP), _unary(tape.LOG), _unary(tape.SQRT)
    sin, cos = _unary(tape.SIN), _unary(tape.COS)
    tanh, arctan = _unary(tape.TANH), _unary(tape.ARCTAN)

    def __pow__(self, exponent: Any) -> Any:
        if isinstance(exponent, Real) and exponent == 2:
            return self * self
        return _binary(tape.POWER)(self, exponent)

    def __neg__(self) -> Any:
        return self * -1.0

    def __pos__(self) -> "Symbol":
        return self

    def tan(self) -> Any:
        return Symbol.sin(self) / Symbol.cos(self)

    def cosh(self) -> Any:
        return (Symbol.exp(self) + Symbol.exp(-self)) / 2

    def sinh(self) -> Any:
        return Symbol.tanh(self) * self.cosh()

    def log10(self) -> Any:
        return Symbol.log(self) / math.log(10)

    def _needs_value(self, *_: object) -> NoReturn:
        raise TypeError("a symbol has no value")

    # Unless refused, these would answer by identity, and one branch would stand for both.
    __bool__ = __eq__ = __ne__ = __hash__ = _needs_value
