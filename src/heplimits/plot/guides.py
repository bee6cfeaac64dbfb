"""Lines that mark a level, and the bands of expected values."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from heplimits.arrays import Floats
from heplimits.plot.colours import GUIDE, ONE_SIGMA_BAND, TWO_SIGMA_BAND
from heplimits.plot.sizes import SMALL, pt

BAND_LABELS = {
    "observed": "Observed",
    "expected": "Expected",
    "1 sigma": r"Expected $\pm1\sigma$",
    "2 sigma": r"Expected $\pm2\sigma$",
}


def mark_level(ax: Axes, height: float, text: str = "", *, color: str = GUIDE) -> Line2D:
    """A line across the axes, named in the margin, where it can cover nothing."""
    if text:
        ax.annotate(
            text,
            (1, height),
            (pt(3), 0),
            xycoords=ax.get_yaxis_transform(),
            textcoords="offset points",
            va="center",
            color=color,
            fontsize=pt(SMALL),
        )
    return ax.axhline(height, color=color, linestyle=":", linewidth=pt(1), zorder=1.6)


def draw_bands(ax: Axes, x: Floats, observed: Floats, expected: Floats | None) -> dict[str, Any]:
    """The observed curve, and the five rows of ``expected`` as a median with two bands."""
    marker = "o" if len(x) <= 25 else ""
    style: Any = {"marker": marker, "markersize": pt(3), "linewidth": pt(1.5), "zorder": 3}
    [line] = ax.plot(x, finite(observed), "-", color="black", **style)
    if expected is None:
        return {"observed": line}
    rows = finite(expected)
    return {
        "observed": line,
        "expected": ax.plot(x, rows[2], "--", color="black", linewidth=pt(1.1))[0],
        "1 sigma": ax.fill_between(x, rows[1], rows[3], color=ONE_SIGMA_BAND, lw=0, zorder=0.6),
        "2 sigma": ax.fill_between(x, rows[0], rows[4], color=TWO_SIGMA_BAND, lw=0, zorder=0.5),
    }


def draw_band_columns(ax: Axes, observed: Floats, expected: Floats) -> dict[str, Any]:
    """As `draw_bands`, for values that are no curve: one column for each, at 0, 1, 2 and so on."""
    x, rows = np.arange(len(observed), dtype=float), finite(expected)
    style: Any = {"width": 0.7, "linewidth": 0}
    return {
        "observed": ax.plot(x, observed, "o", color="black", markersize=pt(5), zorder=3)[0],
        "expected": ax.hlines(rows[2], x - 0.35, x + 0.35, "black", "dashed", lw=pt(1.1)),
        "2 sigma": ax.bar(x, rows[4] - rows[0], bottom=rows[0], color=TWO_SIGMA_BAND, **style),
        "1 sigma": ax.bar(x, rows[3] - rows[1], bottom=rows[1], color=ONE_SIGMA_BAND, **style),
    }


def band_entries(artists: dict[str, Any]) -> dict[str, Any]:
    """The legend of `draw_bands`."""
    return {label: artists[name] for name, label in BAND_LABELS.items() if name in artists}


def finite(values: Floats) -> Floats:
    """With NaN, which leaves a gap, in place of what is infinite."""
    return np.where(np.isfinite(values), values, np.nan)
