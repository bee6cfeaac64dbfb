"""Profile likelihoods and posteriors of one parameter."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from heplimits.arrays import Floats
from heplimits.inference.scan import ScanResult
from heplimits.onedim.results import Posterior
from heplimits.plot.canvas import Drawing, axes_for, label_axes, labelled
from heplimits.plot.colours import series_style
from heplimits.plot.guides import mark_level
from heplimits.plot.legends import add_legend
from heplimits.plot.sizes import pt
from heplimits.plot.text import level, literal, symbol

_HIGHEST_RISE = 30.0
_FAINTEST = 2e-3
"""Of the highest density: where a posterior's tails are cut from view."""


def scan(
    result: ScanResult | Mapping[str, ScanResult],
    *,
    ax: Axes | None = None,
    xlabel: str | None = None,
) -> Drawing:
    """``-2 ln(L / L_max)`` from `hl.scan`, or from several scans by label, with sigmas marked.

    The artists are ``"curves"``, by label, and ``"levels"``.
    """
    scans, curves = labelled(result, ScanResult, "hl.scan"), {}
    ax = axes_for(ax)
    for index, (label, one) in enumerate(scans.items()):
        order, (colour, dashes) = np.argsort(one.values), series_style(index)
        rise = np.where(np.isfinite(one.delta_twice_nll), one.delta_twice_nll, np.nan)
        [curves[label]] = ax.plot(one.values[order], rise[order], dashes, color=colour, lw=pt(1.5))
    top = float(np.clip(1.05 * ax.dataLim.y1, 1.5, _HIGHEST_RISE))
    ax.margins(x=0)
    ax.set_ylim(min(ax.dataLim.y0, 0.0), top)
    levels = [mark_level(ax, n**2, rf"${n}\sigma$") for n in range(1, int(top**0.5) + 1)]
    names = ", ".join(dict.fromkeys(symbol(one.parameter) for one in scans.values()))
    label_axes(ax, names if xlabel is None else xlabel, r"$-2\,\Delta\ln L$")
    if "" not in curves:
        add_legend(ax, curves)
    return Drawing(ax, {"curves": curves, "levels": levels})


def posterior(result: Any, *, ax: Axes | None = None, xlabel: str | None = None) -> Drawing:
    """A posterior density with its credible interval shaded, or several by label.

    ``result`` is a Bayesian limit or interval, its ``across_priors()``, or the result of
    `hl.poisson.posterior` or `hl.gaussian.posterior`.
    The artists are ``"curves"`` and ``"intervals"``, by label.
    """
    if hasattr(result, "results"):
        result = {literal(one.prior): one for one in result.results}
    given = result if isinstance(result, Mapping) else {"": result}
    bare = {label: getattr(one, "posterior", one) for label, one in given.items()}
    posteriors = labelled(bare, Posterior, "a Bayesian method")
    ax, curves, shades = axes_for(ax), {}, {}
    for index, (label, one) in enumerate(posteriors.items()):
        colour, dashes = series_style(index)
        [curves[label]] = ax.plot(one.values, one.density, dashes, color=colour, lw=pt(1.5))
        x, y = _under_the_interval(one)
        shades[label] = ax.fill_between(x, y, color=colour, alpha=0.3 / len(given) ** 0.5, lw=0)
    spans = np.concatenate([_visible_span(one) for one in posteriors.values()])
    ax.set_xlim(spans.min(), spans.max())
    ax.set_ylim(0, 1.08 * max(map(_visible_height, posteriors.values())))
    name = getattr(next(iter(given.values())), "parameter", "Signal")
    label_axes(ax, symbol(name) if xlabel is None else xlabel, "Posterior density")
    levels = ", ".join(dict.fromkeys(level(one.interval.cl) for one in posteriors.values()))
    if "" in curves:
        add_legend(ax, {"Posterior": curves[""], f"{levels} credible": shades[""]})
    else:
        entries = {label: (shades[label], curve) for label, curve in curves.items()}
        add_legend(ax, entries, title=f"Shaded: {levels} credible")
    return Drawing(ax, {"curves": curves, "intervals": shades})


def _under_the_interval(one: Posterior) -> tuple[Floats, Floats]:
    """The density over each piece of the interval, to its very ends, with NaN between pieces."""
    pieces = getattr(one.interval, "pieces", [(one.interval.lower, one.interval.upper)])
    parts = [
        np.hstack([start, one.values[(start < one.values) & (one.values < end)], end, np.nan])
        for start, end in np.clip(pieces, one.values[0], one.values[-1])
    ]
    x = np.concatenate(parts)
    return x, np.interp(x, one.values, np.minimum(one.density, 2 * _visible_height(one)))


def _visible_height(one: Posterior) -> float:
    """The highest density, but for a pole that holds next to no probability."""
    bulk = one.density[(one.cumulative > 0.2) & np.isfinite(one.density)]
    return float(min(one.density.max(), 2.5 * bulk.max()) if len(bulk) else one.density.max())


def _visible_span(one: Posterior) -> Floats:
    seen = one.values[one.density >= _FAINTEST * _visible_height(one)]
    ends = np.array([one.interval.lower, one.interval.upper])
    return np.append(seen[[0, -1]], ends.clip(one.values[0], one.values[-1]))
