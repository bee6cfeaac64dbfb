"""Exclusion contours, interpolated in significance between the points of a grid."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import field
from typing import Any

import numpy as np

from heplimits.arrays import Floats, Indices
from heplimits.inference.grid.planes import flattened, unflattened
from heplimits.inference.normal import z_value
from heplimits.levels import BAND_SIGMAS
from heplimits.results.base import Result
from heplimits.results.rounding import number, percent
from heplimits.results.summary import Summary, Table

CURVES = ("observed", *(f"expected {n:+.0f} sigma" if n else "expected" for n in BAND_SIGMAS))
"""In the order of a point's CLs values. As for limits, -2 sigma excludes the most."""

_LARGEST_SIGNIFICANCE = 5.0
"""Beyond this a point is simply excluded, and must not drag the contour towards its neighbour."""
_WIDEST_ANGLE = np.radians(130)
_LARGEST_RATIO_OF_LIKE_AXES = 20
_SHEARS = np.array([[[1, 1], [0, -1]], [[1, 0], [-1, 1]]])
_CLEAR_GAIN = 0.99
"""A tie, which rounding would decide, goes to the plain mesh."""

_Edge = tuple[int, int]


class ContourResult(Result):
    """Where CLs equals ``1 - cl``, in the plane of ``x`` and ``y``."""

    x: str
    y: str
    cl: float
    selection: str
    curves: Mapping[str, tuple[Floats, ...]]
    """For each of `CURVES`, its pieces, as rows of x and y. A closed piece repeats its start."""
    notes: tuple[str, ...] = ()
    is_log: tuple[bool, bool] = field(repr=False)
    places: Floats = field(repr=False)
    """The grid's points."""
    triangles: Indices = field(repr=False)
    margins: Mapping[str, Floats] = field(repr=False)
    """For each curve, by how many sigmas each point is excluded; negative if it is not."""

    def summary(self) -> Summary:
        rows = []
        for name, pieces in self.curves.items():
            excluded = f"{(self.margins[name] > 0).sum()} of {len(self.places)}"
            reach = map(number, np.concatenate(pieces).max(axis=0)) if pieces else ("", "")
            rows.append((name, excluded, *reach))
        header = "contour", "points excluded", f"largest {self.x}", f"largest {self.y}"
        title = f"{percent(self.cl)} exclusion" + f" for {self.selection}" * bool(self.selection)
        return Summary(title, [Table(rows, header)], self.notes)


def trace_contours(
    places: Floats,
    cls_values: Floats,
    *,
    axes: tuple[str, str],
    is_log: tuple[bool, bool],
    cl: float,
    selection: str = "",
    notes: tuple[str, ...] = (),
) -> ContourResult:
    """The contours for points with six CLs values each, in the order of `CURVES`.

    ``Z = Phi^-1(1 - CLs)`` is interpolated linearly over a Delaunay triangulation. That passes
    through every point and never overshoots, so it invents no islands.
    """
    flat = flattened(places, is_log)
    level = z_value(1 - cl)
    reach = max(_LARGEST_SIGNIFICANCE, abs(level) + 2)
    significances = np.vectorize(z_value)(cls_values).clip(-reach, reach)
    margins = dict(zip(CURVES, significances.T - level, strict=True))
    triangles = _without_slivers(_smoothest_mesh(flat, margins["expected"]))
    curves = {
        name: tuple(unflattened(line, is_log) for line in zero_lines(flat, triangles, margin))
        for name, margin in margins.items()
    }
    if not curves["observed"]:
        which = "Every" if margins["observed"][0] > 0 else "No"
        notes += (f"{which} point is excluded, so there is no observed contour.",)
    return ContourResult(
        x=axes[0],
        y=axes[1],
        cl=cl,
        selection=selection,
        curves=curves,
        notes=notes,
        is_log=is_log,
        places=places,
        triangles=triangles,
        margins=margins,
    )


