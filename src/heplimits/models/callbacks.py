"""Likelihoods whose yields come from an ordinary Python function."""

from collections.abc import Callable
from functools import partial

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.fitting.callback import CallbackEngine
from heplimits.fitting.likelihood import Likelihood
from heplimits.fitting.structure import GAUSSIAN, Structure
from heplimits.models.parameters import Parameters

Yields = Callable[[Floats], Floats]
"""From a vector of parameter values to the yield of every bin."""

_MOST_DECADES = 40


def callback_likelihood(
    structure: Structure, yields: Yields, parameters: Parameters, scales: Floats
) -> Likelihood:
    """The likelihood of ``yields``, differentiated numerically. See `natural_scales`."""
    engine = partial(
        CallbackEngine,
        yields=yields,
        lower=parameters.lower,
        upper=parameters.upper,
        typical=scales,
    )
    return Likelihood(structure, engine)


def natural_scales(structure: Structure, yields: Yields, parameters: Parameters) -> Floats:
    """For each parameter, roughly the step from its start that the data would just notice.

    Differences and searches take their steps in these units, so that the user's do not matter.
    """
    centre = yields(parameters.initial)
    precision = structure.weight / np.where(structure.term == GAUSSIAN, 1, np.maximum(centre, 1))

    def is_noticed(index: int, step: float) -> bool:
        moved = parameters.initial.copy()
        moved[index] += step
        try:
            with np.errstate(all="ignore"):
                return not precision @ (yields(moved) - centre) ** 2 < 1
        except InputError:  # The function is not defined that far out.
            return True

    above, below = parameters.upper - parameters.initial, parameters.initial - parameters.lower
    rooms = np.where(above >= below, above, -below)
    scales = np.array(
        [
            _noticed_step(partial(is_noticed, index), abs(start) or 1.0, room)
            for index, (start, room) in enumerate(zip(parameters.initial, rooms, strict=True))
        ]
    )
    constrained = structure.precision > 0
    scales[constrained] = np.minimum(scales[constrained], structure.precision[constrained] ** -0.5)
    return scales


def _noticed_step(is_noticed: Callable[[float], bool], guess: float, room: float) -> float:
    """The size at which ``is_noticed`` changes, within a decade. ``room`` has the step's sign."""
    sign, first = np.sign(room), min(guess, abs(room))
    step, shrinking = first, is_noticed(np.sign(room) * first)
    for _ in range(_MOST_DECADES):
        step = step / 10 if shrinking else step * 10
        if step > abs(room):
            return step / 10
        if is_noticed(sign * step) != shrinking:
            return step if shrinking else step / 10
    return first
