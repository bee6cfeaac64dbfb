"""A posterior on a fine grid, from which intervals are read quickly."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Floats
from heplimits.errors import ComputationError, InputError
from heplimits.inference.bayes.curve import Curve
from heplimits.inference.bayes.priors import Prior
from heplimits.onedim.density import Density
from heplimits.onedim.search import find_root

_TAILS = np.logspace(-10, -3, 15)
_PROBABILITIES = np.concatenate([_TAILS, np.linspace(0, 1, 501)[1:-1], 1 - _TAILS])


class ImproperPosteriorError(ComputationError):
    """The result depends on where the prior is cut off."""


@dataclass(frozen=True, eq=False)
class Table:
    """A normalised density, straight between ascending ``points``, and its integral."""

    points: Floats
    density: Floats
    cumulative: Floats

    def pdf(self, values: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(values, float), self.points, self.density, 0, 0))

    def cdf(self, values: ArrayLike) -> Floats:
        points, at = self.points, np.asarray(values, float)
        cell = np.searchsorted(points[1:-1], at)
        part = np.clip((at - points[cell]) / (points[cell + 1] - points[cell]), 0, 1)
        mass = self.cumulative[cell + 1] - self.cumulative[cell]
        return np.asarray(self.cumulative[cell] + mass * part * (1 - self._skew(cell) * (1 - part)))

    def quantile(self, probabilities: ArrayLike) -> Floats:
        wanted = np.asarray(probabilities, float)
        cell = np.searchsorted(self.cumulative[1:-1], wanted)
        before, skew = self.cumulative[cell], self._skew(cell)
        share = (wanted - before) / (self.cumulative[cell + 1] - before + 1e-300)
        part = 2 * share / (1 - skew + np.sqrt((1 - skew) ** 2 + 4 * skew * share) + 1e-300)
        return np.asarray(self.points[cell] + part * (self.points[cell + 1] - self.points[cell]))

    def mode(self) -> float:
        """Where the density is highest: the top of a parabola, unless that is at an edge."""
        top = int(np.argmax(self.density))
        around = slice(top - 1, top + 2)
        points, heights = self.points[around], self.density[around]
        if not 0 < top < len(self.points) - 1 or heights.min() < 0.9 * heights[1]:
            return float(self.points[top])
        before, after = np.diff(heights) / np.diff(points)
        start, end = (points[1:] + points[:-1]) / 2
        return float(start + (end - start) * before / (before - after))

    def pieces(self, method: str, cl: float) -> Floats:
        """The region of "bayes-central" or of "bayes", as rows (start, end)."""
        if method == "bayes-central":
            return self.quantile(np.array([[(1 - cl) / 2, (1 + cl) / 2]]))
        return self._densest(cl)

    def tilted(self, nodes: Floats, changes: Floats) -> "Table":
        """The posterior if ln L were greater by ``changes`` at the ``nodes``."""
        factors = np.exp(np.interp(self.points, nodes, np.minimum(changes, 50.0)))
        masses = (self.cumulative[1:] - self.cumulative[:-1]) * (factors[1:] + factors[:-1]) / 2
        return _normalised(self.points, self.density * factors, masses)

    def _skew(self, cell: ArrayLike) -> Floats:
        left, right = self.density[:-1][cell], self.density[1:][cell]  # type: ignore[index]
        return np.asarray((right - left) / (right + left + 1e-300))

    def _densest(self, cl: float) -> Floats:
        # A slight slope breaks the ties on a plateau, where no height would give the right content.
        heights = np.log(self.density + 1e-300) - np.linspace(0, 1e-7, len(self.points))

        def above(height: Floats) -> Floats:
            inside = heights > height
            cell = np.flatnonzero(inside[1:] != inside[:-1])
            part = (height - heights[cell]) / (heights[cell + 1] - heights[cell])
            crossings = self.points[cell] + part * (self.points[cell + 1] - self.points[cell])
            ends = [self.points[:1][inside[:1]], crossings, self.points[-1:][inside[-1:]]]
            return np.concatenate(ends).reshape(-1, 2)

        def surplus(height: Floats) -> Floats:
            content: Floats = np.diff(self.cdf(above(height))).sum() - cl
            return content

        # Less than 1 - cl can lie below the first height, and nothing lies above the second.
        lowest = math.log((1 - cl) / (self.points[-1] - self.points[0]))
        return above(find_root(surplus, lowest, heights.max(), tolerance=1e-15))


def tabulate(curve: Curve, prior: Prior) -> Table:
    """The posterior, within as much of the prior's range as the curve covers."""
    low, high = max(prior.low, curve.nodes[0]), min(prior.high, curve.nodes[-1])
    values, logs = curve.grid
    points, logs = np.append(values, curve.nodes[-1]), np.append(logs, curve.logs[-1])
    if points[0] < low or points[-1] > high:
        points = np.unique(np.append(points.clip(low, high), np.linspace(low, high, 201)))
        logs = curve(points)
    if not prior.is_flat:
        return _with_prior(curve, prior, points)
    if logs.max() == -math.inf:
        raise InputError(f"the likelihood is 0 wherever the prior, {prior}, is not")
    density = np.exp(logs - logs.max())
    # Between the trapezoid and the geometric mean: exact to fourth order for an exponential.
    means = (density[1:] + density[:-1] + 4 * np.sqrt(density[1:] * density[:-1])) / 6
    masses = (points[1:] - points[:-1]) * means
    return _normalised(points, density, masses)


def _with_prior(curve: Curve, prior: Prior, points: Floats) -> Table:
    """A prior may have steps and poles, so this takes adaptive quadrature."""
    low, high = points[0], points[-1]
    # The edges stay just off the ends, where a density may be infinite, and close in on them.
    nearing = np.logspace(-200, -16, 93) if low == 0 else np.empty(0)
    nearing = np.append(nearing, np.logspace(-15, 0, 121))
    ends = low + (points[16] - low) * nearing, high - (high - points[-17]) * nearing
    edges = np.unique(np.concatenate([points, *ends, prior.landmarks()]))
    edges = edges[(edges > low) & (edges < high)]
    try:
        exact = Density(lambda values: curve(values) + prior.log_density(values), edges, name="it")
    except ComputationError as error:
        raise ImproperPosteriorError(
            f"the posterior is improper for the prior {prior}, since {error}; keep the prior away "
            "from any pole with prior_range"
        ) from error
    points = np.union1d(edges, exact.quantile(_PROBABILITIES))
    density, masses = exact.pdf(points), np.diff(exact.cdf(points))
    points[0], points[-1] = low, high
    return _normalised(points, density, np.maximum(masses, 0.0))


def _normalised(points: Floats, density: Floats, masses: Floats) -> Table:
    cumulative = np.zeros(len(points))
    masses.cumsum(out=cumulative[1:])
    return Table(points, density / cumulative[-1], cumulative / cumulative[-1])
