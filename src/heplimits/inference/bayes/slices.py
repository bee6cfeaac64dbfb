"""The likelihood at fixed values of one parameter, as a function of all the others."""

import math

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import ComputationError
from heplimits.fitting.engine import Minima
from heplimits.models.base import Model

_FIT_TOLERANCE = 1e-6
_HOPELESS = 1e8
"""A variance this many times that of a parameter's range says nothing about it."""
_NOTABLE_SLOPE = 0.1
"""In units of ln L per standard deviation."""


class Slices:
    """The values at which the parameter is fixed are *nodes*; the other free ones form a *point*.

    ``best`` is the whole parameter vector of the best fit, from which other fits start.
    """

    def __init__(self, model: Model, index: int, best: Floats) -> None:
        self.model, self.index, self.best = model, index, best
        lower, upper = model.bounds_with(index, 0.0, 0.0)
        self.free = np.flatnonzero(lower < upper)
        self.lower, self.upper = lower[self.free], upper[self.free]

    @property
    def name(self) -> str:
        return self.model.parameters.names[self.index]

    def rows(self, nodes: Floats, points: Floats) -> Floats:
        """Whole parameter vectors. The first axis of ``points`` runs over the nodes."""
        rows = np.empty((*points.shape[:-1], len(self.best)))
        if len(self.free) + 1 < len(self.best):
            rows[...] = self.best
        rows[..., self.free] = points
        rows[..., self.index].T[...] = nodes
        return rows.reshape(-1, len(self.best))

    def log_likelihood(self, nodes: Floats, points: Floats) -> Floats:
        """ln L less a constant. It is minus infinity beyond the bounds."""
        return self._evaluate(nodes, points, gradient=False)[0]

    def with_gradient(self, nodes: Floats, points: Floats) -> tuple[Floats, Floats]:
        """`log_likelihood` and its gradient, which is finite even where that is not."""
        logs, gradient = self._evaluate(nodes, points, gradient=True)
        gradient = -0.5 * gradient.take(self.free, axis=1).reshape(points.shape)
        gradient[~np.isfinite(gradient)] = 0.0
        return logs, gradient

    def fit(
        self, nodes: Floats, start: Floats | None = None, box: tuple[Floats, Floats] | None = None
    ) -> Minima:
        """The conditional fit at each node, as points. ``box`` replaces the points' bounds."""
        if not len(self.free):
            points = np.empty((len(nodes), 0))
            return Minima(points, -2 * self.log_likelihood(nodes, points), points)
        sources = self.best[self.free] if start is None else start, *(box or self.box)
        stacked = np.empty((len(nodes), 3, len(self.free)))
        stacked[:, 0], stacked[:, 1], stacked[:, 2] = sources
        first, lower, upper = self.rows(nodes, stacked).reshape(len(nodes), 3, -1).swapaxes(0, 1)
        found = self.model.minimise_many(self.model.data, first, lower, upper, _FIT_TOLERANCE)
        return Minima(found.values[:, self.free], found.deviance, found.gradient[:, self.free])

    @property
    def box(self) -> tuple[Floats, Floats]:
        return self.lower, self.upper

    def covariances(self, nodes: Floats, modes: Floats) -> Floats:
        """A Gaussian's worth of description of each slice, also where its mode is on an edge."""
        model, (lower, upper) = self.model, self.model.bounds_with(self.index, 0.0, 0.0)
        whole = np.empty((len(nodes), len(self.best), len(self.best)))
        for matrix, row in zip(whole, self.rows(nodes, modes), strict=True):
            lower[self.index] = upper[self.index] = row[self.index]
            matrix[...] = model.covariance(model.data, row, lower, upper).matrix
        matrices = whole.take(self.free, axis=1).take(self.free, axis=2)
        variances, slopes = matrices.diagonal(axis1=1, axis2=2), self.with_gradient(nodes, modes)[1]
        with np.errstate(all="ignore"):
            plain = (slopes**2 * variances < _NOTABLE_SLOPE**2) & (variances > 0)
            plain &= variances < self._box_variances
        for node in np.flatnonzero(~plain.all(axis=1)):
            matrices[node] = self._confined(matrices[node], modes[node], slopes[node])
        return matrices

    @property
    def _box_variances(self) -> Floats:
        return (self.upper - self.lower) ** 2 / 12

    def _confined(self, matrix: Floats, mode: Floats, slope: Floats) -> Floats:
        """Narrow a covariance to what the bounds, and the slope at an edge, leave of it."""
        widest = np.minimum(_HOPELESS * self._box_variances, 1e100)
        unknown = ~((matrix.diagonal() > 0) & (matrix.diagonal() < widest))
        matrix[unknown], matrix[:, unknown] = 0.0, 0.0
        guess = np.minimum(self._box_variances, 1e2 * np.maximum(mode**2, 1.0))
        matrix[unknown, unknown] = guess[unknown]
        on_bound = (mode <= self.lower) | (mode >= self.upper)
        curvature = slope**2 * on_bound + 1 / self._box_variances
        acting = np.flatnonzero(curvature * matrix.diagonal() > 1)
        directions = np.zeros((len(acting) + 1, len(mode)))
        directions[np.arange(len(acting)), acting] = np.sqrt(curvature[acting])
        directions[-1] = slope * ~on_bound  # What is left is the push against a yield of zero.
        for direction in directions:
            moved = matrix @ direction
            # Short of the whole update, which can cancel to below the rounding error.
            matrix -= np.outer(moved, moved) * ((1 - 1e-14) / (1 + abs(direction @ moved)))
        return matrix

    def _evaluate(self, nodes: Floats, points: Floats, *, gradient: bool) -> tuple[Floats, Floats]:
        inside = np.minimum(np.maximum(points, self.lower), self.upper)
        found = self.model.evaluate(self.model.data, self.rows(nodes, inside), gradient=gradient)
        logs = -0.5 * found.deviance
        logs[np.flatnonzero(inside != points) // max(len(self.free), 1)] = -math.inf
        return logs.reshape(points.shape[:-1]), found.gradient

    def failure(self, reason: str) -> ComputationError:
        return ComputationError(
            f"the posterior of {self.name!r} could not be integrated: {reason}. Look for "
            "parameters that the data hardly determine or that can run off to infinity, which "
            "makes it improper, and fix, bound or constrain them"
        )


def square_roots(covariances: Floats) -> Floats:
    """Matrices ``A`` with ``A A^T`` equal to the covariances, even if rounding has spoilt those."""
    try:
        return np.asarray(np.linalg.cholesky(covariances), float)
    except np.linalg.LinAlgError:
        sigmas = np.sqrt(abs(covariances.diagonal(axis1=-2, axis2=-1)) + 1e-300)[..., None]
        values, vectors = np.linalg.eigh(covariances / sigmas / sigmas.swapaxes(-1, -2))
        repaired = (vectors * np.maximum(values, 1e-12)[..., None, :]) @ vectors.swapaxes(-1, -2)
        return np.asarray(sigmas * np.linalg.cholesky(repaired))


def log_volumes(roots: Floats) -> Floats:
    """The logarithms of the determinants of triangular matrices."""
    return np.asarray(np.log(roots.diagonal(axis1=-2, axis2=-1)).sum(axis=-1))
