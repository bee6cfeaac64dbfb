"""Regions in the plane of two parameters."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from heplimits.inference.regions.results import RegionResult
from heplimits.plot.canvas import Drawing, axes_for, expect, label_axes
from heplimits.plot.colours import BLUE, GUIDE, series_style
from heplimits.plot.legends import add_legend
from heplimits.plot.sizes import pt
from heplimits.plot.text import level, symbol


def region(
    result: RegionResult,
    *,
    ax: Axes | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> Drawing:
    """The contours of `hl.region`, its best fit, and any physical boundary that is in view.

    The artists are ``"regions"``, by level, ``"best fit"`` and ``"boundaries"``.
    """
    is_credible = expect(result, RegionResult, "hl.region").method.startswith("bayes")
    ax, regions = axes_for(ax), {}
    for index, (cl, curves) in enumerate(zip(result.cl, result.contours, strict=True)):
        depth = 0.75 * (1 - index / len(result.cl))
        # One path for all curves, so that those of holes, which run the other way, stay empty.
        regions[cl] = PathPatch(
            Path.make_compound_path(*(Path(np.vstack([c, c[:1]]), closed=True) for c in curves)),
            facecolor=tuple(1 - depth * (1 - np.array(to_rgb(BLUE)))),
            edgecolor="black",
            linestyle=series_style(index)[1],
            linewidth=pt(0.9),
            zorder=1 / (1 + index),
        )
        ax.add_patch(regions[cl])
    [best] = ax.plot(
        *result.best_fit, "+", color="black", markersize=pt(8), markeredgewidth=pt(1.4)
    )
    ax.margins(0.1)
    artists: dict[str, Any] = {"regions": regions, "best fit": best}
    artists["boundaries"] = _boundaries(ax, result)
    x, y = map(symbol, result.parameters)
    label_axes(ax, x if xlabel is None else xlabel, y if ylabel is None else ylabel)
    entries: dict[str, Any] = {"Mode" if is_credible else "Best fit": best}
    entries |= {f"{level(cl)} {'credible' if is_credible else 'CL'}": regions[cl] for cl in regions}
    if artists["boundaries"]:
        entries["Boundary"] = artists["boundaries"][0]
    add_legend(ax, entries)
    return Drawing(ax, artists)


def _boundaries(ax: Axes, result: RegionResult) -> list[Any]:
    views, rulers = (ax.get_xlim(), ax.get_ylim()), (ax.axvline, ax.axhline)
    return [
        rule(bound, color=GUIDE, linewidth=pt(1.5), linestyle=":")
        for bounds, (low, high), rule in zip(result.bounds, views, rulers, strict=True)
        for bound in bounds
        if low < bound < high
    ]
