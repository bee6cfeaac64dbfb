"""The array types used throughout, and the way in for users' numbers."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from heplimits.errors import InputError

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]
Offsets = NDArray[np.uint32]
"""Indices for compiled kernels: unsigned, so that no look-up tests for a negative index."""


def as_floats(values: ArrayLike, what: str, *, like: ArrayLike | None = None) -> Floats:
    """A new array of finite floats. With ``like``, it has that shape; a scalar fills it."""
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what}: expected numbers ({error})") from None
    if not np.isfinite(array).all():
        raise InputError(f"{what}: expected finite numbers, found {array[~np.isfinite(array)][0]}")
    if like is None:
        return array
    if array.ndim and (array.size != np.size(like) or array.ndim > 1):
        raise InputError(f"{what}: expected {np.size(like)} numbers, found shape {array.shape}")
    return array.reshape(np.shape(like)) if array.ndim else np.full(np.shape(like), array)
