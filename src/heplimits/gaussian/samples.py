"""Intervals from a sample of independent Gaussian values, which lie along the last axis."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.levels import ONE_SIGMA
from heplimits.onedim import inputs
from heplimits.onedim.levels import sigmas, usable_level
from heplimits.onedim.results import Interval, interval_of


def mean_interval(
    sample: ArrayLike, *, sigma: ArrayLike | None = None, cl: float = ONE_SIGMA
) -> Interval:
    """The central interval for the mean, from a pivot.

    If the ``sigma`` of each value is known, it is m +- z sigma / sqrt(n). If not, it is
    m +- t s / sqrt(n), where s^2 = sum((x - m)^2) / (n - 1) and t is Student's with n - 1 degrees
    of freedom: Biometrika 6 (1908) 1.
    """
    cl = usable_level(cl)
    size, mean, scatter = _summarised(sample, spread_needed=sigma is None)
    if sigma is None:
        half = -special.stdtrit(size - 1, (1 - cl) / 2) * np.sqrt(scatter / (size - 1) / size)
        return interval_of(mean - half, mean + half, cl=cl, method="student-t")
    half = sigmas(cl) * _known_sigma(sigma, mean) / np.sqrt(size)
    return interval_of(mean - half, mean + half, cl=cl, method="known-sigma")


def sigma_interval(sample: ArrayLike, *, cl: float = ONE_SIGMA) -> Interval:
    """The central interval for sigma, from a pivot.

    The pivot sum((x - m)^2) / sigma^2 is chi-square with n - 1 degrees of freedom.
    """
    cl = usable_level(cl)
    size, _, scatter = _summarised(sample, spread_needed=True)
    shape, tail = (size - 1) / 2, (1 - cl) / 2
    highest, lowest = 2 * special.gammainccinv(shape, tail), 2 * special.gammaincinv(shape, tail)
    return interval_of(
        np.sqrt(scatter / highest), np.sqrt(scatter / lowest), cl=cl, method="chi-square"
    )


def goodness_of_fit_interval(
    sample: ArrayLike, *, sigma: ArrayLike, cl: float = ONE_SIGMA
) -> Interval:
    """The means that a chi-square test of the whole sample, with n degrees of freedom, accepts.

    It is m +- sigma sqrt((critical chi2 - lowest chi2) / n), and empty if even the best mean fails
    the test. It covers exactly, but its width shows the quality of the fit, not the precision:
    prefer :func:`mean_interval`.
    """
    cl = usable_level(cl)
    size, mean, scatter = _summarised(sample, spread_needed=False)
    room = special.chdtri(size, 1 - cl) * _known_sigma(sigma, mean) ** 2 - scatter
    half = np.sqrt(np.maximum(room, 0.0) / size)
    return interval_of(mean - half, mean + half, empty=room < 0, cl=cl, method="goodness-of-fit")


def _summarised(sample: ArrayLike, *, spread_needed: bool) -> tuple[int, Floats, Floats]:
    """The size, the mean, and the sum of squares about the mean."""
    values = np.atleast_1d(inputs.finite("sample", sample))
    size = values.shape[-1]
    if size == 0:
        raise InputError("the sample is empty")
    if spread_needed and (np.ptp(values, axis=-1) == 0).any():
        raise InputError("sigma cannot be estimated from a sample without two different values")
    return size, values.mean(axis=-1), size * values.var(axis=-1)


def _known_sigma(sigma: ArrayLike, mean: Floats) -> Floats:
    """One sigma for all samples, or one for each; never one for each value."""
    widths = inputs.positive("sigma", sigma)
    if widths.shape not in ((), mean.shape):
        raise InputError(
            f"sigma must be one number, or one for each sample, but has shape {widths.shape}"
        )
    return widths
