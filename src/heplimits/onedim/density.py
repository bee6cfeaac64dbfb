"""The integral and quantiles of a density that is known only as a function."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Flags, Floats
from heplimits.errors import ComputationError
from heplimits.onedim.search import find_root

LogDensity = Callable[[Floats], Floats]


def _weights(nodes: Floats) -> Floats:
    """The weights on [0, 1] that integrate the polynomial through ``nodes`` exactly."""
    moments = 1 / np.arange(1, len(nodes) + 1)
    return np.asarray(np.linalg.solve(np.vander(nodes, increasing=True).T, moments), float)


# Clenshaw-Curtis rules: they nest, and have nodes at a panel's ends, so no step goes unseen.
_NODES = (1 - np.cos(np.linspace(0, np.pi, 9))) / 2
_FINE, _COARSE = _weights(_NODES), _weights(_NODES[::2])
_PANEL_ERROR = 1e-7  # of the coarse rule, relative to the panel; the fine rule is far better
_LOG_NEGLIGIBLE = np.log(1e-15)  # an error this small, relative to the whole, is let stand
_MOST_PANELS = 200_000
_MOST_IN_OUTER_PANELS = 1e-6


class Density:
    """A density, normalised by adaptive quadrature. It works in logarithms, so none is too small.

    ``edges`` are the first panels. They must reach so far that the outermost two hold nothing.
    Or else, from 0 to the first edge, the density goes as ``x ** pole``.
    """

    def __init__(
        self, log_density: LogDensity, edges: Floats, *, name: str, pole: float | None = None
    ) -> None:
        self._log_density, self._has_pole = log_density, pole is not None
        self._starts, log_masses = _refined(log_density, edges, name)
        self._ends = np.append(self._starts[1:], edges[-1])
        log_head = -np.inf
        if pole is not None:
            log_head = log_density(edges[:1]).item() + np.log(edges[0] / (1 + pole))
        self.log_total = float(np.logaddexp.reduce(log_masses, initial=log_head))
        if self.log_total == -np.inf:
            raise ComputationError(f"{name} is zero wherever it was tried")
        self._masses = np.exp(log_masses - self.log_total)
        self._before = np.cumsum(self._masses) - self._masses + np.exp(log_head - self.log_total)
        first, last = self.cdf(edges[[1, -2]])
        first = first if pole is None else 0.0
        if first + 1 - last > _MOST_IN_OUTER_PANELS:
            end = "lower" if first > 1 - last else "upper"
            raise ComputationError(
                f"{name} cannot be normalised: its integral does not settle at the {end} end"
            )

    def pdf(self, values: ArrayLike) -> Floats:
        """The normalised density."""
        return np.exp(self._log_density(self._within(values)) - self.log_total)

    def cdf(self, values: ArrayLike) -> Floats:
        """The probability below ``values``."""
        points = self._within(values)
        panel = np.searchsorted(self._starts, points, side="right") - 1
        below: Floats = self._before[panel] + self._integral(self._starts[panel], points)
        return np.where(np.less(values, points), 0.0, np.minimum(below, 1.0))

    def quantile(self, probabilities: ArrayLike) -> Floats:
        """The values below which the ``probabilities`` lie."""
        filled = np.flatnonzero(self._masses > 0)
        wanted = np.asarray(probabilities, float)
        panel = filled[np.maximum(np.searchsorted(self._before[filled], wanted) - 1, 0)]
        start, rest = self._starts[panel], wanted - self._before[panel]
        found = find_root(
            lambda end: self._integral(start, end) - rest, start, self._ends[panel], tolerance=1e-12
        )
        return np.where(rest < 0, 0.0, found) if self._has_pole else found

    def shortest(self, cl: float) -> tuple[float, float]:
        """The shortest interval that holds ``cl``."""

        def ends(below: Floats) -> Floats:
            return self.quantile(np.stack([below, below + cl]))

        def imbalance(below: Floats) -> Floats:
            at_lower, at_upper = self.pdf(ends(below))
            return np.asarray(at_lower - at_upper)

        tails = np.linspace(0, 1 - cl, 65)
        best = int(np.argmin(np.diff(ends(tails), axis=0)))
        low, high = tails[[max(best - 1, 0)]], tails[[min(best + 1, len(tails) - 1)]]
        balanced = find_root(imbalance, low, high, tolerance=1e-9)
        candidates = ends(np.append(tails[best], balanced))
        lower, upper = candidates[:, np.argmin(np.diff(candidates, axis=0))]
        return float(lower), float(upper)

    def mode(self) -> float:
        """Where the density is highest."""
        return float(highest(self._log_density, np.append(self._starts, self._ends[-1]))[0])

    def _within(self, values: ArrayLike) -> Floats:
        return np.asarray(np.clip(np.asarray(values, float), self._starts[0], self._ends[-1]))

    def _integral(self, start: Floats, end: Floats) -> Floats:
        nodes = start[..., None] + (end - start)[..., None] * _NODES
        return np.asarray((end - start) * (self.pdf(nodes) @ _FINE))


def highest(function: LogDensity, grid: Floats) -> tuple[Floats, Floats]:
    """The place and height of the maximum, by zooming in from ``grid`` along its last axis."""
    for _ in range(8):
        heights = function(grid)
        grid = np.broadcast_to(grid, heights.shape)
        best = np.argmax(heights, axis=-1, keepdims=True)
        around = np.clip(best + np.arange(-1, 2), 0, grid.shape[-1] - 1)
        around = np.take_along_axis(grid, around, axis=-1)
        # The best point stays in the grid, so that a narrow peak is never lost again.
        halves = around[..., :2, None] + np.diff(around)[..., None] * np.arange(32) / 32
        grid = np.concatenate([halves[..., 0, :], halves[..., 1, :], around[..., 2:]], axis=-1)
    return around[..., 1], heights.max(axis=-1)


def _refined(log_density: LogDensity, edges: Floats, name: str) -> tuple[Floats, Floats]:
    """The ascending starts of panels that are fine enough, and the logarithms of their masses."""
    starts, ends = edges[:-1], edges[1:]
    kept_starts, kept_masses, log_kept = [], [], -np.inf
    while starts.size:
        if starts.size > _MOST_PANELS:
            raise ComputationError(f"{name} is too ragged to integrate")
        nodes = starts[:, None] + (ends - starts)[:, None] * _NODES
        logs = log_density(nodes)
        if (logs == np.inf).any():
            raise ComputationError(f"{name} is infinite at {nodes[logs == np.inf][0]:g}")
        log_masses, rough = _panels(logs, ends - starts, log_kept)
        rough &= ends - starts > 64 * np.spacing(abs(starts))
        kept_starts.append(starts[~rough])
        kept_masses.append(log_masses[~rough])
        log_kept = np.logaddexp.reduce(log_masses[~rough], initial=log_kept)
        starts, ends = nodes[rough, :-1].ravel(), nodes[rough, 1:].ravel()
    order = np.argsort(np.concatenate(kept_starts))
    return np.concatenate(kept_starts)[order], np.concatenate(kept_masses)[order]


def _panels(logs: Floats, widths: Floats, log_elsewhere: float) -> tuple[Floats, Flags]:
    """The logarithm of each panel's mass, and whether the panel needs dividing."""
    top = logs.max(axis=1)
    scaled = np.exp(logs - np.where(top > -np.inf, top, 0.0)[:, None])
    mean = scaled @ _FINE
    error = abs(mean - scaled[:, ::2] @ _COARSE)
    with np.errstate(divide="ignore"):
        log_masses, log_errors = top + np.log(mean * widths), top + np.log(error * widths)
    log_total = np.logaddexp(log_elsewhere, log_masses.max())
    # A peak between the nodes can be far higher than they are.
    peaked = scaled[:, [0, -1]].max(axis=1) < 0.5
    matters = peaked | (log_errors > log_total + _LOG_NEGLIGIBLE)
    return log_masses, matters & (error > _PANEL_ERROR * mean)
