"""Legends, and room for labels, that cover no data."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.path import Path
from matplotlib.transforms import Bbox

from heplimits.arrays import Floats
from heplimits.plot.sizes import SMALL, pt

Corner = Literal["upper right", "upper left", "upper center", "lower right"]

_GAP = 0.02
"""Between the legend and the data, as a part of the axes."""
_LEAST_LEFT_FOR_DATA = 0.3
_POINTS_ON_A_PATH = 400
_CONTENTS = "heplimits_contents"


class _Contents(NamedTuple):
    entries: Mapping[str, Any]
    title: str | None


class _Place(NamedTuple):
    corner: Corner
    columns: int = 1
    top: float = 1.0


_PLACES = (
    _Place("upper right"),
    _Place("upper left"),
    _Place("upper center"),
    _Place("upper right", 2),
    _Place("upper left", 2),
    _Place("upper center", 3),
)


def add_legend(
    ax: Axes, entries: Mapping[str, Any], *, title: str | None = None, corner: Corner | None = None
) -> None:
    """A legend of ``entries``, label to artist, in ``ax``. Call this last.

    It is placed by `make_room`, unless a ``corner`` is known to be empty. Entries of an earlier
    plot on the axes are kept.
    """
    earlier = getattr(ax.get_legend(), _CONTENTS, _Contents({}, None))
    contents = _Contents({**earlier.entries, **entries}, title or earlier.title)
    legend = _legend(ax, contents, _Place(corner or "upper right"))
    if corner is None:
        setattr(legend, _CONTENTS, contents)
        make_room(ax)


def make_room(ax: Axes) -> None:
    """Stretch the y axis until the data pass under the legend and any label at the top.

    The legend goes where that takes the least stretching.
    """
    figure = ax.get_figure(root=True)
    if figure is not None and (engine := figure.get_layout_engine()) is not None:
        engine.execute(figure)
    points, labels = _drawn_points(ax), _labels_inside(ax)
    stretch = max((_stretch(box, points) for box in labels), default=1.0)
    if (contents := getattr(ax.get_legend(), _CONTENTS, None)) is not None:
        place, needed = _best_place(ax, contents, points, labels)
        setattr(_legend(ax, contents, place), _CONTENTS, contents)
        stretch = max(stretch, needed)
    stretch = min(stretch, 1 / _LEAST_LEFT_FOR_DATA)
    with np.errstate(over="ignore"):
        top = (ax.transAxes + ax.transData.inverted()).transform((0, stretch))[1]
    if stretch > 1 and np.isfinite(top):
        ax.set_ylim(top=top)


def _best_place(
    ax: Axes, contents: _Contents, points: Floats, labels: Sequence[Bbox]
) -> tuple[_Place, float]:
    tops = [1.0, min(box.y0 for box in labels)] if labels else [1.0]
    stretches: dict[_Place, float] = {}
    for place in (place._replace(top=top) for top in tops for place in _PLACES):
        box = _box(ax, _legend(ax, contents, place))
        is_blocked = box.width > 1 or any(box.overlaps(label) for label in labels)
        stretches[place] = np.inf if is_blocked else _stretch(box, points)
        if stretches[place] == 1:
            break
    return min(stretches.items(), key=lambda item: item[1])


def _legend(ax: Axes, contents: _Contents, place: _Place) -> Legend:
    legend = ax.legend(
        list(contents.entries.values()),
        list(contents.entries),
        title=contents.title,
        loc=place.corner,
        bbox_to_anchor=(0, 0, 1, place.top),
        ncols=place.columns,
        frameon=False,
        fontsize=pt(SMALL),
        title_fontsize=pt(SMALL),
        alignment="left",
        numpoints=1,
        borderpad=0.4,
        borderaxespad=max(0.6, rcParams["ytick.major.size"] / pt(SMALL)),
        handlelength=1.8,
        handletextpad=0.5,
        labelspacing=0.3,
        columnspacing=1.0,
    )
    legend.set_in_layout(False)
    return legend


def _box(ax: Axes, artist: Artist) -> Bbox:
    return artist.get_window_extent().transformed(ax.transAxes.inverted())


def _labels_inside(ax: Axes) -> list[Bbox]:
    """Texts that keep their place in the upper half of the axes, whatever its limits are."""
    fixed = (
        text
        for text in (*ax.texts, *ax.artists)
        if text.get_transform().contains_branch(ax.transAxes)
    )
    boxes = (_box(ax, text) for text in fixed)
    return [box for box in boxes if box.width and 0.5 < box.y0 < 1 and box.x0 < 1]


def _stretch(box: Bbox, points: Floats) -> float:
    """By what factor the y axis must grow for all ``points`` to pass under ``box``."""
    if box.y0 <= _GAP:
        return np.inf
    beneath = (box.x0 - _GAP < points[:, 0]) & (points[:, 0] < box.x1 + _GAP)
    # What runs off the top is drawn only as far as that.
    highest = min(float(points[beneath, 1].max(initial=0.0)), 1.0)
    return max(1.0, highest / (box.y0 - _GAP))


def _drawn_points(ax: Axes) -> Floats:
    """Points along all that is drawn in data coordinates, as parts of the axes."""
    parts = [np.empty((0, 2))]
    for path in _paths(ax):
        corners = np.asarray(path.vertices, dtype=float).reshape(-1, 2)
        if path.codes is not None:
            corners = corners[np.asarray(path.codes) != Path.CLOSEPOLY]
        if len(corners):
            steps = max(1, _POINTS_ON_A_PATH // len(corners)) if len(corners) > 2 else 20
            parts.append(np.asarray(Path(corners).interpolated(steps).vertices))
    with np.errstate(all="ignore"):
        points = (ax.transData - ax.transAxes).transform(np.concatenate(parts))
    return np.asarray(points[np.isfinite(points).all(axis=1)])


def _paths(ax: Axes) -> Iterator[Path]:
    for line in ax.lines:
        if line.get_transform() is ax.transData:
            yield Path(line.get_xydata())
        elif line.get_transform() is ax.get_yaxis_transform(which="grid"):
            across = np.linspace(*ax.get_xlim(), 50)
            yield Path(np.column_stack([across, np.resize(line.get_ydata(), len(across))]))
    for patch in ax.patches:
        if patch.get_data_transform() is ax.transData:
            yield patch.get_patch_transform().transform_path(patch.get_path())
    for collection in ax.collections:
        if collection.get_transform() is ax.transData:
            yield from collection.get_paths()
