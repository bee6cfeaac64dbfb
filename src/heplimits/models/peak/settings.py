"""From a spectrum's defaults and the user's settings to its parameters."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.models import options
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
    held, measured = options.held_and_measured(settings.fixed, settings.constraints, places)
    measured = {name: pair for name, pair in measured.items() if name not in held}
    given = {name: value for name, (value, _) in measured.items()}
    given |= options.named_values(settings.initial, "initial", places) | held

    lower, upper = _bounds(variables, settings.bounds, places)
    hints, is_fixed = np.full(len(variables), np.nan), np.zeros(len(variables), dtype=bool)
    for name, value in given.items():
        index = places[name]
        hints[index], is_fixed[index] = value, name in held
        if name not in held and not lower[index] <= value <= upper[index]:
            raise InputError(
                f"{name!r} is set to {value:g}, outside its bounds "
                f"[{lower[index]:g}, {upper[index]:g}]; widen them with bounds="
            )
    rough = np.array(_rough_values(components, events)).clip(lower, upper)
    initial = np.where(np.isnan(hints), rough, hints)
    parameters = Parameters(
        groups=places, initial=initial, lower=lower, upper=upper, fixed=is_fixed
    )
    check_domains(variables, parameters)
    return Resolved(parameters, *options.gaussian_constraints(measured, places), hints)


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


def _bounds(variables: Sequence[Variable], bounds: Any, places: Mapping[str, int]) -> Floats:
    """Two rows. An end that is None, or 0 where a width must be above 0, stays as it was."""
    defaults = np.array([item.bounds for item in variables]).T.copy()
    ends = options.named_bounds(bounds, places, defaults)
    for index, item in enumerate(variables):
        if ends[0, index] == 0 < item.domain[0]:
            ends[0, index] = min(defaults[0, index], ends[1, index] / 2)
    return ends


def _rough_values(components: Sequence[Component], events: float) -> list[float]:
    values: list[float] = []
    backgrounds = len({item.name for item in components if not item.is_signal})
    for component in components:
        share = 1 / backgrounds if not component.is_signal else 0.1 if backgrounds else 1.0
        has_area = component.code != shapes.LEGENDRE or component.constants[shapes.VARIANT] == 0
        values += [share * events * has_area, *(item.initial for item in component.variables[1:])]
    return values
