"""The profile likelihood of two parameters."""

import math
from collections.abc import Sequence

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import ComputationError, InputError
from heplimits.fitting.engine import Minimum
from heplimits.inference.regions.chart import Chart
from heplimits.jobs.runner import Job
from heplimits.models.base import Model
from heplimits.models.wells import MultiStartModel

_TOLERANCE = 1e-6
_IMPROVEMENT = 1e-4
"""A fit lower than the best by this much has found another minimum."""
_TASK_SIZE = 4096
"""Points in one task, times the model's parameters."""


class LowerMinimum(Exception):
    """A fit has beaten the best fit, so all heights so far are wrong."""

    def __init__(self, values: Floats) -> None:
        self.values = values


class Surface:
    """Fits of the observed data with two parameters fixed."""

    def __init__(self, model: Model, indices: Sequence[int], best: Minimum, job: Job) -> None:
        self.model, self.indices, self.best, self.job = model, list(indices), best, job
        self.names = [model.parameters.names[index] for index in indices]
        self.bounds = np.column_stack(model.parameters.bounds)[self.indices]

    def refitted(self, start: Floats) -> "Surface":
        """The surface above the minimum that is reached from ``start``."""
        model = self.model
        best = model.minimise(model.data, start, *model.parameters.bounds)
        if not best.deviance < self.best.deviance - _IMPROVEMENT / 2:
            raise ComputationError("the likelihood is too rough for its maximum to be found")
        return Surface(model, self.indices, best, self.job)

    def heights(self, start: Floats, points: Floats) -> Floats:
        """``sqrt(-2 ln(L(x, y) / L_max))`` for rows (x, y), with fits that begin at ``start``."""
        size = max(_TASK_SIZE // len(start), 8)
        tasks = [points[first : first + size] for first in range(0, len(points), size)]
        shared = self.model, self.indices, start
        deviances = np.concatenate(list(self.job.map(_deviances, shared, tasks)))
        if deviances.min() < self.best.deviance - _IMPROVEMENT:
            raise LowerMinimum(self.fit_at(start, points[deviances.argmin()]).values)
        heights: Floats = np.sqrt(np.maximum(deviances - self.best.deviance, 0.0))
        return heights

    def fit_at(self, start: Floats, point: Floats) -> Minimum:
        """The fit at one point."""
        return _conditional_fit(self.model, self.indices, start, point)

    def chart(self, values: Floats, sigmas: float) -> Chart:
        """A first chart for the piece around a minimum."""
        model = self.model
        covariance = model.covariance(model.data, values, *model.parameters.bounds)
        block = covariance.times(_unit_rows(self.indices, len(values)))[:, self.indices]
        np.fill_diagonal(block, covariance.variances[self.indices])
        return Chart.around(values[self.indices], block, sigmas, self.bounds)

    def minima(self, sigmas: float) -> list[Floats]:
        """The best fit, then any other minima that are less than ``sigmas`` above it."""
        model = self.model
        wells = model.wells if isinstance(model, MultiStartModel) else ()
        candidates = np.array([self.best.values, *wells, *self._minima_of_tiles(sigmas)])
        rises = model.evaluate(model.data, candidates).deviance - self.best.deviance
        if rises.min() < -_IMPROVEMENT:
            raise LowerMinimum(candidates[rises.argmin()])
        others = [row for row in np.argsort(rises) if row > 0 and rises[row] < sigmas**2]
        return list(candidates[[0, *others]])

    def _minima_of_tiles(self, sigmas: float) -> Floats:
        """Cut the whole plane into tiles, and fit within each. Keep what is on no tile's seam."""
        model, indices = self.model, self.indices
        chart = self.chart(self.best.values, sigmas)
        reach = np.abs(chart.corners - chart.origin).max(axis=0)
        edges = list(map(_tile_edges, chart.origin, reach, self.bounds))
        lows, highs = (
            np.stack(np.meshgrid(edges[0][part], edges[1][part]), axis=-1).reshape(-1, 2)
            for part in (slice(-1), slice(1, None))
        )
        start = np.tile(self.best.values, (len(lows), 1))
        middle = (lows.clip(-1e300, None) + highs.clip(None, 1e300)) / 2
        start[:, indices] = np.where(np.isfinite(highs - lows), middle, chart.origin)
        try:
            bounds = _bounds_with(model, indices, lows, highs)
            found = model.minimise_many(model.data, start, *bounds, _TOLERANCE)
        except InputError:  # A user's function need not be defined far from its region.
            return start[:0]
        points = found.values[:, indices]
        on_seam = (points <= lows) | (points >= highs)
        on_seam &= (self.bounds[:, 0] < points) & (points < self.bounds[:, 1])
        minima: Floats = found.values[np.isfinite(found.deviance) & ~on_seam.any(axis=1)]
        return minima


def _conditional_fit(model: Model, indices: list[int], start: Floats, point: Floats) -> Minimum:
    lower, upper = _bounds_with(model, indices, point[None], point[None])
    return model.minimise(model.data, start, lower[0], upper[0], _TOLERANCE)


def _deviances(shared: tuple[Model, list[int], Floats], points: Floats) -> Floats:
    model, indices, start = shared
    bounds = _bounds_with(model, indices, points, points)
    deviances = model.minimise_many(model.data, start, *bounds, _TOLERANCE).deviance
    for row in np.flatnonzero(np.isnan(deviances)):  # A single fit says why it fails.
        deviances[row] = _conditional_fit(model, indices, start, points[row]).deviance
    return deviances


def _bounds_with(
    model: Model, indices: list[int], lows: Floats, highs: Floats
) -> tuple[Floats, Floats]:
    lower, upper = (np.tile(bound, (len(lows), 1)) for bound in model.parameters.bounds)
    lower[:, indices], upper[:, indices] = lows, highs
    return lower, upper


def _tile_edges(centre: float, reach: float, bounds: Floats) -> Floats:
    edges = centre + reach * np.array([-4, -1, 1, 4])
    if math.isfinite(bounds[1] - bounds[0]):
        edges = np.append(edges, np.linspace(bounds[0], bounds[1], 7))
    return np.unique(np.append(edges.clip(*bounds), bounds))


def _unit_rows(indices: list[int], size: int) -> Floats:
    return np.vstack([np.eye(1, size, index) for index in indices])
