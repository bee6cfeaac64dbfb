"""Intervals for the parameter of any family, and their coverage."""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Floats
from heplimits.distribution import neyman
from heplimits.distribution.family import Family
from heplimits.distribution.likelihood import Likelihood, log_ratio
from heplimits.distribution.outcomes import Outcomes
from heplimits.errors import InputError, check_choice
from heplimits.levels import ONE_SIGMA
from heplimits.onedim import inputs
from heplimits.onedim.credible import CREDIBLE_METHODS
from heplimits.onedim.levels import level_and_delta, usable_level
from heplimits.onedim.results import ConfidenceSet, Coverage, set_of, unwrapped

METHODS = (*neyman.ORDERINGS, "profile", *CREDIBLE_METHODS)
"""The methods of :func:`interval`."""


def interval(
    family: Family,
    x: float,
    *,
    method: str = "feldman-cousins",
    cl: float | None = None,
    delta: float | None = None,
    ratio: float | None = None,
    branch: int | None = None,
) -> ConfidenceSet:
    """The values of theta that go with the observation ``x``.

    - ``"central"``, ``"upper"``, ``"lower"``, ``"smallest"``, ``"feldman-cousins"``: Neyman's
      construction, Phil. Trans. R. Soc. A 236 (1937) 333, with outcomes ranked by x, by their
      density, or by f(x, theta) / max f(x, any theta). These cover.
    - ``"profile"``: where L / max L is at least ``ratio``, or exp(-``delta``). By default that is
      the value which gives ``cl`` for a Gaussian; :func:`calibrated_ratio` finds it for others.
    - ``"bayes"``, ``"bayes-central"``, ``"bayes-upper"``: the shortest, central or lowest interval
      with ``cl`` of the area under the likelihood, as for a flat prior.

    The level is one sigma by default. If the family has several branches, ``branch`` is the index
    of the one observed.
    """
    level, fall = _checked(family, method, cl, delta, ratio)
    likelihood = Likelihood(family, _observation(family, x), _branch(family, branch))
    if method == "profile":
        pieces = likelihood.within(np.array([fall]))[0]
        return set_of(pieces, cl=level, method=method, options={"delta": fall})
    if method in CREDIBLE_METHODS:
        likelihood.peak()  # refuses an impossible observation
        return set_of(np.array([likelihood.integrated(method, level)]), cl=level, method=method)
    return set_of(neyman.accepted_thetas(likelihood, method, level), cl=level, method=method)


def coverage(
    family: Family,
    thetas: ArrayLike,
    *,
    method: str = "feldman-cousins",
    cl: float | None = None,
    delta: float | None = None,
    ratio: float | None = None,
) -> Coverage:
    """The probability, at each of the true ``thetas``, that :func:`interval` contains it.

    It is the integral of the density over those outcomes, with no random numbers.
    """
    level, fall = _checked(family, method, cl, delta, ratio)
    truths = _within_bounds(family, "thetas", thetas)

    def covered(theta: float) -> float:
        if method in neyman.ORDERINGS:
            return neyman.acceptance_probability(family, theta, method, level)
        outcomes = Outcomes(family, theta)
        if method == "profile":
            return outcomes.above(partial(log_ratio, family, theta), -fall - neyman.LOG_TIE)
        return outcomes.probability(partial(_depth_in_interval, family, theta, method, level))

    found = np.reshape([min(covered(theta), 1.0) for theta in truths.flat], truths.shape)
    return Coverage(values=unwrapped(truths), coverage=unwrapped(found), cl=level, method=method)


def calibrated_ratio(family: Family, theta: float, *, cl: float = ONE_SIGMA) -> float:
    """The r for which P(L(theta) / max L >= r) = ``cl`` if ``theta`` is true.

    If theta is a function of a location parameter, r is the same for every theta, and the profile
    interval with this ``ratio`` covers exactly. Feldman-Cousins calibrates it at every theta.
    """
    _check_family(family)
    truth = inputs.single("theta", _within_bounds(family, "theta", theta))
    cutoff = Outcomes(family, truth).cutoff(partial(log_ratio, family, truth), usable_level(cl))
    return math.exp(min(cutoff, 0.0))


def _depth_in_interval(
    family: Family, theta: float, method: str, cl: float, x: Floats, branch: int
) -> Floats:
    """How far inside the integrated-likelihood interval of each x ``theta`` is."""
    ends = [Likelihood(family, one, branch, near=theta).integrated(method, cl) for one in x]
    lower, upper = np.reshape(ends, (-1, 2)).T
    depth = np.minimum(theta - lower, upper - theta)
    return np.asarray(np.where(depth == 0, upper - lower, depth))


def _checked(
    family: Family, method: str, cl: float | None, delta: float | None, ratio: float | None
) -> tuple[float, float]:
    """The level, and the fall in ln L."""
    _check_family(family)
    check_choice("method", method, METHODS)
    if ratio is None:
        return level_and_delta(cl, delta, method=method, default=ONE_SIGMA)
    if method != "profile" or delta is not None:
        raise InputError("ratio applies to the profile method only, and in place of delta")
    given = inputs.positive("ratio", ratio)
    inputs.require("ratio", given, given < 1, "below 1")
    fall = -math.log(inputs.single("ratio", given))
    # A calibrated ratio has the level that it was calibrated for, not that of a Gaussian.
    return math.erf(math.sqrt(fall)) if cl is None else usable_level(cl), fall


def _check_family(family: object) -> None:
    if not isinstance(family, Family):
        raise InputError(
            f"expected a Family, but got a {type(family).__name__}; "
            "wrap a density in Family(...), or a scipy distribution in Family.from_scipy(...)"
        )


def _observation(family: Family, x: float) -> float:
    value = inputs.finite("x", x)
    if family.discrete:
        inputs.require("x", value, value == np.floor(value), "a whole number")
    return inputs.single("x", value)


def _branch(family: Family, branch: int | None) -> int:
    number = len(family.branches)
    if branch is None and number == 1:
        return 0
    if branch is None or branch not in range(number):
        raise InputError(f"branch must say which of 0 to {number - 1} was seen, but is {branch!r}")
    return int(branch)


def _within_bounds(family: Family, name: str, thetas: ArrayLike) -> Floats:
    values, (low, high) = inputs.finite(name, thetas), family.bounds
    inputs.require(name, values, (low <= values) & (values <= high), f"from {low:g} to {high:g}")
    return values
