"""The posterior of an *inner* parameter at each of many values of an *outer* one."""

from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.inference.bayes.marginal import Marginal, marginalise
from heplimits.inference.bayes.priors import choose_prior
from heplimits.inference.bayes.table import Table

_FIRST_CUTS = 9
_MOST_SAMPLED_CUTS = 40
_THIN = 8.0
"""A ridge is thin if the whole posterior is this many times as wide."""
_TINY = 1e-300


class _Cut(NamedTuple):
    table: Table
    is_sampled: bool


class Conditionals:
    """``p(y | x)`` on a grid of ``x``, integrated only at as many *cuts* as it takes.

    Between two cuts ln p is taken to be linear in ``x``. That is exact for a Gaussian, and lets
    separate peaks rise and fall in place. Cuts are added around each that its neighbours would
    not have predicted.
    """

    def __init__(
        self, outer: Marginal, inner: int, x: Floats, *, left_out: float, tolerance: float
    ) -> None:
        self._tolerance, self._left_out = tolerance, left_out
        self._x = x.copy()
        self._x[[0, -1]] += 1e-3 * (x[[1, -2]] - x[[0, -1]])  # At an end, L may be 0.
        self._masses = cell_means(outer.table, x) * np.gradient(x)
        self._cuts: dict[int, _Cut] = {}
        self._possible = np.flatnonzero(outer.table.pdf(self._x) > 0)
        places = np.linspace(0, len(self._possible) - 1, _FIRST_CUTS).round().astype(int)
        new = np.unique(self._possible[places]).tolist()
        with outer.run.job("Integrating") as job:
            while new:
                slow = outer.sampled is not None
                found = job.map(_cut, (outer, inner), self._x[new].tolist(), slow=slow)
                self._cuts = dict(sorted([*self._cuts.items(), *zip(new, found, strict=True)]))
                new = self._missing()

    @property
    def is_sampled(self) -> bool:
        return any(cut.is_sampled for cut in self._cuts.values())

    def grid(self) -> Floats:
        """Values of y that span the posterior; a row of them for each x if it is a thin ridge."""
        rows, tables = list(self._cuts), [cut.table for cut in self._cuts.values()]
        # Where x itself is improbable, less of the conditional's tails matters.
        density = self._masses / np.gradient(self._x)
        weights = density[rows] / density.max()
        tails = np.minimum(self._left_out / (weights + _TINY), 1e-3)
        ends = np.array([span(table, tail) for table, tail in zip(tables, tails, strict=True)])
        low, high = ends[:, 0].min(), ends[:, 1].max()
        is_thin = high - low > _THIN * np.average(ends[:, 1] - ends[:, 0], weights=weights)
        if is_thin and all(len(table.pieces("bayes", 0.999)) == 1 for table in tables):
            starts, stops = (np.interp(self._x, self._x[rows], end) for end in ends.T)
            return np.linspace(starts, stops, len(self._x), axis=1)
        return spaced(tables, weights * np.gradient(self._x[rows]), low, high, len(self._x))

    def densities(self, y: Floats) -> Floats:
        """A row for each x, at the values that `grid` gave."""
        rows, y = list(self._cuts), np.broadcast_to(y, (len(self._x), len(self._x)))
        densities = np.zeros(y.shape)
        for row in self._possible.tolist():
            if row in self._cuts:
                densities[row] = self._cuts[row].table.pdf(y[row])
            else:
                after = int(np.searchsorted(rows, row))
                densities[row] = self._between(rows[after - 1], rows[after], row, y[row])
        return densities

    def _between(self, before: int, after: int, row: int, y: Floats) -> Floats:
        share = (self._x[row] - self._x[before]) / (self._x[after] - self._x[before])
        first, second = (self._cuts[cut].table for cut in (before, after))

        def unscaled(values: Floats) -> Floats:
            return np.asarray(first.pdf(values) ** (1 - share) * second.pdf(values) ** share)

        points = np.union1d(first.points, second.points)
        heights = unscaled(points)
        total = np.diff(points) @ (heights[1:] + heights[:-1]) / 2
        return np.asarray(unscaled(y) / (total + _TINY))

    def _missing(self) -> list[int]:
        """The rows halfway between those cuts where interpolation may misplace too much."""
        rows, worries = list(self._cuts), {}
        # Interpolation over half the distance is about four times as good as in this test.
        allowed = (20 if self.is_sampled else 0.4) * self._tolerance
        for before, row, after in zip(rows, rows[1:], rows[2:], strict=False):
            table = self._cuts[row].table
            shortage = table.density - self._between(before, after, row, table.points)
            misplaced = np.maximum(shortage, 0.0) @ np.gradient(table.points)
            for start, end in (before, row), (row, after):
                inside = self._possible[(self._possible > start) & (self._possible < end)]
                worry = misplaced * self._masses[start : end + 1].sum()
                if len(inside) and worry > allowed:
                    worries[int(inside[len(inside) // 2])] = worry
        room = max(_MOST_SAMPLED_CUTS - len(rows), 0) if self.is_sampled else None
        return sorted(worries, key=worries.__getitem__, reverse=True)[:room]


def span(table: Table, left_out: float) -> tuple[float, float]:
    """All but two tails, or the whole way to an end of the range that is close."""
    (low, high), (first, last) = table.quantile([left_out, 1 - left_out]), table.points[[0, -1]]
    margin = (high - low) / 20
    return first if low - first < margin else low, last if last - high < margin else high


def spaced(tables: list[Table], weights: Floats, low: float, high: float, count: int) -> Floats:
    """Half of the values go by distance and half by probability, so a narrow peak gets some."""
    values = np.linspace(low, high, 20 * count)
    below = np.average([table.cdf(values) for table in tables], axis=0, weights=weights)
    ranks = np.linspace(0, 1, len(values)) + below
    return np.asarray(np.interp(np.linspace(ranks[0], ranks[-1], count), ranks, values))


def cell_means(table: Table, values: Floats) -> Floats:
    """The density, averaged around each value if it has a pole that no grid could hold."""
    density = table.pdf(values)
    edges = np.concatenate([values[:1], (values[1:] + values[:-1]) / 2, values[-1:]])
    means = np.diff(table.cdf(edges)) / np.diff(edges)
    return np.where(density > 2 * means, means, density)


def _cut(shared: tuple[Marginal, int], value: float) -> _Cut:
    outer, inner = shared
    model = outer.model.with_parameters(fixed={outer.model.parameters.names[outer.index]: value})
    # The cuts' errors are independent, so each may have a larger one than the region.
    goal = outer.goal._replace(precision=2 * outer.goal.precision)
    found = marginalise(model, inner, choose_prior(model, inner, None, None), goal, outer.run)
    return _Cut(found.table, found.sampled is not None)
