"""The likelihood of theta: its maximum, the sets where it is high, and its integral."""

import numpy as np

from heplimits.arrays import Floats
from heplimits.distribution.family import Family
from heplimits.distribution.grids import innermost, ladder, ladder_that_sees, offsets, out_to_bounds
from heplimits.errors import ComputationError, InputError
from heplimits.onedim.credible import credible_ends
from heplimits.onedim.density import Density, highest
from heplimits.onedim.search import positive_stretches

_FINE_STEPS = 40
_ROWS_AT_ONCE = 2000


class Likelihood:
    """The likelihood of the observation ``x`` on a ``branch``."""

    def __init__(self, family: Family, x: float, branch: int, *, near: float = 0.0) -> None:
        self.family, self.x, self.branch = family, x, branch
        self._coarse = ladder_that_sees(self.log, [x, near], family.bounds)

    def log(self, theta: Floats) -> Floats:
        """ln L."""
        return self.family.log_density(self.x, theta, self.branch)

    def peak(self) -> tuple[float, float]:
        """The best theta, and ln L there."""
        best, height = map(float, highest(self.log, self._coarse))
        if height == -np.inf:
            raise InputError(f"x = {self.x:g} has no probability at any theta that was tried")
        if height == np.inf:
            raise ComputationError(f"the likelihood is infinite at theta = {best:g}")
        return best, height

    def within(self, falls: Floats) -> list[Floats]:
        """For each of ``falls``, rows (start, end) where ln L is that close to its maximum."""
        best, height = self.peak()
        grid = ladder([self.x, best, -best], self.family.bounds, _FINE_STEPS)
        # Lesser peaks can be as narrow as the highest, so each is found and added to the grid.
        logs = self.log(grid)
        tops = 1 + np.flatnonzero((logs[1:-1] > logs[:-2] + 1e-6) & (logs[1:-1] >= logs[2:]))
        grid = np.union1d(grid, highest(self.log, grid[tops[:, None] + np.arange(-1, 2)])[0])

        def above(level: float) -> Floats:
            pieces = positive_stretches(lambda theta: self.log(theta) - level, grid)
            return out_to_bounds(pieces, grid, self.family.bounds)

        return [above(height - fall) for fall in falls]

    def integrated(self, method: str, cl: float) -> tuple[float, float]:
        """The interval that holds ``cl`` of the area under the likelihood."""
        area = Density(self.log, self._coarse, name=f"the likelihood of x = {self.x:g}")
        return credible_ends(area, method, cl, self.family.bounds)


def log_ratio(family: Family, theta: float, x: Floats, branch: int) -> Floats:
    """ln(f(x, theta) / max f(x, any theta)), for a flat array of x that are likely at theta."""
    inside = innermost(family.bounds)
    grid = np.unique(np.clip(np.append(theta + offsets(3), inside), *inside))

    def heights(rows: Floats) -> Floats:
        return highest(lambda thetas: family.log_density(rows[:, None], thetas, branch), grid)[1]

    own = family.log_density(x, theta, branch)
    best = np.concatenate(
        [heights(rows) for rows in np.array_split(x, 1 + x.size // _ROWS_AT_ONCE)]
    )
    with np.errstate(invalid="ignore"):
        return np.where(own > -np.inf, np.minimum(own - best, 0.0), -np.inf)
