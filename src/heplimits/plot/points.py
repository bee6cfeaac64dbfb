"""Data as points with Poisson error bars."""

import re
from collections.abc import Sequence
from typing import Any

import mplhep
import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import ErrorbarContainer
from numpy.typing import ArrayLike

from heplimits.arrays import Floats, as_floats
from heplimits.errors import InputError
from heplimits.histograms import reading
from heplimits.histograms.deviations import bar_ends
from heplimits.histograms.record import EDGE_TOLERANCE, Histogram
from heplimits.levels import ONE_SIGMA
from heplimits.plot.canvas import Drawing, axes_for, label_axes
from heplimits.plot.legends import add_legend
from heplimits.plot.sizes import pt
from heplimits.plot.text import literal

_UNIT = re.compile(r"\[([^][]+)\]\s*$")
_LONGEST_CATEGORY = 22
_MOST_CATEGORIES_NAMED = 40
_CHARACTERS_ACROSS = 36
"""Of tick labels that fit side by side."""


def errorbars(
    histogram: Any,
    *,
    ax: Axes | None = None,
    method: str = "garwood",
    cl: float = ONE_SIGMA,
    density: bool = False,
    per_width: float | None = None,
    range: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    flow: reading.Flow = "drop",
    log: bool = False,
    color: str = "black",
    label: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> Drawing:
    """A histogram as points with error bars, empty bins included. The artist is ``"data"``.

    Args:
        histogram: Anything that `hl.histogram` takes, as do ``range``, ``mask`` and ``flow``.
        ax: Where to draw; by default in a new figure.
        method: One of `hl.poisson.error_bars`. With weights, the bar is that of the effective
            count, scaled back; where weights cancel it is ``+- sqrt(sum w^2)``.
        cl: The level of the bars.
        density: Scale heights and bars to an area of 1.
        per_width: Scale each bin to this width, as uneven bins need.
        log: Use a logarithmic y axis.
        color: Of the points.
        label: An entry for the legend.
        xlabel: In place of the histogram's own label.
        ylabel: In place of "Events / bin".
    """
    data = reading.histogram(histogram, range=range, mask=mask, flow=flow)
    factors, unit = height_factors(data, density=density, per_width=per_width)
    ends = bar_ends(data, method=method, cl=cl)
    ax = axes_for(ax)
    points = draw_points(ax, data, data.counts * factors, np.multiply(ends, factors), color)
    set_heights(ax, np.multiply((data.counts, ends[1]), factors)[:, ~data.masked], log=log)
    set_bin_axis(ax, data, xlabel)
    shade_masks(ax, data)
    label_axes(ax, None, unit if ylabel is None else ylabel)
    if label is not None:
        add_legend(ax, {label: points})
    return Drawing(ax, {"data": points})


def height_factors(
    data: Histogram, *, density: bool, per_width: float | None
) -> tuple[Floats, str]:
    """What turns each bin's count into its height, and the label of such heights."""
    found = _UNIT.search(data.label)
    unit = f" {literal(found[1])}" if found else ""
    if density and per_width is not None:
        raise InputError("give density or per_width, not both")
    if density:
        if (total := data.counts.sum()) <= 0:
            raise InputError(f"a histogram whose sum is {total:g} has no density")
        return 1 / (total * data.widths), "Density" + (f" [1 /{unit}]" if unit else "")
    if per_width is not None:
        if (width := as_floats(per_width, "per_width", like=0.0).item()) <= 0:
            raise InputError(f"per_width must be positive, but is {width:g}")
        return width / data.widths, f"Events / {width:.4g}{unit}"
    per = f"{data.widths.mean():.4g}{unit}" if unit and is_even(data) else "bin"
    if data.is_gaussian:
        return np.ones(len(data)), "Measured value"
    return np.ones(len(data)), "Events" if data.categories else f"Events / {per}"


def is_even(data: Histogram) -> bool:
    """Whether all bins have one width."""
    return bool(np.ptp(data.widths) <= 2 * EDGE_TOLERANCE * data.widths.min())


def draw_points(
    ax: Axes, data: Histogram, heights: Floats, ends: Floats, color: str = "black"
) -> ErrorbarContainer:
    """Points at ``heights``, with bars to the two rows of ``ends``, and across uneven bins."""
    heights = np.where(data.masked, np.nan, heights)
    size = pt(np.clip(200 / len(data), 2.0, 3.8))
    [drawn] = mplhep.histplot(
        heights,
        data.edges,
        yerr=np.maximum([heights - ends[0], ends[1] - heights], 0.0),
        xerr=not is_even(data),
        histtype="errorbar",
        flow="none",
        ax=ax,
        color=color,
        marker="o",
        markersize=size,
        elinewidth=size / 4,
        zorder=3,
    )
    container: ErrorbarContainer = drawn.errorbar
    return container


def set_heights(ax: Axes, heights: Floats, *, log: bool) -> None:
    """Fit the y axis to all that is drawn: from 0, or in the logarithm from below ``heights``."""
    positive = heights[heights > 0]
    if log and len(positive):
        ax.set_yscale("log")
        # A model's far tail must not squeeze the data into a corner.
        bottom = max(positive.min() / 3, 1e-9 * positive.max())
        ax.set_ylim(bottom, ax.dataLim.y1 * (ax.dataLim.y1 / bottom) ** 0.05)
    else:
        low, high = min(ax.dataLim.y0, 0.0), max(ax.dataLim.y1, 0.0)
        margin = 0.06 * (high - low) or 1.0
        # A point at 0 would be cut in half by the frame.
        below = 1.0 if low < -1e-9 * high else 0.4 if (heights == 0).any() else 0.0
        ax.set_ylim(low - margin * below, high + margin)


def set_bin_axis(ax: Axes, data: Histogram, xlabel: str | None) -> None:
    """Fit the x axis to the bins, and give it their label and names."""
    ax.set_xlim(data.edges[0], data.edges[-1])
    label_axes(ax, (literal(data.label) or None) if xlabel is None else xlabel, None)
    if data.categories:
        names = [literal(name, longest=_LONGEST_CATEGORY) for name in data.categories]
        name_ticks(ax, data.centres, names)


def shade_masks(ax: Axes, data: Histogram) -> None:
    """Grey out the bins that are left out."""
    changes = np.flatnonzero(np.diff(data.masked, prepend=False, append=False))
    for low, high in data.edges[changes].reshape(-1, 2):
        ax.axvspan(low, high, color="0.93", linewidth=0, zorder=0.1)


def name_ticks(ax: Axes, places: Floats, names: Sequence[str]) -> None:
    """Put ``names`` along the x axis, upright if they would otherwise collide."""
    step = -(-len(names) // _MOST_CATEGORIES_NAMED)
    labels = names[::step]
    nearest = np.diff(places[::step]).min(initial=np.inf) / np.ptp(ax.get_xlim())
    is_crowded = max(map(len, labels)) > _CHARACTERS_ACROSS * nearest
    size = pt(min(8.5, 215 * nearest))
    ax.set_xticks(places[::step], labels, rotation=90 * is_crowded, fontsize=size)
    ax.tick_params(axis="x", which="both", length=0)
