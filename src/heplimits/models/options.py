"""Reading the options that give values, bounds and constraints by parameter name."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from heplimits.arrays import Floats, as_floats
from heplimits.errors import InputError, check_choice
from heplimits.models.parameters import Constraints

Names = Collection[str] | None
"""The parameters that an option may name, or None for any."""


def named_items(option: Any, what: str, names: Names = None) -> list[tuple[str, Any]]:
    """The entries of the option called ``what``, which is a dict or None."""
    if option is None:
        return []
    if not isinstance(option, Mapping):
        raise InputError(f"{what} must be a dict by parameter name, not {option!r:.60}")
    if names is not None:
        for name in option:
            check_choice("parameter", name, names)
    return list(option.items())


def named_values(option: Any, what: str, names: Names = None) -> dict[str, float]:
    """One finite number for each name."""
    return {name: value for name, (value,) in _numbers(option, what, names, size=1).items()}


def held_and_measured(
    fixed: Any, constraints: Any, names: Names = None
) -> tuple[dict[str, float], dict[str, list[float]]]:
    """The fixed values, and each constraint's value and sigma. A sigma of 0 fixes its parameter."""
    pairs = _numbers(constraints, "constraints", names, size=2)
    for name, (_, sigma) in pairs.items():
        if sigma < 0:
            raise InputError(f"constraints[{name!r}]: the sigma, {sigma:g}, is negative")
    held = {name: value for name, (value, sigma) in pairs.items() if sigma == 0}
    held |= named_values(fixed, "fixed", names)
    return held, {name: pair for name, pair in pairs.items() if pair[1] > 0}


def gaussian_constraints(
    measured: Mapping[str, list[float]], places: Mapping[str, int]
) -> tuple[Constraints, Floats]:
    """The constraints of `held_and_measured`, and their auxiliary data."""
    centres, widths = np.array(list(measured.values())).reshape(-1, 2).T
    indices = np.array([places[name] for name in measured], dtype=np.intp)
    is_poisson = np.zeros(len(indices), dtype=bool)
    return Constraints(parameter=indices, is_poisson=is_poisson, width=widths), centres


def named_bounds(option: Any, places: Mapping[str, int], defaults: Floats) -> Floats:
    """``defaults``, a row of lower and one of upper bounds, with each end that is not None."""
    ends = defaults.copy()
    for name, pair in named_items(option, "bounds", places):
        own = ends[:, places[name]]
        try:
            own[:] = [old if new is None else new for old, new in zip(own, pair, strict=True)]
        except (TypeError, ValueError):
            raise InputError(f"bounds[{name!r}]: expected (lower, upper), not {pair!r}") from None
        if not own[0] < own[1]:
            raise InputError(
                f"the bounds of {name!r} must increase, but are {own[0]:g} and {own[1]:g}"
            )
    return ends


def _numbers(option: Any, what: str, names: Names, *, size: int) -> dict[str, list[float]]:
    found = {}
    for name, item in named_items(option, what, names):
        numbers = as_floats(item, f"{what}[{name!r}]")
        if numbers.size != size:
            wanted = "one number" if size == 1 else "a pair (measured value, sigma)"
            raise InputError(f"{what}[{name!r}]: expected {wanted}, found {item!r:.60}")
        found[name] = numbers.ravel().tolist()
    return found
