"""Priors, and credible intervals of a posterior that has no closed form."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Floats
from heplimits.errors import InputError, check_choice
from heplimits.onedim import inputs
from heplimits.onedim.density import Density, LogDensity
from heplimits.onedim.results import Interval, Posterior

Prior = str | float | Callable[[Any], Any]
"""A prior's name, the exponent of a power law, or a density that need not be normalised."""

CREDIBLE_METHODS = ("bayes", "bayes-central", "bayes-upper")

_UNPLOTTED_TAIL = 1e-4
_PLOTTED_POINTS = 501


class Distribution(Protocol):
    """What is needed of a posterior in order to draw it."""

    def pdf(self, values: Floats, /) -> Floats: ...
    def cdf(self, values: Floats, /) -> Floats: ...
    def quantile(self, probabilities: Floats, /) -> Floats: ...
    def mode(self) -> float: ...


def check_prior(prior: Prior | None, method: str, names: Mapping[str, object]) -> Prior:
    """``prior``, flat if none is given. It is refused where it would have no effect."""
    if prior is None:
        return "flat"
    if method not in CREDIBLE_METHODS:
        raise InputError(f"a prior applies to the Bayesian methods only, not to {method!r}")
    if isinstance(prior, str):
        check_choice("prior", prior, names)
    elif not callable(prior):
        return inputs.single("prior", inputs.finite("prior", prior))
    return prior


def prior_options(prior: Prior, method: str) -> dict[str, Any]:
    """What an interval records of its prior."""
    if method not in CREDIBLE_METHODS:
        return {}
    if isinstance(prior, str):
        return {"prior": prior}
    return {"prior": "user-defined" if callable(prior) else f"power {prior:g}"}


def log_prior(prior: float | Callable[[Any], Any], values: Floats) -> Floats:
    """The logarithm of a power law or of a user's density."""
    if not callable(prior):
        return prior * np.log(values)
    density = inputs.call_on_arrays(prior, values)
    if not (density >= 0).all():
        at = np.argmin(density >= 0)
        raise InputError(
            f"a prior must be zero or more, but is {density.flat[at]:g} at {values.flat[at]:g}"
        )
    with np.errstate(divide="ignore"):
        return np.log(density)


def half_line_posterior(
    log_posterior: LogDensity, peak: float, width: float, prior: Prior
) -> Density:
    """The posterior on (0, infinity) for a likelihood of the given ``peak`` and ``width``."""
    bulk = peak + width * np.linspace(-12, 12, 241)
    wings = width * np.concatenate([np.logspace(-200, -7, 194), np.logspace(-6, 13, 153)])
    edges = np.unique(np.concatenate([bulk[bulk > 0], wings]))
    # A steep pole holds much of the probability closer to zero than any panel can reach.
    pole = prior if isinstance(prior, float) and -1 < prior < 0 else None
    return Density(log_posterior, edges, name="the posterior", pole=pole)


def credible_ends(
    posterior: Density, method: str, cl: float, bounds: tuple[float, float] = (0.0, np.inf)
) -> tuple[float, float]:
    """The interval that one of ``CREDIBLE_METHODS`` cuts from a posterior within ``bounds``."""
    if method == "bayes-upper":
        return bounds[0], float(posterior.quantile(cl))
    if method == "bayes-central":
        lower, upper = posterior.quantile([(1 - cl) / 2, (1 + cl) / 2])
        return float(lower), float(upper)
    lower, upper = posterior.shortest(cl)
    return _snapped(lower, bounds[0], upper - lower), _snapped(upper, bounds[1], upper - lower)


def drawn(
    posterior: Distribution, interval: Interval, values: ArrayLike | None, *, floor: float = 0.0
) -> Posterior:
    """The posterior at ``values``, by default wherever it can be seen.

    ``posterior`` is that of the distance above ``floor``.
    """
    first, median, last = posterior.quantile(np.array([_UNPLOTTED_TAIL, 0.5, 1 - _UNPLOTTED_TAIL]))
    if values is None:
        start, stop = min(first, interval.lower - floor), max(last, interval.upper - floor)
        distances = np.linspace(0.0 if start < stop / 4 else start, stop, _PLOTTED_POINTS)
        if posterior.pdf(distances[:1]) > 1e6 * posterior.pdf(distances[1:2]):
            distances[0] = distances[1] / 2  # step off a pole, which no plot could hold
        points = floor + distances
    else:
        points = inputs.finite("values", values)
        distances = np.maximum(points - floor, 0.0)
    return Posterior(
        values=points,
        density=np.where(points < floor, 0.0, posterior.pdf(distances)),
        cumulative=posterior.cdf(distances),
        mode=floor + _snapped(posterior.mode(), 0.0, last - first),
        median=floor + float(median),
        interval=interval,
    )


def _snapped(value: float, bound: float, scale: float) -> float:
    """Quadrature stays just off a bound. A result that close to it is the bound."""
    return bound if abs(value - bound) < 1e-12 * scale else value
