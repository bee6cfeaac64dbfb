"""Branching that works on arrays, and is also quick on single numbers.

``np.where`` and ``.any()`` cost far more than the arithmetic around them when there is only one
element. With these, one piece of code serves both a table and a single interval.
"""

from typing import Any

import numpy as np


def where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """As ``np.where``, except that a single condition returns its branch as it is."""
    if isinstance(condition, np.ndarray):
        return np.where(condition, chosen, otherwise)
    return chosen if condition else otherwise


def some(flags: Any) -> bool:
    """Whether any of ``flags`` is true."""
    return bool(flags.any() if isinstance(flags, np.ndarray) else flags)


def larger(first: Any, second: Any) -> Any:
    """As ``np.maximum``, for values that are not NaN."""
    return where(first > second, first, second)
