"""The result of `heplimits.region`."""

import math
from dataclasses import field
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from heplimits.arrays import Floats, as_floats
from heplimits.errors import InputError, check_choice
from heplimits.inference.regions.outlines import Outline, encloses, shadow, signed_area
from heplimits.inference.results import CalculatedResult
from heplimits.onedim.results import ConfidenceSet, interval_text, set_of
from heplimits.results.rounding import number, percent
from heplimits.results.summary import Summary, Table


class TestedPoints(NamedTuple):
    """The points that were tested by toys or by a sum, and their p-values."""

    x: Floats
    y: Floats
    p_value: Floats


class RegionResult(CalculatedResult):
    """Nested regions in the plane of two parameters.

    Where a method takes ``cl``, that is one of the result's levels; by default the highest.
    """

    parameters: tuple[str, str]
    best_fit: tuple[float, float]
    """For a credible region, the mode."""
    cl: tuple[float, ...]
    """Ascending."""
    contours: tuple[Outline, ...]
    """For each level, closed curves with one (x, y) to a row. They run anticlockwise round each
    piece and clockwise round each hole, and follow a physical boundary where they meet one."""
    bounds: tuple[tuple[float, float], tuple[float, float]] = field(repr=False)
    """The physical range of each parameter. An open end is infinite."""
    method: str
    prior: str | None = None
    contour_error: tuple[float, ...] | None = None
    """Each contour's typical error, from toys and from interpolation between the tested points,
    as a fraction of its distance from the best fit."""
    tested: TestedPoints | None = field(default=None, repr=False)

    def contour(self, cl: float | None = None) -> Outline:
        """The closed curves of one level."""
        return self.contours[self._level(cl)]

    def contains(self, x: ArrayLike, y: ArrayLike, *, cl: float | None = None) -> Any:
        """Whether a point, or each of an array of points, is in the region."""
        inside = encloses(self.contour(cl), as_floats(x, "x"), as_floats(y, "y"))
        return inside if inside.ndim else bool(inside)

    def area(self, cl: float | None = None) -> float:
        """The area of all pieces, less their holes."""
        return sum(map(signed_area, self.contour(cl)))

    def pieces(self, cl: float | None = None) -> int:
        """The number of separate pieces."""
        return sum(signed_area(curve) > 0 for curve in self.contour(cl))

    def projection(self, parameter: str, *, cl: float | None = None) -> ConfidenceSet:
        """The values of one parameter for which some value of the other is in the region.

        It holds the true value whenever the region holds the true point, so it covers at least
        as often, and usually far more: for a Gaussian, 87% from a 68% region.
        """
        check_choice("parameter", parameter, self.parameters)
        stretches = shadow(self.contour(cl), self.parameters.index(parameter))
        return set_of(stretches, cl=self.cl[self._level(cl)], method="projection")

    def json_fields(self) -> dict[str, Any]:
        projections = {
            name: [self.projection(name, cl=cl).pieces for cl in self.cl]
            for name in self.parameters
        }
        tested = {"tested": self.tested._asdict()} if self.tested else {}
        return super().json_fields() | {"projections": projections} | tested

    def summary(self) -> Summary:
        x, y = self.parameters
        header = ["level", "pieces", f"projection on {x}", f"projection on {y}"]
        rows = [
            [percent(cl), str(self.pieces(cl)), self._stretches(x, cl), self._stretches(y, cl)]
            for cl in self.cl
        ]
        if self.contour_error:
            header.append("contour error")
            for row, error in zip(rows, self.contour_error, strict=True):
                row.append(f"{error:.1%}")
        facts = [(f"best {x}", number(self.best_fit[0])), (f"best {y}", number(self.best_fit[1]))]
        facts += [("prior", self.prior)] if self.prior else []
        summary = self._summary(f"Region of {x} and {y} ({self.method}, {self.calculator})", facts)
        return summary._replace(tables=[*summary.tables, Table(rows, header)])

    def _stretches(self, parameter: str, cl: float) -> str:
        pieces = self.projection(parameter, cl=cl).pieces
        return ", ".join(interval_text(start, end) for start, end in pieces) or "empty"

    def _level(self, cl: float | None) -> int:
        if cl is None:
            return len(self.cl) - 1
        nearest = min(self.cl, key=lambda level: abs(level - cl))
        if not math.isclose(1 - nearest, 1 - cl, rel_tol=1e-2):
            levels = ", ".join(f"{level:.6g}" for level in self.cl)
            raise InputError(f"this region has the levels {levels}, but not {cl!r}")
        return self.cl.index(nearest)
