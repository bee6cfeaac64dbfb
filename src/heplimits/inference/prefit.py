"""What the auxiliary measurements alone say of each parameter."""

from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.models.base import Model


class Prefit(NamedTuple):
    """One element to a parameter."""

    values: Floats
    """The measured value, or the initial one if there is no constraint."""
    errors: Floats
    """The width of the constraint; 0 for a parameter that has none, or is fixed."""


def prefit(model: Model) -> Prefit:
    """A Gaussian constraint gives ``a +- sigma``; a Poisson one, ``a / tau +- 1 / sqrt(tau)``."""
    parameters, constraints = model.parameters, model.constraints
    values, errors = parameters.initial.copy(), np.zeros(len(parameters))
    auxiliary = model.data[len(model.data) - len(constraints) :]
    tau = np.where(constraints.is_poisson, constraints.width, 1.0)
    values[constraints.parameter] = auxiliary / tau
    errors[constraints.parameter] = np.where(constraints.is_poisson, tau**-0.5, constraints.width)
    return Prefit(values, np.where(parameters.fixed, 0.0, errors))
