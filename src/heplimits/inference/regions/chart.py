"""The patch of the plane in which a piece of a region is looked for."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from heplimits.arrays import Flags, Floats

MARGIN = 1.25
"""How many times wider than its ellipse a first chart is."""
_SMALLEST_FILL = 0.25
"""A piece that spans less of its chart than this gets a smaller one."""


@dataclass(frozen=True)
class Chart:
    """A map of the unit square onto a parallelogram, cut off at the parameters' bounds.

    The parallelogram is a box in the offsets ``(x - x0, y - y0 - slope * (x - x0))`` from the
    origin. The slope follows the correlation, so that a thin diagonal region fills the square.
    """

    origin: Floats
    slope: float
    box: Floats
    """A row (low, high) for each offset."""
    bounds: Floats
    """A row (lower, upper) for each parameter."""

    @classmethod
    def around(cls, origin: Floats, covariance: Floats, sigmas: float, bounds: Floats) -> Self:
        """The chart that would hold the region if the likelihood were Gaussian."""
        (xx, xy), (_, yy) = covariance.tolist()
        if 0 < xx < np.inf and xy * xy / xx < yy < np.inf:
            slope, sizes = xy / xx, np.sqrt([xx, yy - xy * xy / xx])
        else:
            slope, sizes = 0.0, np.sqrt([xx, yy])
            sizes = np.where((sizes > 0) & (sizes < np.inf), sizes, np.maximum(abs(origin), 1))
        return cls(origin, slope, np.outer(sizes, [-1, 1]) * sigmas * MARGIN, bounds)

    def points(self, u: Floats, v: Floats) -> Floats:
        """The rows (x, y) for coordinates between 0 and 1."""
        x = _between(self.origin[0] + self.box[0], u, self.bounds[0])
        ridge = self.origin[1] + self.slope * (x - self.origin[0])
        return np.column_stack([x, _between(ridge + self.box[1, :, None], v, self.bounds[1])])

    def offsets(self, points: Floats) -> Floats:
        """The coordinates in which the parallelogram is a box."""
        moved: Floats = points - self.origin
        moved[:, 1] -= self.slope * moved[:, 0]
        return moved

    @property
    def origin_coordinates(self) -> Floats:
        """Where in the unit square the origin lies."""
        low, high = (self.origin[:, None] + self.box).clip(self.bounds[:, :1], self.bounds[:, 1:]).T
        coordinates: Floats = (self.origin - low) / np.where(high > low, high - low, 1.0)
        return coordinates

    @property
    def corners(self) -> Floats:
        """The four corners."""
        return self.points(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]))

    @property
    def size(self) -> Floats:
        """The extent of each offset within the bounds."""
        middles = self.points(np.array([0.5, 0.5]), np.array([0, 1]))
        size: Floats = np.ptp(self.offsets(np.vstack([self.corners, middles])), axis=0)
        return size

    def cut_sides(self, inside: Flags) -> Flags:
        """Which sides of the box cut through the ``inside`` nodes of a lattice, not at a bound."""
        along, cut = np.linspace(0, 1, len(inside)), np.zeros((2, 2), dtype=bool)
        for axis, end in np.ndindex(2, 2):
            touching = along[inside.take(-end, axis=axis)]
            side = np.full_like(touching, end)
            points = self.points(touching, side) if axis else self.points(side, touching)
            cut[axis, end] = (points[:, axis] != self.bounds[axis, end]).any()
        return cut

    def widened(self, sides: Flags) -> Self:
        """The chart with each of ``sides`` moved out by the box's width."""
        return replace(self, box=self.box + sides * np.outer(self.size, [-1, 1]))

    def narrowed(self, points: Floats) -> Self | None:
        """A chart that fits ``points`` and the origin more closely, if this one is far too big."""
        offsets = np.vstack([self.offsets(points), [0, 0]])
        span = np.ptp(offsets, axis=0)
        loose = span < _SMALLEST_FILL * self.size
        if not loose.any():
            return None
        margin = 0.2 * span + 0.01 * self.size
        snug = np.column_stack([offsets.min(axis=0) - margin, offsets.max(axis=0) + margin])
        return replace(self, box=np.where(loose[:, None], snug, self.box))


def _between(ends: Floats, fraction: Floats, bounds: Floats) -> Floats:
    """Exactly on a bound at a fraction of 0 or 1, if that end reaches the bound."""
    low, high = ends.clip(*bounds)
    between: Floats = (low * (1 - fraction) + high * fraction).clip(low, high)
    return between
