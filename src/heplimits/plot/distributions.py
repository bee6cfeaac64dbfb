"""The distribution of a test statistic, and where the data fall in it."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.inference.goodness import GoodnessResult
from heplimits.inference.results import CLsResult, SignificanceResult
from heplimits.jobs.settings import check_count
from heplimits.plot.canvas import Drawing, axes_for, expect, label_axes
from heplimits.plot.colours import BLUE, series_style
from heplimits.plot.legends import add_legend
from heplimits.plot.sizes import pt
from heplimits.plot.text import CLS, literal, scientific, symbol

_STATISTICS = {"qtilde": r"$\tilde{q}_\mu$", "q": r"$q_\mu$", "q0": "$q_0$"}
_TAIL_LEFT_OUT = 2e-3
_MOST_BINS = 1000

Tails = Callable[[Floats], Floats]
"""``P(statistic >= x)`` for some x, with a column for each hypothesis."""


def toys(
    result: CLsResult | SignificanceResult, *, ax: Axes | None = None, bins: int = 40
) -> Drawing:
    """The statistic under each hypothesis, from `hl.cls` or `hl.significance`.

    It comes from toys, an exact sum or, for a significance, the asymptotic formula. The shaded
    tails are the p-values. The artists are ``"distributions"`` and ``"tails"``, each with the
    tested hypothesis first, and ``"observed"``.
    """
    bins = check_count(bins, "bins", _MOST_BINS)
    if isinstance(result, CLsResult):
        if result.distribution is None:
            raise InputError("asymptotic CLs has no toys to draw; use calculator='toys'")
        name, values = result.statistic, [result.test_poi, 0.0]
        title = f"{CLS} {'<' if result.is_bound else '='} {scientific(result.observed)}"
    else:
        expect(result, SignificanceResult, "hl.cls or hl.significance")
        name, values = "q0", [0.0, *([result.expected_poi] if result.expected_poi else [])]
        title = f"$Z$ {'>' if result.is_bound else '='} ${result.observed:z.2f}$"
    tails, observed, low, high = _tails(result)
    edges = _edges(low, 1.08 * max(high, observed, 1.0), observed, bins)
    heights = -np.diff(tails(edges), axis=0).T
    ax, lines, entries = axes_for(ax), [], {}
    shades: list[Any] = []
    for value, row in zip(values, heights, strict=False):
        colour, dashes = series_style(int(value != 0))
        in_tail = np.where(edges[:-1] + edges[1:] > 2 * observed, row, 0.0)
        lines.append(ax.stairs(row, edges, color=colour, linestyle=dashes, linewidth=pt(1.2)))
        if isinstance(result, CLsResult) or not shades:
            shades.append(ax.stairs(in_tail, edges, fill=True, color=colour, alpha=0.3, lw=0))
        entries[f"{symbol(result.poi, longest=20)} = {value:.4g}"] = lines[-1]
    smallest = max(heights[heights > 0].min(), 1e-3 * tails(np.array([observed])).min(), 1e-300)
    ax.set(yscale="log", xlim=(edges[0], edges[-1]), ylim=(min(smallest / 2, 1e-3), 1.5))
    entries["Observed"] = mark = _mark(ax, observed, 1.0)
    label_axes(ax, f"Test statistic {_STATISTICS.get(name, literal(name))}", "Probability / bin")
    add_legend(ax, entries, title=f"{title} ({result.calculator})")
    return Drawing(ax, {"distributions": lines, "tails": shades, "observed": mark})


def goodness(result: GoodnessResult, *, ax: Axes | None = None) -> Drawing:
    """The statistic of `hl.goodness_of_fit` against chi-square, with its p-value.

    The artists are ``"curve"`` and ``"observed"``, and ``"tail"`` if that is the p-value.
    """
    freedom = expect(result, GoodnessResult, "hl.goodness_of_fit").degrees_of_freedom
    low, high = special.chdtri(freedom, [1 - _TAIL_LEFT_OUT / 10, _TAIL_LEFT_OUT])
    observed, half = result.statistic, freedom / 2
    x = np.union1d(np.linspace(low, high, 300), np.linspace(high, 1.1 * max(observed, high), 50))
    density = np.exp((half - 1) * np.log(x / 2) - x / 2 - special.gammaln(half)) / 2
    ax, top = axes_for(ax), min(density.max(), 0.6)
    [curve] = ax.plot(x, density, color=BLUE, linewidth=pt(1.5))
    artists: dict[str, Any] = {"curve": curve, "observed": _mark(ax, observed, top)}
    if result.calculator == "asymptotic":
        beyond = np.maximum(x, observed)
        shade = np.interp(beyond, x, density)
        artists["tail"] = ax.fill_between(beyond, shade, color=BLUE, alpha=0.25, linewidth=0)
    ax.set(xlim=(max(min(low, observed) - 0.05 * (x[-1] - low), 0), x[-1]), ylim=(0, 1.08 * top))
    label_axes(ax, r"$-2\ln(L\,/\,L_\mathrm{saturated})$", "Probability density")
    entries = {rf"$\chi^2_{{{freedom}}}$": curve, "Observed": artists["observed"]}
    p_value = f"$p$ {'<' if result.is_bound else '='} {scientific(result.p_value)}"
    add_legend(ax, entries, title=f"{p_value} ({result.calculator})")
    return Drawing(ax, artists)


def _tails(result: CLsResult | SignificanceResult) -> tuple[Tails, float, float, float]:
    """The tails, the observed statistic, and the range that holds nearly all probability."""
    found = result.distribution
    if found is None:
        assert isinstance(result, SignificanceResult)
        return _asymptotic_tails([0.0, result.expected or 0.0], max(result.observed, 0.0))
    finite = found.statistic[np.isfinite(found.statistic)]
    hypotheses = range(len(found.log_weights))
    low = min(0.0, *(found.quantile(k, 1 - _TAIL_LEFT_OUT) for k in hypotheses))
    high = max(found.quantile(k, _TAIL_LEFT_OUT) for k in hypotheses)
    high = min(high, finite.max(initial=0.0))
    observed = found.observed if found.observed < math.inf else high
    return lambda x: np.exp(found.log_tail(x)), observed, low, high


def _asymptotic_tails(medians: Sequence[float], z: float) -> tuple[Tails, float, float, float]:
    """``P(q0 >= x) = Phi(Z_median - sqrt(x))``: Cowan et al., EPJ C 71 (2011) 1554."""

    def tails(x: Floats) -> Floats:
        return np.where(x[:, None] > 0, special.ndtr(medians - np.sqrt(x)[:, None]), 1.0)

    return tails, z**2, 0.0, float(max(medians) - special.ndtri(_TAIL_LEFT_OUT)) ** 2


def _edges(low: float, high: float, observed: float, bins: int) -> Floats:
    """About ``bins`` even bins. One starts at the observed value, so the tail is whole bins."""
    width = (high - low) / bins
    if below := round((observed - low) / width):
        width = abs((observed - low) / below)
    low = min(low, observed)
    return low + width * np.arange(math.ceil((high - low) / width) + 1)


def _mark(ax: Axes, x: float, top: float) -> Any:
    bottom = ax.get_ylim()[0] if ax.get_yscale() == "log" else 0.0
    style: Any = {"color": "black", "linewidth": pt(1.5), "solid_capstyle": "butt"}
    return ax.plot([x, x], [bottom, top], clip_on=False, zorder=3, **style)[0]
