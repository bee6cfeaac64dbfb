"""The shapes by name: their parameters, with default values and bounds that suit the fit range."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from heplimits.errors import InputError, check_choice
from heplimits.histograms.reading import read_histogram
from heplimits.models.peak import shapes
from heplimits.models.peak.custom import CustomShape, Function, Template

_STEEPEST = 300.0
"""No background falls by more than e to this power over the range."""
_TINY = 1e-300


class Axis(NamedTuple):
    """What sets the scale of the parameters."""

    low: float
    high: float
    narrowest: float
    """The width below which the data can tell no peak from a spike."""

    @property
    def length(self) -> float:
        return self.high - self.low


class Variable(NamedTuple):
    """A parameter, with its defaults."""

    name: str
    initial: float = 0.0
    bounds: tuple[float, float] = (-math.inf, math.inf)
    domain: tuple[float, float] = (-math.inf, math.inf)
    """Where the shape is defined at all. Users' bounds and values must stay in it."""


@dataclass(frozen=True)
class Component:
    """An amplitude, the first of ``variables``, times a shape that has the others."""

    code: int
    variables: tuple[Variable, ...]
    constants: Mapping[int, float] = field(default_factory=dict)
    """Slots of the shape's array."""
    custom: CustomShape | None = None
    name: str = ""
    """The signal or background that it is part of."""

    @property
    def is_signal(self) -> bool:
        return self.name.startswith("signal")

    @property
    def is_peak(self) -> bool:
        return shapes.is_peak(self.code)


_YIELD = Variable("yield")
_BACKGROUND_YIELD = Variable("background_yield", bounds=(0.0, math.inf))


def _peak(code: int, axis: Axis, *others: Variable, width: str = "sigma") -> Component:
    mean = Variable("mean", axis.low + axis.length / 2, (axis.low, axis.high))
    size = Variable(width, axis.length / 20, (axis.narrowest, axis.length), (_TINY, math.inf))
    return Component(code, (_YIELD, mean, size, *others))


def _tail(suffix: str = "") -> tuple[Variable, Variable]:
    alpha = Variable(f"alpha{suffix}", 1.5, (0.1, 6.0), (1e-3, math.inf))
    return alpha, Variable(f"n{suffix}", 4.0, (1.01, 100.0), (1.0001, 1e6))


def _crystal_ball(direction: float, axis: Axis) -> Component:
    no_second_tail = {shapes.HIGH_TAIL: math.inf, shapes.HIGH_TAIL + 1: 2.0}
    constants = {shapes.VARIANT: direction, **no_second_tail}
    return replace(_peak(shapes.CRYSTAL_BALL, axis, *_tail()), constants=constants)


def _double_gaussian(axis: Axis) -> Component:
    ratio = Variable("sigma_ratio", 2.5, (1.0, 20.0), (1e-3, math.inf))
    fraction = Variable("fraction", 0.7, (0.0, 1.0), (0.0, 1.0))
    return _peak(shapes.DOUBLE_GAUSSIAN, axis, ratio, fraction)


def _voigt(axis: Axis) -> Component:
    gamma = Variable("gamma", axis.length / 20, (0.0, axis.length), (0.0, math.inf))
    return _peak(shapes.VOIGT, axis, gamma)


SIGNALS: dict[str, Callable[[Axis], Component]] = {
    "gaussian": partial(_peak, shapes.GAUSSIAN),
    "double-gaussian": _double_gaussian,
    "crystal-ball": partial(_crystal_ball, 1.0),
    "crystal-ball-high": partial(_crystal_ball, -1.0),
    "double-crystal-ball": lambda axis: _peak(
        shapes.CRYSTAL_BALL, axis, *_tail("_low"), *_tail("_high")
    ),
    "breit-wigner": partial(_peak, shapes.BREIT_WIGNER, width="gamma"),
    "voigt": _voigt,
}


