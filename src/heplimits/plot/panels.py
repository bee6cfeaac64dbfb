"""The panel under a spectrum: the ratio of data to model, or the pulls."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from heplimits.arrays import Floats
from heplimits.histograms.deviations import pulls
from heplimits.plot.colours import BLUE, GUIDE
from heplimits.plot.points import draw_points
from heplimits.plot.sizes import SMALL, pt
from heplimits.plot.spectrum import Spectrum
from heplimits.plot.stacks import draw_band

_HIGHEST_RATIO = 4.0
_LARGEST_PULL = 8.0


def ratio_panel(ax: Axes, spectrum: Spectrum, ends: Floats) -> dict[str, Any]:
    """Data over model. The data's bars, from ``ends``, and the model's band stay apart."""
    data, usable = spectrum.data, spectrum.total > 0
    total = np.where(usable, spectrum.total, np.nan)
    ratios, ends, band = data.counts / total, ends / total, spectrum.errors / total
    # In bins that expect less than an event the ratio is wild, and would flatten all others.
    telling = (total >= data.scales) & ~data.masked
    shown = ends[:, telling] if telling.any() else np.array([0.0, _HIGHEST_RATIO])
    reach = 1.1 * max(np.abs(shown - 1).max(), 1e-9)
    low, high = max(1 - reach, min(shown.min(), 0.0) - 0.1), min(1 + reach, _HIGHEST_RATIO)
    artists = {
        "ratio": draw_points(ax, data, ratios, ends),
        "panel band": draw_band(ax, data.edges, *spectrum.band(np.ones(len(data)), band)),
    }
    ratios = np.where(~usable & (data.counts > 0), np.inf, ratios)
    return artists | _finish(ax, spectrum, ratios, (low, 1.0, high), "Data / model")


def pull_panel(ax: Axes, spectrum: Spectrum, ends: Floats) -> dict[str, Any]:
    """The pulls for the model as it stands, and its own uncertainty in the same units."""
    data, total = spectrum.data, np.nan_to_num(spectrum.total)
    found = np.where(data.masked, np.nan, pulls(data, total))
    variances = np.where(data.is_poisson, total * data.scales, data.variances)
    band = spectrum.errors / np.sqrt(np.where(variances > 0, variances, np.nan))
    reach = min(max(3.0, np.abs(found[np.isfinite(found)]).max(initial=0.0)) * 1.2, _LARGEST_PULL)
    heights = found.clip(-2 * reach, 2 * reach)
    artists = {
        "pull": ax.stairs(heights, data.edges, baseline=0, fill=True, color=BLUE, linewidth=0),
        "panel band": draw_band(ax, data.edges, -band, band),
    }
    return artists | _finish(ax, spectrum, found, (-reach, 0.0, reach), "Pull")


PANELS = {"ratio": ratio_panel, "pull": pull_panel}


def _finish(
    ax: Axes, spectrum: Spectrum, values: Floats, levels: tuple[float, float, float], label: str
) -> dict[str, Any]:
    """Set the scale, and mark with an arrowhead each value that lies off it."""
    (low, middle, high), data, artists = levels, spectrum.data, {}
    ax.axhline(middle, color=GUIDE, linewidth=pt(0.8), zorder=1)
    ax.set_ylim(low, high)
    ax.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.set_ylabel(label, loc="center", fontsize=pt(SMALL if len(label) > 6 else 10))
    for name, off, height, marker in (
        ("above", values > high, 0.93, "^"),
        ("below", values < low, 0.07, "v"),
    ):
        places = data.centres[off & ~data.masked]
        [artists[name]] = ax.plot(
            places,
            np.full(len(places), height),
            marker,
            color="black",
            markersize=pt(3.5),
            markerfacecolor="white",
            markeredgewidth=pt(0.7),
            transform=ax.get_xaxis_transform(),
            zorder=4,
        )
    return artists