def zero_lines(places: Floats, triangles: Indices, heights: Floats) -> tuple[Floats, ...]:
    """The lines on which a function, linear in each triangle, is 0. The longest come first."""
    is_above = heights > 0
    neighbours: dict[_Edge, list[_Edge]] = defaultdict(list)
    for a, b, c in np.sort(triangles[is_above[triangles].sum(axis=1) % 3 > 0]).tolist():
        one, other = (
            edge for edge in ((a, b), (b, c), (a, c)) if is_above[edge[0]] != is_above[edge[1]]
        )
        neighbours[one].append(other)
        neighbours[other].append(one)
    lines = []
    # An open line must be walked from an end, where its edge has only one neighbour.
    for start in sorted(neighbours, key=lambda edge: len(neighbours[edge])):
        if neighbours[start]:
            first, second = np.array(_walk(neighbours, start)).T
            share = heights[first] / (heights[first] - heights[second])
            lines.append(places[first] + share[:, None] * (places[second] - places[first]))
    return tuple(sorted(lines, key=len, reverse=True))


def _walk(neighbours: dict[_Edge, list[_Edge]], start: _Edge) -> list[_Edge]:
    """Follow the crossed edges from ``start``, using up each step."""
    path = [start]
    while neighbours[path[-1]]:
        following = neighbours[path[-1]].pop()
        neighbours[following].remove(path[-1])
        path.append(following)
    return path


def _smoothest_mesh(places: Floats, heights: Floats) -> Any:
    """The Delaunay mesh of (x, y), (x, x - y) or (x - y, y) that makes the level lines shortest.

    Sensitivity often follows a difference of masses. Triangles that cut across it give a contour
    the teeth of a saw. Each axis is scaled to its range, so that its unit does not matter.
    """
    from scipy.spatial import Delaunay

    def scaled(frame: Floats) -> Floats:
        return np.asarray((frame - frame.min(axis=0)) / np.ptp(frame, axis=0))

    def length_of_lines(mesh: Any) -> float:
        """The integral of the slope: in a triangle, half of |sum of height * opposite side|."""
        corners = scaled(places)[mesh.simplices] @ (1, 1j)
        opposite = np.roll(corners, 1, 1) - np.roll(corners, -1, 1)
        return float(np.abs((heights[mesh.simplices] * opposite).sum(axis=1)).sum())

    plain, ranges = Delaunay(scaled(places)), np.ptp(places, axis=0)
    if ranges.max() > _LARGEST_RATIO_OF_LIKE_AXES * ranges.min():
        return plain
    best = min((Delaunay(scaled(places @ shear)) for shear in _SHEARS), key=length_of_lines)
    return best if length_of_lines(best) < _CLEAR_GAIN * length_of_lines(plain) else plain


def _without_slivers(mesh: Any) -> Indices:
    """The triangles, less the slivers that bridge dents in the edge of the grid.

    A sliver joins distant points across ground where there are none, and would claim it.
    """
    corners = mesh.points[mesh.simplices] @ (1, 1j)
    angles = np.angle((np.roll(corners, 1, 1) - corners) / (np.roll(corners, -1, 1) - corners))
    rows, widest = np.arange(len(corners)), np.abs(angles).argmax(axis=1)
    is_sliver = np.abs(angles).max(axis=1) > _WIDEST_ANGLE
    beyond, apex = mesh.neighbors[rows, widest], mesh.simplices[rows, widest]
    kept = np.append(np.ones(len(rows), dtype=bool), False)  # The neighbour -1 is the outside.
    on_edge = set(mesh.convex_hull.ravel().tolist())
    while exposed := [
        k for k in rows[is_sliver & kept[:-1] & ~kept[beyond]] if apex[k] not in on_edge
    ]:
        kept[exposed[0]] = False
        on_edge.add(apex[exposed[0]])
    return np.asarray(mesh.simplices[kept[:-1]], dtype=np.intp)
