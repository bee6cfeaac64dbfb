"""From a spectrum's defaults and the user's settings to its parameters."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from heplimits.arrays import Floats, as_floats
from heplimits.errors import InputError, check_choice
from heplimits.models.parameters import Constraints, Parameters
from heplimits.models.peak import shapes
from heplimits.models.peak.catalogue import Component, Variable


class Settings(NamedTuple):
    """What the user said, by parameter name."""

    initial: Mapping[str, float] | None
    fixed: Mapping[str, float] | None
    bounds: Mapping[str, tuple[float | None, float | None]] | None
    constraints: Mapping[str, tuple[float, float]] | None


class Resolved(NamedTuple):
    """The same as arrays."""

    parameters: Parameters
    constraints: Constraints
    auxiliary: Floats
    hints: Floats


def resolve(
    components: Sequence[Component], settings: Settings, events: float, *, signed: bool
) -> Resolved:
    """Apply ``settings``. Yields that they leave open share out the number of ``events``.

    If the data are ``signed``, a background's yield has no bound by default.
    """
    variables = [
        item._replace(bounds=item.domain) if signed and index == 0 else item
        for component in components
        for index, item in enumerate(component.variables)
    ]
    places = _places(variables)
    measured = _numbers(settings.constraints, "constraints", places, (2,))
    for index, (_, sigma) in measured.items():
        if sigma < 0:
            raise InputError(f"constraints[{variables[index].name!r}]: the sigma is negative")
    held = {index: value for index, (value, sigma) in measured.items() if sigma == 0}
    held |= _numbers(settings.fixed, "fixed", places, ())
    measured = {index: pair for index, pair in measured.items() if index not in held}
    given = {index: value for index, (value, _) in measured.items()}
    given |= _numbers(settings.initial, "initial", places, ()) | held

    lower, upper = _bounds(variables, settings.bounds, places)
    hints, is_fixed = np.full(len(variables), np.nan), np.zeros(len(variables), dtype=bool)
    hints[list(given)], is_fixed[list(held)] = list(given.values()), True
    for index, value in given.items():
        if index not in held and not lower[index] <= value <= upper[index]:
            raise InputError(
                f"{variables[index].name!r} is set to {value:g}, outside its bounds "
                f"[{lower[index]:g}, {upper[index]:g}]; widen them with bounds="
            )
    rough = np.array(_rough_values(components, events)).clip(lower, upper)
    initial = np.where(np.isnan(hints), rough, hints)
    parameters = Parameters(
        groups=places, initial=initial, lower=lower, upper=upper, fixed=is_fixed
    )
    check_domains(variables, parameters)
    centres, widths = np.array(list(measured.values())).reshape(-1, 2).T
    constraints = Constraints(
        parameter=np.array(list(measured), dtype=np.intp),
        is_poisson=np.zeros(len(measured), dtype=bool),
        width=widths,
    )
    return Resolved(parameters, constraints, centres, hints)


def check_domains(variables: Sequence[Variable], parameters: Parameters) -> None:
    """Refuse values or bounds at which a shape is not defined."""
    lower, upper = parameters.bounds
    columns = variables, parameters.initial.tolist(), lower.tolist(), upper.tolist()
    for (name, _, _, (least, most)), value, low, high in zip(*columns, strict=True):
        if math.isnan(value):
            raise InputError(f"{name!r} has no default in its function; give it with initial=")
        if low < least or high > most:
            allowed = "above 0" if 0 < least < 1e-100 else f"from {least:g} to {most:g}"
            found = f"is {value:g}" if low == high else f"has the bounds [{low:g}, {high:g}]"
            raise InputError(f"{name!r} {found}, but its shape is only defined {allowed}")


def _places(variables: Sequence[Variable]) -> dict[str, int]:
    places = {item.name: index for index, item in enumerate(variables)}
    if len(places) < len(variables):
        [(name, _)] = Counter(item.name for item in variables).most_common(1)
        raise InputError(f"two shapes have a parameter {name!r}; rename the function's argument")
    return places


def _items(option: Any, what: str, places: Mapping[str, int]) -> list[tuple[str, Any]]:
    if option is None:
        return []
    if not isinstance(option, Mapping):
        raise InputError(f"{what} must be a dict by parameter name, not {option!r:.60}")
    for name in option:
        check_choice("parameter", name, places)
    return list(option.items())


def _numbers(
    option: Any, what: str, places: Mapping[str, int], shape: tuple[int, ...]
) -> dict[int, Any]:
    found = {}
    for name, item in _items(option, what, places):
        numbers = as_floats(item, f"{what}[{name!r}]")
        if numbers.shape != shape:
            wanted = "a pair (measured value, sigma)" if shape else "one number"
            raise InputError(f"{what}[{name!r}]: expected {wanted}, found {item!r:.60}")
        found[places[name]] = numbers.tolist()
    return found


def _bounds(variables: Sequence[Variable], bounds: Any, places: Mapping[str, int]) -> Floats:
    """Two rows. An end that is None, or 0 where a width must be above 0, stays as it was."""
    ends = np.array([item.bounds for item in variables])
    for name, pair in _items(bounds, "bounds", places):
        index = places[name]
        try:
            low, high = pair
            if low is not None and not low == 0 < variables[index].domain[0]:
                ends[index, 0] = low
            if high is not None:
                ends[index, 1] = high
        except (TypeError, ValueError):
            raise InputError(f"bounds[{name!r}]: expected (lower, upper), not {pair!r}") from None
        if not ends[index, 0] < ends[index, 1]:
            low, high = ends[index]
            raise InputError(f"the bounds of {name!r} must increase, but are {low:g} and {high:g}")
    return np.ascontiguousarray(ends.T)


def _rough_values(components: Sequence[Component], events: float) -> list[float]:
    values: list[float] = []
    backgrounds = len({item.name for item in components if not item.is_signal})
    for component in components:
        share = 1 / backgrounds if not component.is_signal else 0.1 if backgrounds else 1.0
        has_area = component.code != shapes.LEGENDRE or component.constants[shapes.VARIANT] == 0
        values += [share * events * has_area, *(item.initial for item in component.variables[1:])]
    return values
