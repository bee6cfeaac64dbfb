"""A model's samples as a stack, and the band of its uncertainty."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import StepPatch

from heplimits.arrays import Floats
from heplimits.plot.colours import BLUE, GREY, HATCH, RED, SERIES
from heplimits.plot.sizes import pt
from heplimits.plot.spectrum import Spectrum

_MOST_BACKGROUNDS = 6
_OTHERS = "Other samples"
_BACKGROUND_COLOURS = [SERIES[index] for index in (0, 1, 9, 4, 7, 5)]
_SIGNAL_COLOURS = (RED, SERIES[6], SERIES[8])


def draw_steps(ax: Axes, spectrum: Spectrum, factors: Floats, *, log: bool) -> dict[str, Any]:
    """The stack, its total and its band, each times ``factors``."""
    edges, total, errors = spectrum.data.edges, spectrum.total * factors, spectrum.errors * factors
    colour, width = ("black", 0.8) if spectrum.samples else (BLUE, 1.5)
    return {
        "samples": _draw_stack(ax, spectrum, factors, log=log),
        "total": ax.stairs(total, edges, baseline=None, color=colour, linewidth=pt(width)),
        "band": draw_band(ax, edges, *spectrum.band(total, errors)),
    }


def _draw_stack(ax: Axes, spectrum: Spectrum, factors: Floats, *, log: bool) -> dict[str, Any]:
    """The samples from the top down: signals, then backgrounds.

    The largest is lowest, but on a logarithmic axis highest, or it would hide the others.
    A sample with a negative sum cannot be stacked, so it is a dashed line at its own height.
    """
    backgrounds, signals = _ordered(spectrum)
    colours = _colours(list(backgrounds), spectrum)
    backgrounds = dict(reversed(backgrounds.items())) if log else backgrounds
    drawn, top = {}, np.zeros(len(factors))
    for depth, (name, yields) in enumerate((backgrounds | signals).items()):
        if np.nansum(yields) < 0:
            style: Any = {"baseline": None, "linestyle": "--", "linewidth": pt(1.5)}
            heights = yields * factors
        else:
            style = {"fill": True, "linewidth": 0, "zorder": 0.9 / (1 + depth)}
            heights = top = top + yields * factors
        drawn[name] = ax.stairs(heights, spectrum.data.edges, color=colours[name], **style)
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


def _colours(shown: list[str], spectrum: Spectrum) -> dict[str, str]:
    """The model's main samples have the same colours in every plot. The rest take what is left."""
    signals = [name for name in spectrum.ranking if name in spectrum.signals]
    ranked = [name for name in spectrum.ranking if name not in spectrum.signals]
    pairs = zip(ranked, _BACKGROUND_COLOURS, strict=False)
    colours = {_OTHERS: GREY} | {name: colour for name, colour in pairs if name in shown}
    left = [colour for colour in _BACKGROUND_COLOURS if colour not in colours.values()]
    colours |= zip([name for name in shown if name not in colours], left[::-1], strict=False)
    return colours | dict(zip(signals, cycle(_SIGNAL_COLOURS)))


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
