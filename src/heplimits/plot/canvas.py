"""The axes that a plot is drawn on, and the record of what was drawn."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import matplotlib as mpl
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from heplimits.errors import InputError
from heplimits.files import PathLike, replacing
from heplimits.plot.formats import METADATA, plot_format
from heplimits.plot.legends import make_room
from heplimits.plot.sizes import pt

T = TypeVar("T")

_INCHES_WIDE = 4.0
"""With type of 10 points, which is then 8.5 points in a journal's column of 8.6 cm."""
_PIXELS_WIDE = 1200
_PANEL_SHARE = 0.28


@dataclass(frozen=True, eq=False, repr=False)
class Drawing:
    """A plot: its ``axes``, its ``artists`` by name, and the ``panel`` below it, if it has one."""

    axes: Axes
    artists: Mapping[str, Any]
    panel: Axes | None = None

    @property
    def figure(self) -> Figure:
        """The whole figure."""
        figure = self.axes.get_figure(root=True)
        assert figure is not None
        return figure

    def make_room(self) -> None:
        """After adding a label at the top of the axes, move the data and the legend clear of it."""
        make_room(self.axes)

    def save(self, path: PathLike, *, dpi: float | None = None) -> None:
        """Write the figure as PDF, PNG or SVG. A PNG is 1200 pixels wide, unless ``dpi`` is set."""
        kind = plot_format(path)
        dpi = dpi or _PIXELS_WIDE / self.figure.get_figwidth()
        # Publishers refuse the Type 3 fonts that matplotlib embeds by default.
        settings: Any = {"pdf.fonttype": 42, "svg.hashsalt": "heplimits"}
        with replacing(path) as scratch, mpl.rc_context(settings):
            self.figure.savefig(scratch, format=kind, dpi=dpi, metadata=METADATA[kind])

    def __repr__(self) -> str:
        return f"<Drawing of {', '.join(map(repr, self.artists))}>"


def axes_for(ax: Axes | None, *, aspect: float = 0.8) -> Axes:
    """``ax``, or the axes of a new figure whose height is ``aspect`` times its width."""
    if ax is None:
        width = pt(_INCHES_WIDE)
        ax = plt.figure(figsize=(width, aspect * width), layout="constrained").add_subplot()
        _set_ticks(ax)
    elif not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib Axes, but got {type(ax).__name__}")
    return ax


def panel_under(ax: Axes) -> Axes:
    """New axes that take the lower part of the place of ``ax``, and share its x axis."""
    place = ax.get_subplotspec()
    if place is None:
        raise InputError("these axes are in no grid, so give the panel its own with panel_ax=")
    grid = place.subgridspec(2, 1, height_ratios=(1 - _PANEL_SHARE, _PANEL_SHARE), hspace=0.03)
    ax.set_subplotspec(grid[0])
    ax.tick_params(labelbottom=False)
    panel = ax.figure.add_subplot(grid[1], sharex=ax)
    if ax.xaxis.get_tick_params().get("direction") == "in":
        _set_ticks(panel)
    return panel


def label_axes(ax: Axes, x: str | None, y: str | None) -> None:
    """Label the axes at their far ends, as is usual in particle physics. None leaves one as is."""
    if x is not None:
        ax.set_xlabel(x, loc="right")
        ax.xaxis.get_offset_text().set(x=0, ha="left")  # A power of ten would cover the label.
    if y is not None:
        ax.set_ylabel(y, loc="top")


def expect(result: object, kind: type[T], source: str) -> T:
    """Refuse a ``result`` of the wrong kind, saying which function gives the right one."""
    if not isinstance(result, kind):
        raise InputError(f"this plot needs the result of {source}, not a {type(result).__name__}")
    return result


def labelled(results: object, kind: type[T], source: str) -> dict[str, T]:
    """Several results by their labels. One alone has an empty label."""
    several = results if isinstance(results, Mapping) and results else {"": results}
    return {str(label): expect(result, kind, source) for label, result in several.items()}


class _TickLabels(ScalarFormatter):
    """Sets only the power of ten as mathematics, which is slow to lay out for every tick."""

    def get_offset(self) -> str:
        before = self.get_useMathText()
        self.set_useMathText(True)
        text = super().get_offset()
        self.set_useMathText(before)
        return text


def _set_ticks(ax: Axes) -> None:
    # Matplotlib's own choice lets labels such as -0.75 run into each other.
    ax.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    for axis in (ax.xaxis, ax.yaxis):
        if isinstance(axis.get_major_formatter(), ScalarFormatter):
            # A style without a minus sign in its text gets one from the mathematics.
            axis.set_major_formatter(
                _TickLabels(useMathText=not plt.rcParams["axes.unicode_minus"])
            )
    ax.minorticks_on()
    ax.tick_params(which="both", direction="in", top=True, right=True)
    ax.tick_params(axis="x", pad=pt(5.5))  # Clear of the lowest y label.
    ax.set_axisbelow(False)
