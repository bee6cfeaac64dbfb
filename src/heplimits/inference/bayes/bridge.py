"""The ratio of the integrals at neighbouring nodes, from the chains at both.

This is Bennett's acceptance ratio (J. Comput. Phys. 22 (1976) 245). Each position is carried
to the neighbouring nodes by a *shear*, which follows the drift of the nuisance parameters. The
ratios give the whole curve, tails included, far more precisely than a histogram of draws would.
"""

import math
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.inference.bayes.coordinates import logistic
from heplimits.inference.bayes.hamiltonian import Target
from heplimits.onedim.search import find_root

LOWER, UPPER = slice(None, -1), slice(1, None)
"""The two nodes of each pair."""

_LARGEST_GAIN = 1e6


class Bridge(NamedTuple):
    """What the chains say about the marginal likelihood."""

    logs: Floats
    """At each node, relative to the first."""
    overlaps: Floats
    """For each pair, from 0 to 1. Where it is small, the ratio and its error are unreliable."""
    pushes: Floats
    """What each draw adds to the ratio of its pair, as draws x (lower, upper) x pairs x chains."""

    def deviations(self) -> Floats:
        """One row for each chain. They are independent, so autocorrelation is accounted for."""
        means = self.pushes.mean(axis=0)
        _, pairs, chains = means.shape
        steps = np.zeros((pairs + 1, chains, pairs + 1))
        pair = np.arange(pairs)
        steps[pair, :, pair + 1], steps[pair + 1, :, pair + 1] = means
        rows = steps.cumsum(axis=2).reshape(-1, pairs + 1) / math.sqrt(chains * (chains - 1))
        return np.asarray(np.linalg.qr(rows, mode="r"))  # The same covariance in fewer rows.


def gains(target: Target, positions: Floats, logs: Floats, shears: Floats) -> Floats:
    """The change in ln density on crossing each pair, as (upwards, downwards) x pairs x chains."""
    up = target.log_density(positions[LOWER] + shears[:, None], UPPER) - logs[LOWER]
    down = target.log_density(positions[UPPER] - shears[:, None], LOWER) - logs[UPPER]
    return np.maximum(np.stack([up, down]), -_LARGEST_GAIN)


def solve(drawn_gains: Floats) -> Bridge:
    """Find each ``r`` with ``<logistic(up - r)> = <logistic(down + r)>``, from rows of `gains`."""
    signs = np.array([1.0, -1.0])[:, None, None]

    def crossing(ratios: Floats) -> Floats:
        return logistic(drawn_gains - signs * ratios[:, None])

    def imbalance(ratios: Floats) -> Floats:
        up, down = crossing(ratios).mean(axis=(0, 3))
        return np.asarray(up - down)

    guess = (drawn_gains.max(axis=(0, 3)) * signs[..., 0]).T
    ratios = find_root(imbalance, guess.min(axis=1) - 20, guess.max(axis=1) + 20, tolerance=1e-10)
    chances = crossing(ratios)
    means = chances.mean(axis=(0, 3), keepdims=True)
    slopes = (chances * (1 - chances)).mean(axis=(0, 3)).sum(axis=0) + 1e-12
    pushes = signs * (chances - means) / slopes[:, None]
    return Bridge(np.append(0.0, ratios.cumsum()), means.sum(axis=1).ravel(), pushes)