def _legendre(amplitude: Variable, order: int, factor: float) -> Component:
    return Component(shapes.LEGENDRE, (amplitude,), {shapes.VARIANT: order, shapes.NORM: factor})


def _polynomial(axis: Axis, degree: int) -> list[Component]:
    amplitudes = [_BACKGROUND_YIELD, *(Variable(f"c{order + 1}") for order in range(degree))]
    return [_legendre(item, order, 1 / axis.length) for order, item in enumerate(amplitudes)]


def _linear(axis: Axis, _: int) -> list[Component]:
    return [*_polynomial(axis, 0), _legendre(Variable("slope"), 1, axis.length / 2)]


def _rate(name: str, length: float) -> Variable:
    """The rate of an exponential that is to neither overflow nor vanish over ``length``."""
    steepest = _STEEPEST / length
    return Variable(name, 0.0, (-steepest, steepest), (-2 * steepest, 2 * steepest))


def _exponential(axis: Axis, _: int) -> list[Component]:
    return [Component(shapes.EXPONENTIAL, (_BACKGROUND_YIELD, _rate("slope", axis.length)))]


def _power_law(axis: Axis, _: int) -> list[Component]:
    if axis.low <= 0:
        raise InputError(f"a power law needs a range above 0, but it starts at {axis.low:g}")
    index = _rate("index", math.log(axis.high / axis.low))
    return [Component(shapes.POWER_LAW, (_BACKGROUND_YIELD, index))]


def _argus(axis: Axis, _: int) -> list[Component]:
    if axis.low < 0:
        raise InputError(f"the ARGUS shape needs a range from 0 up, but it starts at {axis.low:g}")
    lowest = axis.low + 1e-3 * axis.length
    endpoint = Variable(
        "endpoint", axis.high, (lowest, axis.high + axis.length), (lowest, math.inf)
    )
    curvature = _rate("curvature", 1 - (axis.low / (axis.high + axis.length)) ** 2)
    return [Component(shapes.ARGUS, (_BACKGROUND_YIELD, endpoint, curvature))]


BACKGROUNDS: dict[str, Callable[[Axis, int], list[Component]]] = {
    "constant": lambda axis, _: _polynomial(axis, 0),
    "linear": _linear,
    "polynomial": _polynomial,
    "exponential": _exponential,
    "power-law": _power_law,
    "argus": _argus,
}


def components(role: str, number: int, choice: Any, axis: Axis, degree: int) -> list[Component]:
    """What ``choice`` stands for, as the signal or the background with this ``number``."""
    if isinstance(choice, str) and not _is_path(choice):
        choice = choice.lower().replace("_", "-").replace(" ", "-")
        check_choice(f"{role} shape", choice, SIGNALS if role == "signal" else BACKGROUNDS)
        found = [SIGNALS[choice](axis)] if role == "signal" else BACKGROUNDS[choice](axis, degree)
    else:
        found = [_custom(_YIELD if role == "signal" else _BACKGROUND_YIELD, choice, axis)]
    suffix = f"_{number}" if number > 1 else ""
    return [
        Component(item.code, _renamed(item, suffix), item.constants, item.custom, role + suffix)
        for item in found
    ]


def _is_path(choice: str) -> bool:
    return "." in choice or os.sep in choice


def _renamed(component: Component, suffix: str) -> tuple[Variable, ...]:
    if not suffix:
        return component.variables
    return tuple(item._replace(name=item.name + suffix) for item in component.variables)


def _custom(amplitude: Variable, choice: Any, axis: Axis) -> Component:
    if not callable(choice):
        template = Template(read_histogram(choice, role="shape"), axis.low, axis.high)
        return Component(shapes.TABULATED, (amplitude,), custom=template)
    function = Function(choice, axis.low, axis.high)
    variables = (Variable(name, default) for name, default in function.defaults.items())
    return Component(shapes.TABULATED, (amplitude, *variables), custom=function)
