"""A model's samples as a stack, and the band of its uncertainty."""

from collections.abc import Mapping
from typing import Any

import mplhep
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import StepPatch

from heplimits.arrays import Floats
from heplimits.plot.colours import HATCH, RED, SERIES
from heplimits.plot.sizes import pt
from heplimits.plot.spectrum import Spectrum

_MOST_BACKGROUNDS = 6
_OTHERS = "Other samples"
_BACKGROUND_COLOURS = [SERIES[index] for index in (0, 1, 9, 4, 7, 3)]
_SIGNAL_COLOURS = (RED, SERIES[6], SERIES[5])


def draw_steps(ax: Axes, spectrum: Spectrum, factors: Floats) -> dict[str, Any]:
    """The stack, its total and its band, each times ``factors``."""
    edges, total, errors = spectrum.data.edges, spectrum.total * factors, spectrum.errors * factors
    return {
        "samples": _draw_stack(ax, spectrum, factors),
        "total": ax.stairs(total, edges, baseline=None, color="black", linewidth=pt(0.8)),
        "band": draw_band(ax, edges, total - errors, total + errors),
    }


def _draw_stack(ax: Axes, spectrum: Spectrum, factors: Floats) -> dict[str, Any]:
    """The samples from the top down: signals over backgrounds, the largest of those lowest.

    A sample with a negative sum cannot be stacked, so it is a dashed line at its own height.
    """
    backgrounds, signals = _ordered(spectrum)
    colours = dict(zip(backgrounds, _BACKGROUND_COLOURS, strict=False))
    colours |= {name: _SIGNAL_COLOURS[i % len(_SIGNAL_COLOURS)] for i, name in enumerate(signals)}
    drawn, top = {}, np.zeros(len(factors))
    for depth, (name, yields) in enumerate((backgrounds | signals).items()):
        if np.nansum(yields) < 0:
            style = {"histtype": "step", "linestyle": "--", "linewidth": pt(1.5), "edges": False}
            heights = yields * factors
        else:
            style = {"histtype": "fill", "linewidth": 0, "zorder": 0.9 / (1 + depth)}
            heights = top = top + yields * factors
        [artists] = mplhep.histplot(
            heights,
            spectrum.data.edges,
            ax=ax,
            color=colours[name],
            yerr=False,
            flow="none",
            **style,
        )
        drawn[name] = artists.stairs
    return dict(reversed(drawn.items()))


def draw_band(ax: Axes, edges: Floats, lower: Floats, upper: Floats) -> StepPatch:
    """A hatched band between two values in each bin."""
    return ax.stairs(
        upper,
        edges,
        baseline=lower,
        fill=True,
        facecolor="none",
        edgecolor=HATCH,
        linewidth=0,
        hatch="/" * max(round(6 / pt(1)), 2),
        zorder=1.5,
    )


def _ordered(spectrum: Spectrum) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Backgrounds past the number of colours are summed, and those with no yield dropped."""
    samples: Mapping[str, Floats] = spectrum.samples
    names = sorted(samples, key=lambda name: -np.nansum(np.abs(samples[name])))
    names = [name for name in names if np.nan_to_num(samples[name]).any()]
    signals = {name: samples[name] for name in names if name in spectrum.signals}
    names = [name for name in names if name not in signals]
    if len(names) <= _MOST_BACKGROUNDS:
        return {name: samples[name] for name in names}, signals
    backgrounds = {name: samples[name] for name in names[: _MOST_BACKGROUNDS - 1]}
    rest = np.sum([samples[name] for name in names[_MOST_BACKGROUNDS - 1 :]], axis=0)
    return backgrounds | {_OTHERS: backgrounds.get(_OTHERS, 0.0) + rest}, signals
