"""The parts of a parameter's uncertainty."""

import numpy as np
from matplotlib.axes import Axes

from heplimits.inference.diagnostics.breakdown import BreakdownResult
from heplimits.plot.canvas import Drawing, axes_for, expect, label_axes
from heplimits.plot.colours import BLUE, GUIDE, ORANGE
from heplimits.plot.sizes import SMALL, pt
from heplimits.plot.text import caveat, literal, symbol


def breakdown(result: BreakdownResult, *, ax: Axes | None = None) -> Drawing:
    """Each part of `hl.breakdown`, from its size downwards to its size upwards.

    The artist is ``"bars"``. An unbounded side runs off the axes.
    """
    groups = expect(result, BreakdownResult, "hl.breakdown").groups
    names = ["Total", "Statistical", "Systematic", *(literal(name, longest=24) for name in groups)]
    sizes = np.array([result.total, result.statistical, result.systematic, *groups.values()])
    reach = 1.1 * (sizes[np.isfinite(sizes)].max(initial=0.0) or 1.0)
    down, up = sizes.clip(max=2 * reach).T
    ax = axes_for(ax, aspect=0.2 + 0.07 * len(names))
    colours = [GUIDE, BLUE, ORANGE, *[(ORANGE, 0.55)] * len(groups)]
    bars = ax.barh(range(len(names)), down + up, 0.65, -down, color=colours)
    ax.axvline(0, color="black", linewidth=pt(0.8))
    ax.set(xlim=(-reach, reach), ylim=(len(names) - 0.4, -0.6))
    ax.set_yticks(range(len(names)), names, fontsize=pt(SMALL))
    ax.tick_params(axis="y", which="both", length=0)
    label_axes(ax, f"Uncertainty on {symbol(result.parameter, longest=20)}{caveat(result)}", None)
    return Drawing(ax, {"bars": bars})
