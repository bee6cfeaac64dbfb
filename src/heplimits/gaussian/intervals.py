"""Intervals for the mean of one Gaussian measurement, which cannot be below a boundary."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from heplimits.arrays import Floats
from heplimits.errors import check_choice
from heplimits.gaussian import bayes
from heplimits.gaussian.unified import unified_ends
from heplimits.levels import ONE_SIGMA
from heplimits.onedim import inputs
from heplimits.onedim.credible import (
    CREDIBLE_METHODS,
    Prior,
    check_prior,
    credible_ends,
    drawn,
    prior_options,
)
from heplimits.onedim.levels import sigmas, usable_level
from heplimits.onedim.results import Coverage, Interval, Posterior, interval_of, unwrapped
from heplimits.onedim.search import find_root

METHODS = ("central", "feldman-cousins", "cls", *CREDIBLE_METHODS)
"""The methods of :func:`interval`."""

_REACH = 9.0  # in sigmas; a measurement farther than this from the mean never happens
_MOST_PULL = 1e12


def interval(
    value: ArrayLike,
    *,
    sigma: ArrayLike = 1.0,
    method: str = "central",
    cl: float = ONE_SIGMA,
    boundary: ArrayLike = 0.0,
    prior: Prior | None = None,
) -> Interval:
    """The interval for the mean m >= ``boundary``, where ``value`` ~ Normal(m, sigma).

    - ``"central"``: value +- z sigma. It ignores the boundary, and so may be unphysical.
    - ``"feldman-cousins"``: ordered by likelihood ratio, Phys. Rev. D 57 (1998) 3873.
    - ``"cls"``: the upper limit from P(X <= value | m) / P(X <= value | boundary) = 1 - cl.
    - ``"bayes"``, ``"bayes-central"``, ``"bayes-upper"``: the shortest, equal-tailed and upper
      credible interval. ``prior`` is ``"flat"`` (the default), ``"sqrt"`` for the root of
      m - boundary, a number for any other power of it, or a function of m.

    Arrays broadcast. The level is one sigma by default, for every method.
    """
    check_choice("method", method, METHODS)
    cl, prior = usable_level(cl), check_prior(prior, method, bayes.NAMED_PRIORS)
    values, widths, floors = _measurements("value", value, sigma, boundary)
    if method == "central":
        half = sigmas(cl) * widths
        return interval_of(values - half, values + half, cl=cl, method=method)
    lower, upper = (
        floors + distance.reshape(values.shape)
        for distance in _distances(values, widths, floors, method, cl, prior)
    )
    return interval_of(lower, upper, cl=cl, method=method, options=prior_options(prior, method))


def posterior(
    value: float,
    *,
    sigma: float = 1.0,
    prior: Prior = "flat",
    method: str = "bayes",
    cl: float = ONE_SIGMA,
    boundary: float = 0.0,
    values: ArrayLike | None = None,
) -> Posterior:
    """The posterior of the mean at ``values``, by default a range fit for a plot.

    It carries the credible interval of ``method``. The other arguments are as in :func:`interval`.
    """
    check_choice("method", method, CREDIBLE_METHODS)
    credible = interval(value, sigma=sigma, method=method, cl=cl, boundary=boundary, prior=prior)
    inputs.single("each of value, sigma and boundary", np.asarray(credible.lower))
    density = bayes.by_quadrature(float(value), float(sigma), float(boundary), prior)
    return drawn(density, credible, values, floor=float(boundary))


def coverage(
    means: ArrayLike,
    *,
    sigma: ArrayLike = 1.0,
    method: str = "central",
    cl: float = ONE_SIGMA,
    boundary: ArrayLike = 0.0,
    prior: Prior | None = None,
) -> Coverage:
    """The exact coverage of :func:`interval` at each of the true ``means``.

    Both ends rise with the measurement. So a mean is covered from the measurement whose upper end
    reaches it to the one whose lower end leaves it.
    """
    truth, widths, floors = _measurements("means", means, sigma, boundary)
    if method != "central":
        inputs.require("means", truth, truth >= floors, "at the boundary or above")

    def overshoot(pulls: Floats) -> Floats:
        found = interval(
            truth + pulls * widths, sigma=widths, method=method, cl=cl, boundary=floors, prior=prior
        )
        # An end that rests exactly on the truth still covers it.
        high, low = found.upper[0] - truth, found.lower[1] - truth
        return np.stack([np.where(high == 0, widths, high), np.where(low == 0, -widths, low)])

    reach = np.full((2, *truth.shape), _REACH)
    crossings = find_root(overshoot, -reach, reach, tolerance=1e-12)
    passed, unreached = overshoot(-reach) > 0, overshoot(reach) < 0
    first, last = np.select([passed, unreached], [-reach, reach], crossings)
    covered = np.maximum(ndtr(last) - ndtr(first), 0.0)
    return Coverage(
        values=unwrapped(truth), coverage=unwrapped(covered), cl=usable_level(cl), method=method
    )


def _measurements(
    name: str, value: ArrayLike, sigma: ArrayLike, boundary: ArrayLike
) -> tuple[Floats, ...]:
    arrays = {
        name: inputs.finite(name, value),
        "sigma": inputs.positive("sigma", sigma),
        "boundary": inputs.finite("boundary", boundary),
    }
    inputs.common_shape(arrays)
    return np.broadcast_arrays(*arrays.values())


def _distances(
    values: Floats, widths: Floats, floors: Floats, method: str, cl: float, prior: Prior
) -> Floats:
    """Two rows: how far above the boundary the lower and the upper ends are."""
    near = abs(values - floors) / _MOST_PULL <= widths
    inputs.require("value", values, near, f"within {_MOST_PULL:g} sigma of the boundary")
    pulls = np.ravel((values - floors) / widths)
    if method == "feldman-cousins":
        return np.array(unified_ends(pulls, cl)) * widths.ravel()
    if prior == "flat":
        # CLs is also the flat prior's posterior probability above the mean.
        kind = "bayes-upper" if method == "cls" else method
        return np.array(bayes.flat_prior_ends(pulls, kind, cl)) * widths.ravel()
    cases = zip(values.flat, widths.flat, floors.flat, strict=True)
    ends = [credible_ends(bayes.by_quadrature(x, s, b, prior), method, cl) for x, s, b in cases]
    return np.reshape(ends, (-1, 2)).T
