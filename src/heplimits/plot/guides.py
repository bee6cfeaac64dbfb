"""Lines that mark a level, and the bands of expected values."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from heplimits.arrays import Floats
from heplimits.plot.colours import GUIDE, ONE_SIGMA_BAND, TWO_SIGMA_BAND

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
            (3, 0),
            xycoords=ax.get_yaxis_transform(),
            textcoords="offset points",
            va="center",
            color=color,
            fontsize="small",
        )
    return ax.axhline(height, color=color, linestyle=":", linewidth=1, zorder=1.6)


def draw_bands(ax: Axes, x: Floats, observed: Floats, expected: Floats | None) -> dict[str, Any]:
    """The observed curve, and the five rows of ``expected`` as a median with two bands."""
    marker = "o" if len(x) <= 25 else ""
    [line] = ax.plot(x, _finite(observed), color="black", marker=marker, markersize=3, zorder=3)
    if expected is None:
        return {"observed": line}
    rows = _finite(expected)
    return {
        "observed": line,
        "expected": ax.plot(x, rows[2], "--", color="black", linewidth=1.1)[0],
        "1 sigma": ax.fill_between(x, rows[1], rows[3], color=ONE_SIGMA_BAND, lw=0, zorder=0.6),
        "2 sigma": ax.fill_between(x, rows[0], rows[4], color=TWO_SIGMA_BAND, lw=0, zorder=0.5),
    }


def band_entries(artists: dict[str, Any]) -> dict[str, Any]:
    """The legend of `draw_bands`."""
    return {label: artists[name] for name, label in BAND_LABELS.items() if name in artists}


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)
