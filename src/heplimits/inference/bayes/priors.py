"""The prior on the parameter that a result is about."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any, Protocol, runtime_checkable

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import InputError, check_choice
from heplimits.models.base import Model
from heplimits.onedim import credible

POWERS = {"flat": 0.0, "1/sqrt": -0.5, "sqrt": 0.5, "log-uniform": -1.0}
"""Each named prior is this power of the parameter."""

Range = tuple[float, float]

_LANDMARK_PROBABILITIES = np.array([1e-6, 1e-3, 0.02, 0.16, 0.5, 0.84, 0.98, 1 - 1e-3, 1 - 1e-6])


@runtime_checkable
class ScipyDistribution(Protocol):
    """A continuous distribution of scipy.stats, frozen or of the newer kind."""

    def logpdf(self, values: Any, /) -> Any: ...
    def support(self) -> Any: ...


PriorChoice = credible.Prior | ScipyDistribution
"""A prior's name, a power, a density that need not be normalised, or a scipy distribution."""


@dataclass(frozen=True, eq=False)
class Prior:
    """A density between ``low`` and ``high``, up to a constant factor."""

    name: str
    shape: float | Callable[[Any], Any] | ScipyDistribution
    low: float
    high: float
    stated: Range | None = None
    """The range that the user gave, if any."""

    def __str__(self) -> str:
        left = "(-inf" if self.low == -math.inf else f"[{self.low:g}"
        right = "inf)" if self.high == math.inf else f"{self.high:g}]"
        return f"{self.name} on {left}, {right}"

    @property
    def is_flat(self) -> bool:
        return isinstance(self.shape, float) and self.shape == 0

    def log_density(self, values: Floats) -> Floats:
        """The logarithm of the density, at ``values`` within the range."""
        if self.is_flat:
            return np.zeros(values.shape)
        with np.errstate(all="ignore"):
            if isinstance(self.shape, ScipyDistribution):
                return np.asarray(self.shape.logpdf(values), float)
            return credible.log_prior(self.shape, values)

    def landmarks(self) -> Floats:
        """Where the prior is known to have its weight, which the likelihood may not suggest."""
        quantile = getattr(self.shape, "ppf", None) or getattr(self.shape, "icdf", None)
        if quantile is not None:
            return np.asarray(quantile(_LANDMARK_PROBABILITIES), float)
        if not self.is_flat and 0 < self.low < self.high < math.inf:
            return np.geomspace(self.low, self.high, 9)
        return np.empty(0)


def choose_prior(
    model: Model, index: int, choice: PriorChoice | None, stated: Range | None
) -> Prior:
    """The prior that a user's options describe, for the parameter at ``index``."""
    name, shape = _name_and_shape("flat" if choice is None else choice)
    low, high = _default_range(model, index) if stated is None else _checked(stated)
    if name == "log-uniform" and (stated is None or not (low > 0 and high < math.inf)):
        raise InputError(
            "a log-uniform prior needs a finite range above 0, such as prior_range=(0.01, 100)"
        )
    parameters = model.parameters
    if not _has_soft_bounds(model, index):
        low, high = max(low, parameters.lower.item(index)), min(high, parameters.upper.item(index))
    if isinstance(shape, float):
        if shape != 0 and low < 0:
            raise InputError(f"the prior {name} needs a range from 0 or above, not from {low:g}")
    elif isinstance(shape, ScipyDistribution):
        first, last = map(float, shape.support())
        low, high = max(low, first), min(high, last)
    if not low < high:
        raise InputError(
            f"the prior {name} leaves no values to {parameters.names[index]!r} within its range "
            "and the parameter's bounds; state another with prior_range"
        )
    return Prior(name, shape, low, high, stated)


def is_poi(model: Model, index: int) -> bool:
    """Whether the parameter at ``index`` is the POI, which the model need not have."""
    return model.has_poi and model.parameters.index(str(model.poi)) == index


def _has_soft_bounds(model: Model, index: int) -> bool:
    """The range that a workspace gives its POI is a guess, not part of the prior."""
    return model.declared_poi_upper < math.inf and is_poi(model, index)


def _default_range(model: Model, index: int) -> Range:
    return (0.0 if is_poi(model, index) else -math.inf), math.inf


def _checked(stated: Range) -> Range:
    try:
        low, high = map(float, stated)
    except (TypeError, ValueError):
        low = high = math.nan
    if not low < high or isinstance(stated, str):
        raise InputError(f"prior_range must be a lower and a higher number, not {stated!r}")
    return low, high


def _name_and_shape(
    choice: PriorChoice,
) -> tuple[str, float | Callable[[Any], Any] | ScipyDistribution]:
    if isinstance(choice, str) and choice not in POWERS:
        with suppress(ValueError):  # On the command line a power is text too.
            choice = float(choice)
    if isinstance(choice, str):
        check_choice("prior", choice, POWERS)
        return choice, POWERS[choice]
    if isinstance(choice, Real) and math.isfinite(choice):
        return f"power {float(choice):g}", float(choice)
    if isinstance(choice, ScipyDistribution):
        return _distribution_name(choice), choice
    if callable(choice):
        return "user-defined", choice
    raise InputError(
        f"a prior is one of {', '.join(map(repr, POWERS))}, a finite power, a function or a "
        f"continuous scipy distribution, not {choice!r}"
    )


def _distribution_name(distribution: Any) -> str:
    if hasattr(distribution, "freeze"):
        if distribution.numargs:
            raise InputError(f"the prior {distribution.name} needs values for its shape parameters")
        return str(distribution.name)
    if not hasattr(distribution, "dist"):
        return str(distribution)
    named = (f"{key}={value:g}" for key, value in distribution.kwds.items())
    arguments = ", ".join([*(f"{value:g}" for value in distribution.args), *named])
    return f"{distribution.dist.name}({arguments})"
