"""Data against a model."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from heplimits.errors import check_choice
from heplimits.histograms.deviations import bar_ends
from heplimits.inference.fit import FitResult
from heplimits.inference.prediction import Prediction, prediction
from heplimits.models.binned import BinnedModel
from heplimits.plot.canvas import Drawing, axes_for, label_axes, panel_under
from heplimits.plot.colours import GUIDE
from heplimits.plot.legends import add_legend
from heplimits.plot.panels import PANELS
from heplimits.plot.points import draw_points, height_factors, name_ticks, set_bin_axis, set_heights
from heplimits.plot.spectrum import Spectrum, spectrum_of
from heplimits.plot.stacks import draw_band, draw_stack
from heplimits.plot.text import literal

_LOG_FROM = 100.0
"""The ratio of the largest yield to the smallest, from which a stack's axis is logarithmic."""


def fit(
    result: FitResult | BinnedModel | Prediction,
    *,
    ax: Axes | None = None,
    panel_ax: Axes | None = None,
    panel: Literal["ratio", "pull"] | None = "ratio",
    channel: str | Sequence[str] | None = None,
    edges: ArrayLike | None = None,
    method: str = "garwood",
    per_width: float | None = None,
    log: bool | None = None,
    labels: Mapping[str, str] | None = None,
    xlabel: str | None = None,
) -> Drawing:
    """The data against a fit, or against a model before any fit, with its correlated band.

    The artists are ``"data"``, ``"total"``, ``"band"``, ``"samples"`` (a dict) and the panel's.

    Args:
        result: The result of `hl.fit` or `hl.prediction`, or a model.
        ax: Where to draw; by default in a new figure.
        panel_ax: Where to draw the panel; by default in the lower part of ``ax``.
        panel: ``"ratio"``, ``"pull"`` or None. Pulls come from exact Poisson tails.
        channel: One channel or several, which are drawn end to end; by default all.
        edges: The edges of the bins, which a workspace does not record.
        method: Of the data's bars: one of `hl.poisson.error_bars`.
        per_width: Scale each bin to this width.
        log: Use a logarithmic y axis; by default if a stack spans more than two decades.
        labels: Legend entries in place of the samples' names. These may hold mathematics.
        xlabel: In place of the histogram's own label.
    """
    if panel is not None:
        check_choice("panel", panel, PANELS)
    expected = result if isinstance(result, Prediction) else prediction(result)
    spectrum = spectrum_of(expected, channel, edges)
    for name in labels or {}:
        check_choice("sample", name, spectrum.samples)
    data, total, errors = spectrum.data, spectrum.total, spectrum.errors
    factors, ylabel = height_factors(data, density=False, per_width=per_width)
    ends = np.array(bar_ends(data, method=method))
    ax = axes_for(ax, aspect=0.8 if panel is None else 1.0)
    artists: dict[str, Any] = {
        "samples": draw_stack(ax, spectrum, factors),
        "total": ax.stairs(total * factors, data.edges, baseline=None, color="black", lw=0.8),
        "band": draw_band(ax, data.edges, (total - errors) * factors, (total + errors) * factors),
        "data": draw_points(ax, data, data.counts * factors, ends * factors),
    }
    heights = (total * factors)[total > 0]
    if log is None:
        log = bool(len(heights) and heights.max() > _LOG_FROM * heights.min())
    set_heights(ax, np.append(heights, data.counts * factors), log=log)
    label_axes(ax, None, ylabel)
    if panel is not None:
        panel_ax = panel_under(ax) if panel_ax is None else axes_for(panel_ax)
        artists |= PANELS[panel](panel_ax, spectrum, ends)
    _set_x_axes([ax] if panel is None or panel_ax is None else [ax, panel_ax], spectrum, xlabel)
    names = {name: (labels or {}).get(name, literal(name)) for name in artists["samples"]}
    entries = {"Data": artists["data"]}
    for name, artist in artists["samples"].items():
        # Trailing spaces keep apart labels that would otherwise be one entry.
        entries[names[name] + " " * len(entries) * (names[name] in entries)] = artist
    if np.nan_to_num(errors).any():
        entries[f"{'Post' if expected.after_fit else 'Pre'}-fit uncertainty"] = artists["band"]
    add_legend(ax, entries)
    return Drawing(ax, artists, None if panel is None else panel_ax)


def _set_x_axes(column: list[Axes], spectrum: Spectrum, xlabel: str | None) -> None:
    """Give all axes of the ``column`` the bins' range, and the lowest their labels."""
    data, lowest = spectrum.data, column[-1]
    set_bin_axis(lowest, data, xlabel)
    if spectrum.channels:
        places = np.mean(list(spectrum.channels.values()), axis=1)
        name_ticks(lowest, places, tuple(spectrum.channels))
    elif not data.categories and np.array_equal(data.centres, np.arange(len(data))):
        lowest.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    for ax in column:
        ax.set_xlim(data.edges[0], data.edges[-1])
        if spectrum.channels or data.categories:
            ax.tick_params(axis="x", which="both", length=0)
        if len(spectrum.channels) < len(data):
            for start, _ in list(spectrum.channels.values())[1:]:
                ax.plot(
                    [start] * 2,
                    [0, 1 if ax is lowest else 0.6],
                    ":",
                    color=GUIDE,
                    lw=0.8,
                    transform=ax.get_xaxis_transform(),
                )
    if len(column) > 1:
        lowest.figure.align_ylabels(column)
