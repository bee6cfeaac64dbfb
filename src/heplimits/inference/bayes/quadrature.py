"""Integrating over a few nuisance parameters, by rules of growing size around each mode."""

import math
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.inference.bayes.coordinates import Coordinates
from heplimits.inference.bayes.slices import Slices, log_volumes, square_roots
from heplimits.inference.bayes.walls import clear_of_walls
from heplimits.inference.bayes.wells import Wells

MOST_PARAMETERS = 3
SPREAD_LEVEL = 3
"""The least level for a `Spread`."""

_HERMITE_ORDERS = ((7, 6), (17, 16))
"""The points of consecutive orders interlace, so a wall between them shows in the difference."""
_LATTICES = {
    1: ((256, 1), (2048, 1), (16384, 1)),
    2: ((610, 377), (4181, 2584)),
    3: ((2039, 653), (8191, 2815)),
}
"""Sizes and Korobov multipliers. In two dimensions they are Fibonacci's lattices."""
DEVIATIONS = 4
_MOST_ROWS = 200_000
_WIDEST_SPREAD = 200.0
"""In widths of the narrowest peak."""


class Rule(NamedTuple):
    """Points in standard deviations, and one column of weights for each of several estimates."""

    points: Floats
    weights: Floats
    """The first column gives the integral. The other four give deviations from it."""


class Spread(NamedTuple):
    """Where the several peaks of a single parameter lie. One dense rule can cover them all."""

    centre: float
    radius: float

    @classmethod
    def of(cls, slices: Slices, wells: list[Wells]) -> "Spread | None":
        """None if there are more parameters, or a peak is so narrow that it could be missed."""
        if len(slices.free) > 1 or not wells:
            return None
        peaks = np.concatenate([pair.peaks for pair in wells])
        variances = slices.covariances(np.full(len(peaks), slices.best[slices.index]), peaks)
        radius = float(np.ptp(peaks) / 2 + math.sqrt(np.median(variances)))
        is_coarse = radius < _WIDEST_SPREAD * math.sqrt(variances.min())
        return cls(float(peaks.min() + peaks.max()) / 2, radius) if is_coarse else None


def top_level(dimensions: int) -> int:
    """That of the largest rule. Beyond it, sampling is the cheaper."""
    return len(_HERMITE_ORDERS) + len(_LATTICES.get(dimensions, ())) - 1


def integrate(
    slices: Slices, nodes: Floats, modes: Floats, level: int, spread: Spread | None
) -> tuple[Floats, Floats]:
    """ln of the integral of the likelihood at each node, and rows of its deviations."""
    rule = _rule(len(slices.free), level)
    step = max(_MOST_ROWS // len(rule.points), 1)
    logs, deviations = np.empty(len(nodes)), np.empty((DEVIATIONS, len(nodes)))
    for first in range(0, len(nodes), step):
        part = slice(first, first + step)
        if spread is None:
            heights = _heights(slices, nodes[part], modes[part], level)
        else:
            points = np.tile(spread.centre + spread.radius * rule.points, (len(nodes[part]), 1, 1))
            heights = slices.log_likelihood(nodes[part], points)
        top = heights.max(axis=1, initial=-1e300)
        sums = (np.exp(heights - top[:, None]) @ rule.weights).T
        with np.errstate(divide="ignore", invalid="ignore"):
            logs[part], deviations[:, part] = top + np.log(sums[0]), sums[1:] / sums[0]
    return logs, deviations


def _heights(slices: Slices, nodes: Floats, modes: Floats, level: int) -> Floats:
    """ln of the integrand at a rule's points around each mode, its Jacobian included."""
    offsets = _rule(len(slices.free), level).points
    roots = square_roots(slices.covariances(nodes, modes))
    sigmas = np.sqrt((roots**2).sum(axis=2))
    coordinates = Coordinates(slices.box, modes, sigmas) if level else None
    if coordinates is None or (level < len(_HERMITE_ORDERS) and coordinates.is_plain):
        offsets, log_jacobian = clear_of_walls(slices, nodes, modes, roots, offsets)
        points = modes[:, None] + offsets @ roots.swapaxes(1, 2)
        return slices.log_likelihood(nodes, points) + log_jacobian + log_volumes(roots)[:, None]
    centres, stretch = coordinates.centres(modes, sigmas)
    roots = roots * abs(stretch)[..., None]
    signs = np.sign(stretch)[:, None]
    points, log_jacobian = coordinates.points(
        centres[:, None] + offsets @ roots.swapaxes(1, 2) * signs
    )
    log_scale = log_volumes(roots) + coordinates.log_constant()
    return slices.log_likelihood(nodes, points) + log_jacobian + log_scale[:, None]


@cache
def _rule(dimensions: int, level: int) -> Rule:
    if level < len(_HERMITE_ORDERS):
        (fine, weights), (coarse, rivals) = (
            _hermite(dimensions, order) for order in _HERMITE_ORDERS[level]
        )
        table = np.zeros((len(fine) + len(coarse), 1 + DEVIATIONS))
        table[: len(fine), :2], table[len(fine) :, 1] = weights[:, None], -rivals
        return Rule(np.concatenate([fine, coarse]), table)
    return _lattice(dimensions, *_LATTICES[dimensions][level - len(_HERMITE_ORDERS)])


def _hermite(dimensions: int, order: int) -> tuple[Floats, Floats]:
    """The product of Gauss-Hermite rules, for an integrand that includes the Gaussian."""
    points, weights = np.polynomial.hermite_e.hermegauss(order)
    choices = np.array(list(product(range(order), repeat=dimensions)))
    return points[choices], (weights * np.exp(points**2 / 2))[choices].prod(axis=1)


def _lattice(dimensions: int, size: int, multiplier: int) -> Rule:
    """Shifted copies of a lattice, spread out as Student's t with two degrees of freedom.

    Such wide tails reach all of a skewed integrand, and a lattice copes with a step.
    """
    steps = np.outer(np.arange(size), multiplier ** np.arange(dimensions)) % size / size
    # The same shifts every time: this is a fixed rule, and they only serve to show its error.
    shifts = np.random.default_rng(size).random((DEVIATIONS, 1, dimensions))
    uniform = ((steps + shifts) % 1).reshape(-1, dimensions)
    spread = np.sqrt(2 * uniform * (1 - uniform))
    weights = spread.prod(axis=1) ** -3 / len(uniform)
    copies = np.repeat(np.eye(DEVIATIONS), size, axis=0)
    contrasts = (DEVIATIONS * copies - 1) / math.sqrt(DEVIATIONS * (DEVIATIONS - 1))
    return Rule(
        (2 * uniform - 1) / spread, np.column_stack([weights, weights[:, None] * contrasts])
    )
