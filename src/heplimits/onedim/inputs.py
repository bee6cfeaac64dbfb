"""Checks of the numbers and functions that users pass in."""

import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Flags, Floats
from heplimits.errors import InputError
from heplimits.onedim.elementwise import some


def finite(name: str, values: ArrayLike) -> Floats:
    """``values`` as an array of finite floats."""
    try:
        given = np.asarray(values)
        array = given.astype(float, casting="unsafe" if given.dtype == object else "same_kind")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be numeric, but got {reprlib.repr(values)}") from error
    require(name, array, np.isfinite(array), "finite")
    return array


def positive(name: str, values: ArrayLike) -> Floats:
    """``values`` as an array of floats above zero."""
    array = finite(name, values)
    require(name, array, array > 0, "positive")
    return array


def non_negative(name: str, values: ArrayLike, *, most: float) -> Floats:
    """``values`` as an array of floats from 0 to ``most``."""
    array = finite(name, values)
    require(name, array, array >= 0, "zero or more")
    require(name, array, array <= most, f"at most {most:g}")
    return array


def whole(name: str, values: ArrayLike, *, most: float) -> Floats:
    """``values``, of any numeric type, as floats that are whole numbers from 0 to ``most``."""
    array = non_negative(name, values, most=most)
    require(name, array, array == np.floor(array), "a whole number")
    return array


def single(name: str, array: Floats) -> float:
    """The value of an argument that cannot be an array."""
    if array.ndim:
        raise InputError(f"{name} must be one number here, but has shape {array.shape}")
    return float(array)


def require(name: str, array: Floats, good: Flags, quality: str) -> None:
    """Refuse the first element of ``array`` that is not ``good``, saying where it is."""
    if some(~good):
        index = np.unravel_index(np.argmin(good), good.shape)
        place = f"{name}[{', '.join(map(str, index))}]" if index else name
        raise InputError(f"{place} must be {quality}, but is {float(array[index])!r}")


def common_shape(arrays: dict[str, Floats]) -> tuple[int, ...]:
    """The shape to which the named ``arrays`` broadcast."""
    try:
        return np.broadcast_shapes(*(array.shape for array in arrays.values()))
    except ValueError as error:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(f"these shapes do not broadcast together: {shapes}") from error


def call_on_arrays(function: Callable[..., Any], *arguments: Floats) -> Floats:
    """A user's ``function`` at every point, even if it was written for single numbers."""
    try:
        with np.errstate(all="ignore"):
            try:
                values = function(*arguments)
            except (TypeError, ValueError):  # as from math.exp(array), or from `if array < 1`
                values = np.vectorize(function, otypes=[float])(*arguments)
        return np.broadcast_to(np.asarray(values, float), np.broadcast(*arguments).shape)
    except (ArithmeticError, TypeError, ValueError) as error:
        raise InputError(
            f"the given function must return a number for any argument, but: {error!r}. "
            "numpy's functions return an infinity or NaN where those of math raise"
        ) from error
