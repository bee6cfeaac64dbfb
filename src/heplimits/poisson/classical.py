"""Ends for the total mean that follow from Poisson tails, or from the likelihood alone."""

import numpy as np

from heplimits.arrays import Floats
from heplimits.onedim.search import find_root
from heplimits.poisson.tails import at_least, at_most, gamma_above, gamma_below, log_ratio


def tail_ends(count: Floats, below: float, above: float) -> tuple[Floats, Floats]:
    """Solve P(N >= count | lower) = ``below`` and P(N <= count | upper) = ``above``.

    A tail of zero leaves its end open. Garwood, Biometrika 28 (1936) 437.
    """
    return gamma_below(count, below), gamma_above(count + 1, above)


def randomized_ends(
    count: Floats, uniform: Floats, below: float, above: float
) -> tuple[Floats, Floats]:
    """As :func:`tail_ends`, for the continuous variable ``count + uniform``.

    Each end lies between those of two neighbouring counts. An upper end of minus infinity says
    that even a mean of zero is rejected. Stevens, Biometrika 37 (1950) 117.
    """

    def higher(mean: Floats) -> Floats:
        return uniform * at_least(count + 1, mean) + (1 - uniform) * at_least(count, mean)

    def lower(mean: Floats) -> Floats:
        return uniform * at_most(count, mean) + (1 - uniform) * at_most(count - 1, mean)

    shapes = count, count + 1
    low, high = np.zeros_like(count), np.full_like(count, np.inf)
    if below:
        low = find_root(lambda m: higher(m) - below, *(gamma_below(a, below) for a in shapes))
    if above:
        high = find_root(lambda m: lower(m) - above, *(gamma_above(a, above) for a in shapes))
    return low, np.where((count == 0) & (uniform < above), -np.inf, high)


def likelihood_ends(count: Floats, floor: Floats, delta: float) -> tuple[Floats, Floats]:
    """Where ln L is ``delta`` below its maximum over the means from ``floor`` up."""
    best = np.maximum(count, floor)
    reach = np.sqrt(2 * delta * best) + 2 * delta

    def margin(mean: Floats) -> Floats:
        return log_ratio(count, mean, best) + delta

    # The lower end is sought in the logarithm of the mean, as it can be very close to zero.
    depth = reach / np.maximum(best, 1.0) + 1
    lower = best * np.exp(find_root(lambda log: margin(best * np.exp(log)), -depth, 0.0))
    return np.where(count > floor, lower, floor), find_root(margin, best, best + reach + 1)
