"""What a signal grid excludes."""

from itertools import compress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.tri import Triangulation

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.inference.grid.contours import CURVES, ContourResult
from heplimits.inference.grid.planes import flattened, unflattened
from heplimits.inference.grid.results import GridResult
from heplimits.plot.canvas import Drawing, axes_for, expect, label_axes
from heplimits.plot.colours import GUIDE, ONE_SIGMA_BAND, RED, TWO_SIGMA_BAND
from heplimits.plot.guides import band_entries, draw_bands, mark_level
from heplimits.plot.legends import add_legend
from heplimits.plot.sizes import pt
from heplimits.plot.text import CLS, level, literal

_SMALLEST_CLS_SHOWN = 1e-5
_LOG_FROM = 30.0


def exclusion(
    result: GridResult | ContourResult,
    *,
    ax: Axes | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    points: bool = True,
) -> Drawing:
    """The observed and expected exclusion contours, from `hl.grid` or its ``exclusion()``.

    A grid in which one label varies is drawn against that label: its limits if it has them, and
    otherwise CLs. The artists are ``"observed"``, ``"expected"``, ``"1 sigma"`` and ``"2 sigma"``,
    and with ``points`` the grid's own: ``"excluded"`` and ``"allowed"``.
    """
    if isinstance(result, GridResult):
        if result.contour is None and len(result.coordinates.varying()) == 1:
            return _along_a_line(result, axes_for(ax), xlabel, ylabel)
        result = result.contour or result.exclusion()
    contour = expect(result, ContourResult, "hl.grid")
    ax = axes_for(ax, aspect=0.9)
    artists = {
        "observed": ax.plot(
            *_joined(contour.curves["observed"]), color="black", lw=pt(1.5), zorder=3
        )[0],
        "expected": ax.plot(*_joined(contour.curves["expected"]), "--", color="black", lw=pt(1.1))[
            0
        ],
        "1 sigma": _fill_between(ax, contour, CURVES[2], CURVES[4], ONE_SIGMA_BAND, 0.6),
        "2 sigma": _fill_between(ax, contour, CURVES[1], CURVES[5], TWO_SIGMA_BAND, 0.5),
    }
    entries, is_excluded = band_entries(artists), contour.margins["observed"] > 0
    for name, kept, face in (("excluded", is_excluded, GUIDE), ("allowed", ~is_excluded, "none")):
        if points:
            style: Any = {"ms": pt(2.2), "mec": GUIDE, "mfc": face, "mew": pt(0.5), "zorder": 1}
            artists[name] = ax.plot(*contour.places[kept].T, "o", **style)[0]
    if points:
        entries["Excluded point"] = artists["excluded"]
    ax.update_datalim(contour.places)
    for set_scale in compress((ax.set_xscale, ax.set_yscale), contour.is_log):
        set_scale("log")
    ax.margins(0.02)
    ax.autoscale_view()
    label_axes(ax, xlabel or literal(contour.x), ylabel or literal(contour.y))
    title = ", ".join(filter(None, [f"{level(contour.cl)} CL", literal(contour.selection)]))
    if is_excluded.all() or not is_excluded.any():
        title += f"\n{'Every' if is_excluded.any() else 'No'} point is excluded"
    add_legend(ax, entries, title=title)
    return Drawing(ax, artists)


def _joined(pieces: tuple[Floats, ...]) -> Floats:
    """The x and y of one line with gaps."""
    gap = np.full((1, 2), np.nan)
    return np.concatenate([gap, *(part for piece in pieces for part in (piece, gap))]).T


def _fill_between(
    ax: Axes, contour: ContourResult, outer: str, inner: str, colour: str, zorder: float
) -> PathPatch:
    """Fill what ``outer`` excludes and ``inner`` does not. A reversed outline cuts a hole."""
    scratch = Figure().add_subplot()
    rings = _outlines(scratch, contour, outer)
    rings += [ring[::-1] for ring in _outlines(scratch, contour, inner)]
    path = Path.make_compound_path(*(Path(ring, closed=True) for ring in rings))
    patch = PathPatch(path, facecolor=colour, linewidth=0, zorder=zorder)
    ax.add_artist(patch)
    return patch


def _outlines(scratch: Axes, contour: ContourResult, curve: str) -> list[Floats]:
    """The excluded area. Unlike the contour, its outline follows the edge of the grid too."""
    x, y = flattened(contour.places, contour.is_log).T
    mesh = Triangulation(x, y, contour.triangles)
    filled = scratch.tricontourf(mesh, contour.margins[curve], [0, 100])
    path = filled.get_paths()[0]
    starts = np.flatnonzero(path.codes == Path.MOVETO)
    rings = np.split(np.array(path.vertices), starts)[1:]
    return [unflattened(ring, contour.is_log) for ring in rings]


def _along_a_line(result: GridResult, ax: Axes, xlabel: str | None, ylabel: str | None) -> Drawing:
    (label,) = result.coordinates.varying()
    has_limits = any(point.limit for point in result.points)
    estimates = [point.limit if has_limits else point.cls for point in result.points]
    pairs = zip(result.coordinates.numbers(label), estimates, strict=True)
    rows = sorted((x, found.observed, *found.expected) for x, found in pairs if found)
    if len(rows) < 2:
        raise InputError("a curve needs results at two points or more")
    columns = np.transpose(rows)
    artists = draw_bands(ax, columns[0], columns[1], columns[2:])
    height = result.test_poi if has_limits else 1 - result.cl
    artists["level"] = mark_level(ax, height, f"{height:.3g}", color=RED)
    ax.margins(x=0.02)
    lowest, highest = ax.dataLim.intervaly
    if not has_limits or highest > _LOG_FROM * lowest:
        ax.set_yscale("log")
    else:
        ax.set_ylim(bottom=0)
    if not has_limits:
        ax.set_ylim(min(max(columns[1:].min(), _SMALLEST_CLS_SHOWN), height / 2), 1.2)
    name = rf"{level(result.cl)} CL limit on $\mu$" if has_limits else CLS
    label_axes(ax, xlabel or literal(label), ylabel or name)
    add_legend(ax, band_entries(artists))
    return Drawing(ax, artists)
