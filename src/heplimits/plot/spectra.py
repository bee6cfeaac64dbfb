"""Data against a model."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from heplimits.arrays import Floats
from heplimits.errors import InputError, check_choice
from heplimits.histograms.deviations import bar_ends
from heplimits.inference.fit import FitResult
from heplimits.inference.prediction import Prediction, prediction
from heplimits.models.base import Model
from heplimits.models.peak.base import PeakModel
from heplimits.plot.canvas import Drawing, axes_for, label_axes, panel_under
from heplimits.plot.colours import HATCH
from heplimits.plot.curves import draw_curves, has_wide_peaks
from heplimits.plot.legends import add_legend
from heplimits.plot.panels import PANELS
from heplimits.plot.points import (
    draw_points,
    height_factors,
    is_even,
    name_ticks,
    set_bin_axis,
    set_heights,
    shade_masks,
)
from heplimits.plot.sizes import pt
from heplimits.plot.spectrum import Spectrum, spectrum_of
from heplimits.plot.stacks import draw_steps
from heplimits.plot.text import literal, measured, symbol

_LOG_FROM = 50.0
"""The ratio of the largest background to the smallest, from which the axis is logarithmic."""


def fit(
    result: FitResult | Model | Prediction,
    *,
    ax: Axes | None = None,
    panel_ax: Axes | None = None,
    panel: Literal["auto", "ratio", "pull"] | None = "auto",
    channel: str | Sequence[str] | None = None,
    edges: ArrayLike | None = None,
    bins: ArrayLike | None = None,
    method: str = "garwood",
    per_width: float | None = None,
    log: bool | None = None,
    band: bool | None = None,
    stack: bool | None = None,
    show: str | Sequence[str] | None = None,
    labels: Mapping[str, str] | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> Drawing:
    """The data against a fit, or against a model before any fit, with its correlated band.

    The artists are ``"data"``, ``"total"``, ``"band"``, ``"samples"`` (a dict) and the panel's.

    Args:
        result: The result of `hl.fit` or `hl.prediction`, or a model.
        ax: Where to draw; by default in a new figure.
        panel_ax: Where to draw the panel; by default in the lower part of ``ax``.
        panel: ``"ratio"``, ``"pull"`` or None; by default pulls for a peak model, and
            otherwise the ratio. Both compare each bin with the model's integral over it.
        channel: One channel or several, which are drawn end to end; by default all.
        edges: The edges of the bins, which a workspace does not record.
        bins: For an unbinned fit, the number of bins in which to show the events, or their edges.
        method: Of the data's bars: one of `hl.poisson.error_bars`.
        per_width: Scale each bin to this width. Curves over uneven bins use the narrowest.
        log: Use a logarithmic y axis; by default if the background spans a factor of 50.
        band: Draw the model's uncertainty; by default unless a peak model's density touches 0,
            where parabolic errors mean nothing.
        stack: Draw a peak model as stacked bins, not as curves; by default if a peak is far
            narrower than its bin. Other models are always stacked.
        show: The parameters whose fitted values the legend gives; by default a peak's yield.
        labels: Text in place of the names of samples, channels and parameters. It may hold
            mathematics.
        xlabel: In place of the histogram's own label.
        ylabel: In place of "Events / bin".
    """
    if isinstance(result, Prediction) and bins is not None:
        raise InputError("a prediction has its bins already; give bins= to hl.prediction")
    expected = result if isinstance(result, Prediction) else prediction(result, bins=bins)
    model, spectrum = expected.model, spectrum_of(expected, channel, edges)
    data, peak = spectrum.data, model if isinstance(model, PeakModel) else None
    if panel is not None:
        check_choice("panel", panel, ("auto", *PANELS))
    names = _names([*spectrum.samples, *model.channels, *model.parameters.names], labels or {})
    if peak:
        names |= {name: name.capitalize().replace("_", " ") for name in spectrum.samples}
        names |= labels or {}
    if show is None:
        show = [peak.poi] if peak and peak.poi and isinstance(result, FitResult) else []
    title = _fitted_values(result, [show] if isinstance(show, str) else show, names)
    if band is False or (band is None and peak and peak.zero_yields(expected.values)):
        spectrum = spectrum._replace(errors=np.zeros(len(data)))
    if peak and stack is None:
        stack = not has_wide_peaks(peak, expected.values, data.edges)
    curved = None if stack else peak
    if curved and per_width is None and not is_even(data):
        per_width = data.widths.min()
    factors, unit = height_factors(data, density=False, per_width=per_width)
    ends = np.array(bar_ends(data, method=method))
    log = _spans_decades(spectrum, factors) if log is None else log

    longest = max(len(names[name]) for name in spectrum.channels) if spectrum.channels else 0
    upright_names = 0.012 * longest if len(spectrum.channels) > 3 else 0.0
    ax = axes_for(ax, aspect=(0.8 if panel is None else 1.0) + min(upright_names, 0.3))
    if curved:
        artists = draw_curves(ax, curved, expected, spectrum, factors[0] * data.widths[0])
    else:
        artists = draw_steps(ax, spectrum, factors, log=log)
    artists["data"] = draw_points(ax, data, data.counts * factors, ends * factors)
    set_heights(ax, _heights_to_show(spectrum, factors), log=log)
    label_axes(ax, None, unit if ylabel is None else ylabel)
    column = [ax]
    if panel is not None:
        column.append(panel_under(ax) if panel_ax is None else axes_for(panel_ax))
        kind = panel if panel != "auto" else "pull" if peak or data.is_gaussian else "ratio"
        artists |= PANELS[kind](column[1], spectrum, ends)
    _set_x_axes(column, spectrum, xlabel, names)

    entries = _entries(
        artists, spectrum, names, after_fit=expected.after_fit, is_curve=bool(curved)
    )
    add_legend(ax, entries, title=title)
    return Drawing(ax, artists, column[1] if panel else None)


def _entries(
    artists: Mapping[str, Any],
    spectrum: Spectrum,
    names: Mapping[str, str],
    *,
    after_fit: bool,
    is_curve: bool,
) -> dict[str, Any]:
    entries = {"Data": artists["data"]}
    stage = "Post-fit" if after_fit else "Pre-fit"
    if is_curve or not spectrum.samples:
        is_shaded = is_curve and spectrum.has_errors
        total = (artists["band"], artists["total"]) if is_shaded else artists["total"]
        entries["Fit" if after_fit else "Model"] = total
    for name, artist in artists["samples"].items():
        label = names.get(name, name)
        # Trailing spaces keep apart labels that would otherwise be one entry.
        entries[label + " " * len(entries) * (label in entries)] = artist
    if spectrum.has_errors and not is_curve:
        entries[f"{stage} unc."] = artists["band"]
    return entries


def _names(known: Sequence[str], labels: Mapping[str, str]) -> dict[str, str]:
    for name in labels:
        check_choice("sample, channel or parameter", name, known)
    return {name: symbol(name, longest=26) for name in known} | dict(labels)


def _fitted_values(result: object, show: Sequence[str], names: Mapping[str, str]) -> str | None:
    if not show:
        return None
    if not isinstance(result, FitResult):
        raise InputError("show= needs the result of hl.fit")
    lines = []
    for name in show:
        index, minos = result.model.parameters.index(name), result.minos.get(name)
        value, error = result.values.array[index], result.errors.array[index]
        ends = None if minos is None else (minos.lower, minos.upper)
        lines.append(f"{names.get(name, literal(name))} = {measured(value, error, ends)}")
    return "\n".join(lines)


def _spans_decades(spectrum: Spectrum, factors: Floats) -> bool:
    signal = sum(spectrum.samples.get(name, 0.0) for name in spectrum.signals)
    background = (spectrum.total - signal) * factors
    # A far tail in which no event is expected does not call for more decades.
    lowest = max(np.nanmin(background), 0.3 * np.min(spectrum.data.scales * factors))
    return not spectrum.data.is_gaussian and bool(np.nanmax(background) > _LOG_FROM * lowest)


def _heights_to_show(spectrum: Spectrum, factors: Floats) -> Floats:
    """The data, and the model down to a small part of one event."""
    data, total = spectrum.data, spectrum.total * factors
    one_event = min(np.min(data.scales * factors), np.nanmax(total))
    floor = np.where(data.counts > 0, 1e-3, 0.05) * one_event
    return np.append(total.clip(floor), data.counts * factors)


def _set_x_axes(
    column: list[Axes], spectrum: Spectrum, xlabel: str | None, names: Mapping[str, str]
) -> None:
    """Give all axes of the ``column`` the bins' range, and the lowest their labels."""
    data, lowest = spectrum.data, column[-1]
    set_bin_axis(lowest, data, xlabel)
    if spectrum.channels:
        places = np.mean(list(spectrum.channels.values()), axis=1)
        name_ticks(lowest, places, [names[channel] for channel in spectrum.channels])
    elif not data.categories and np.array_equal(data.centres, np.arange(len(data))):
        lowest.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        lowest.xaxis.minorticks_off()
    for ax in column:
        ax.set_xlim(data.edges[0], data.edges[-1])
        shade_masks(ax, data)
        if spectrum.channels or data.categories:
            ax.tick_params(axis="x", which="both", length=0)
        if 1 < len(spectrum.channels) < len(data):
            starts = [start for start, _ in spectrum.channels.values()][1:]
            style: Any = {"color": HATCH, "linestyle": ":", "linewidth": pt(0.8)}
            top = 0.4 if ax is column[0] else 1.0  # Clear of the legend.
            ax.vlines(starts, 0, top, transform=ax.get_xaxis_transform(), **style)
    if len(column) > 1:
        lowest.figure.align_ylabels(column)
