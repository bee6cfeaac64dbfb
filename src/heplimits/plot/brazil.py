"""CLs and limits, with the green and yellow bands of what background alone would give."""

import numpy as np
from matplotlib.axes import Axes

from heplimits.errors import InputError
from heplimits.inference.results import CLsResult, IntervalResult, LimitResult
from heplimits.onedim.results import interval_text
from heplimits.plot.canvas import Drawing, axes_for, expect, label_axes
from heplimits.plot.colours import BLUE, RED
from heplimits.plot.guides import band_entries, draw_band_columns, draw_bands, mark_level
from heplimits.plot.legends import add_legend
from heplimits.plot.sizes import pt
from heplimits.plot.text import CLS, level, method_name, scientific, symbol

_USUAL_SIZE = 0.05
_SMALLEST_SHOWN = 1e-100


def cls(
    result: LimitResult | CLsResult,
    *,
    ax: Axes | None = None,
    log: bool = False,
    xlabel: str | None = None,
) -> Drawing:
    """CLs, or CLs+b, against the POI from `hl.upper_limit`; or the one value of `hl.cls`.

    The artists are ``"observed"``, ``"expected"``, ``"1 sigma"``, ``"2 sigma"`` and ``"level"``.
    """
    if isinstance(result, CLsResult):
        return _one_value(result, axes_for(ax), xlabel)
    curve = expect(result, LimitResult, "hl.upper_limit or hl.cls").curve
    ax, size = axes_for(ax), 1 - result.cl
    artists = draw_bands(ax, curve.poi, curve.observed, curve.expected)
    artists["level"] = mark_level(ax, size, f"{size:.3g}", color=RED)
    if result.calculator != "asymptotic":  # Only some points were tested: show which.
        artists["observed"].set_marker("o")
    ax.set_xlim(curve.poi.min(), curve.poi.max())
    if log:
        ax.set(yscale="log", ylim=(size / 50, 1.2))
    else:
        ax.set_ylim(0, min(1.05, max(1.3 * ax.dataLim.y1, 2 * size)))
    name = symbol(result.poi) if xlabel is None else xlabel
    label_axes(ax, name, method_name(result.method))
    limit = f"{'below ' * result.is_bound}{scientific(result.observed)}"
    add_legend(ax, band_entries(artists), title=f"{level(result.cl)} CL limit: {limit}")
    return Drawing(ax, artists)


def confidence(
    result: IntervalResult, *, ax: Axes | None = None, xlabel: str | None = None
) -> Drawing:
    """The p-value, or 1 - CL, against the parameter, with the interval of `hl.interval` shaded.

    The artists are ``"curve"``, ``"interval"`` and ``"level"``.
    """
    curve = expect(result, IntervalResult, "hl.interval").curve
    if curve is None:
        raise InputError("this interval has no curve; draw it with hl.plot.intervals")
    ax, size = axes_for(ax), 1 - result.cl
    x, y = curve.poi, curve.observed
    inside = x.clip(result.lower, result.upper)
    shade = np.interp(inside, x, y)
    artists = {
        "curve": ax.plot(x, y, color=BLUE, linewidth=pt(1.5))[0],
        "interval": ax.fill_between(inside, shade, color=BLUE, alpha=0.3, linewidth=0),
        "level": mark_level(ax, size, level(result.cl), color=RED),
    }
    ax.set(xlim=(x[0], x[-1]), ylim=(0, 1.05))
    label_axes(ax, symbol(result.parameter) if xlabel is None else xlabel, r"$1 - \mathrm{CL}$")
    ends = interval_text(result.lower, result.upper).replace("-", "\N{MINUS SIGN}")
    add_legend(ax, {ends: artists["interval"]}, title=method_name(result.method))
    return Drawing(ax, artists)


def _one_value(result: CLsResult, ax: Axes, xlabel: str | None) -> Drawing:
    values = np.maximum([result.observed, *result.expected], _SMALLEST_SHOWN)
    artists = draw_band_columns(ax, values[:1], values[1:, None])
    artists["level"] = mark_level(ax, _USUAL_SIZE, f"{_USUAL_SIZE:g}", color=RED)
    lowest = min(values.min(), _USUAL_SIZE)
    ax.set(yscale="log", xlim=(-0.8, 2.0), ylim=(lowest**1.08 / 1.5, 1.2))
    tested = f"{symbol(result.poi) if xlabel is None else xlabel} = {result.test_poi:.4g}"
    ax.set_xticks([0], [tested])
    ax.tick_params(axis="x", which="both", length=0)
    label_axes(ax, None, CLS)
    add_legend(ax, band_entries(artists), title=f"{CLS} = {scientific(result.observed)}")
    return Drawing(ax, artists)
