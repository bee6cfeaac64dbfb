"""Legends that cover no data."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.path import Path

from heplimits.arrays import Floats

_GAP = 0.02
"""Between the legend and the data, as a part of the axes."""
_LEAST_LEFT_FOR_DATA = 0.35
_POINTS_ON_A_PATH = 400


class _Place(NamedTuple):
    corner: str
    columns: int


_PLACES = (
    _Place("upper right", 1),
    _Place("upper left", 1),
    _Place("upper right", 2),
    _Place("upper left", 2),
    _Place("upper center", 3),
)


def add_legend(
    ax: Axes, entries: Mapping[str, Any], *, title: str | None = None, corner: str | None = None
) -> Legend:
    """A legend of ``entries``, label to artist, in ``ax``. Call this last.

    Unless a ``corner`` is known to be empty, it goes where it needs the y axis stretched least,
    and the axis is then stretched that much. Entries of an earlier plot on the axes are kept.
    """
    if (earlier := ax.get_legend()) is not None:
        entries = {**getattr(earlier, "heplimits_entries", {}), **entries}
    if corner is not None:
        return _legend(ax, entries, title, _Place(corner, 1))
    figure = ax.get_figure(root=True)
    if figure is not None and (engine := figure.get_layout_engine()) is not None:
        engine.execute(figure)
    points = _drawn_points(ax)
    stretches: dict[_Place, float] = {}
    for place in _PLACES:
        stretches[place] = _stretch(ax, _legend(ax, entries, title, place), points)
        if stretches[place] == 1:
            break
    best = min(stretches, key=stretches.__getitem__)
    stretch = min(stretches[best], 1 / _LEAST_LEFT_FOR_DATA)
    top = (ax.transAxes + ax.transData.inverted()).transform((0, stretch))[1]
    if stretch > 1 and np.isfinite(top):
        ax.set_ylim(top=top)
    return _legend(ax, entries, title, best)


def _legend(ax: Axes, entries: Mapping[str, Any], title: str | None, place: _Place) -> Legend:
    legend = ax.legend(
        list(entries.values()),
        list(entries),
        title=title,
        loc=place.corner,
        ncols=place.columns,
        frameon=False,
        fontsize="small",
        title_fontsize="small",
        alignment="left",
        handlelength=1.8,
        handletextpad=0.5,
        labelspacing=0.3,
        columnspacing=1.0,
    )
    legend.set_in_layout(False)
    legend.heplimits_entries = entries  # type: ignore[attr-defined]
    return legend


def _stretch(ax: Axes, legend: Legend, points: Floats) -> float:
    """By what factor the y axis must grow for all ``points`` to pass under ``legend``."""
    box = legend.get_window_extent().transformed(ax.transAxes.inverted())
    if box.width > 1 or box.y0 <= _GAP:
        return np.inf
    beneath = (box.x0 - _GAP < points[:, 0]) & (points[:, 0] < box.x1 + _GAP)
    return max(1.0, float(points[beneath, 1].max(initial=0.0)) / (box.y0 - _GAP))


def _drawn_points(ax: Axes) -> Floats:
    """Points along all that is drawn in data coordinates, as parts of the axes."""
    parts = [np.empty((0, 2))]
    for path in _paths(ax):
        corners = (
            path.vertices if path.codes is None else path.vertices[path.codes != Path.CLOSEPOLY]
        )  # type: ignore[index]
        outline = Path(np.asarray(corners, dtype=float).reshape(-1, 2))
        if len(outline):
            steps = max(1, _POINTS_ON_A_PATH // len(outline))
            parts.append(np.asarray(outline.interpolated(steps).vertices))
    with np.errstate(all="ignore"):
        points = (ax.transData - ax.transAxes).transform(np.concatenate(parts))
    return np.asarray(points[np.isfinite(points).all(axis=1)])


def _paths(ax: Axes) -> Iterator[Path]:
    for line in ax.lines:
        if line.get_transform() is ax.transData:
            yield Path(line.get_xydata())
        elif line.get_transform() is ax.get_yaxis_transform(which="grid"):
            yield Path(np.column_stack([ax.get_xlim(), line.get_ydata()]))
    for patch in ax.patches:
        if patch.get_data_transform() is ax.transData:
            yield patch.get_patch_transform().transform_path(patch.get_path())
    for collection in ax.collections:
        if collection.get_transform() is ax.transData:
            yield from collection.get_paths()
