"""Lets the compiled minimiser fit yields that an ordinary Python function gives."""

import ctypes
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.fitting.compilation import Entry, kernel
from heplimits.fitting.differences import add_curvature_by_differences, limit_steps
from heplimits.fitting.engine import Engine
from heplimits.fitting.state import State
from heplimits.fitting.structure import Structure

_PREDICT, _DIFFERENTIATE = 0, 1
_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_ssize_t)


def call_back(address: int, request: int) -> None:
    """Call the C function at ``address``. The compiler has a twin of this for kernels."""
    _CALLBACK(address)(request)


class Callback(NamedTuple):
    """A `heplimits.fitting.state.Predictor` that calls back into Python."""

    address: int
    typical: Floats

    @kernel
    def predict(self, state: State) -> None:
        call_back(self.address, _PREDICT)

    @kernel
    def differentiate(self, state: State) -> None:
        call_back(self.address, _DIFFERENTIATE)

    @kernel
    def add_curvature(self, state: State) -> None:
        limit_steps(state, self.typical)
        add_curvature_by_differences(self, state)

    @kernel
    def suggest_restarts(self, state: State) -> int:
        return 0


class CallbackEngine(Engine):
    """An engine for ``yields(values)``, differentiated numerically within the given bounds.

    ``typical`` is each parameter's rough size. What the function raises reaches the caller.
    """

    def __init__(
        self,
        structure: Structure,
        yields: Callable[[Floats], Floats],
        lower: Floats,
        upper: Floats,
        typical: Floats,
    ) -> None:
        self._yields, self._lower, self._upper, self._typical = yields, lower, upper, typical
        self._error: BaseException | None = None
        self._callback = _CALLBACK(self._serve)
        address = ctypes.cast(self._callback, ctypes.c_void_p).value or 0
        super().__init__(structure, Callback(address, np.array(typical, dtype=float)))

    def _run(self, entry: Entry, rows: int, setting: float) -> float:
        with np.errstate(all="ignore"):  # A trial step may leave the function's domain.
            result = super()._run(entry, rows, setting)
        error, self._error = self._error, None
        if error is not None:
            raise error
        return result

    def _serve(self, request: int) -> None:
        state = self.state
        try:
            if self._error is None and request == _PREDICT:
                state.yields[:] = self._yields(state.x.copy())
            elif self._error is None:
                for p in range(len(state.x)):
                    state.jacobian[:, p] = self._slope(p)
        except BaseException as error:  # noqa: BLE001 (kept, as it cannot cross compiled code)
            self._error = error
        if self._error is not None:
            state.yields[:] = np.nan  # Ends each remaining fit at once.

    def _slope(self, p: int) -> Floats:
        """A second-order difference, with a step short enough for the yields to be straight."""
        x, centre = self.state.x, self.state.yields
        step = 1e-4 * min(max(abs(x[p]), self._typical[p]), self._upper[p] - self._lower[p]) or 1e-4
        for _ in range(5):
            inward = int(x[p] - step < self._lower[p]) - int(x[p] + step > self._upper[p])
            below, middle, above = (
                self._moved(p, (k + inward) * step) if k + inward else centre for k in (-1, 0, 1)
            )
            change, bend = (above - below) / 2, above - 2 * middle + below
            slope: Floats = (change - inward * bend) / step
            if np.abs(bend).max() <= 1e-3 * np.abs(change).max() + 1e-13 * np.abs(centre).max():
                break
            step /= 10
        return slope

    def _moved(self, p: int, distance: float) -> Floats:
        values = self.state.x.copy()
        values[p] += distance
        return self._yields(values)
