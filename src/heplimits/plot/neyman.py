"""Neyman belts, the intervals that they give, and their coverage."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from heplimits.errors import InputError
from heplimits.onedim.results import Coverage, Interval
from heplimits.plot.canvas import Drawing, axes_for, expect, label_axes, labelled
from heplimits.plot.colours import BLUE, RED, series_style
from heplimits.plot.guides import mark_level
from heplimits.plot.legends import add_legend
from heplimits.plot.sizes import pt
from heplimits.plot.text import level, method_name, symbol
from heplimits.poisson.belts import Belt
from heplimits.poisson.comparison import Comparison


def belt(result: Belt, *, ax: Axes | None = None, observed: int | None = None) -> Drawing:
    """The counts that each signal accepts, from `hl.poisson.belt`.

    With ``observed``, the signals that accept that count are marked: its interval, to the
    precision of the belt's grid. The artists are ``"belt"`` and ``"interval"``.
    """
    order = np.argsort(expect(result, Belt, "hl.poisson.belt").signals)
    if len(order) < 2:
        raise InputError("a belt needs two signals or more to be drawn")
    signals, first, last = result.signals[order], result.first[order], result.last[order]
    right = 1.5 * first.max() + 5 if np.isinf(last).any() else last.max() + 1
    ax = axes_for(ax)
    sides = first - 0.5, np.minimum(last, right) + 0.5
    artists: dict[str, Any] = {
        "belt": ax.fill_betweenx(signals, *sides, step="mid", color=BLUE, alpha=0.5, linewidth=0)
    }
    entries = {f"{level(result.cl)} belt": artists["belt"]}
    if observed is not None:
        accepted = np.where((first <= observed) & (observed <= last), signals, np.nan)
        [artists["interval"]] = ax.plot(
            np.full(len(signals), observed), accepted, color=RED, lw=pt(2.5), solid_capstyle="butt"
        )
        entries[f"{observed:g} observed"] = artists["interval"]
    left = max(first.min() - 0.1 * (right - first.min()) - 1, 0.0)
    ax.set(xlim=(left - 0.5, right + 0.5), ylim=(signals[0], signals[-1]))
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    label_axes(ax, "Observed count", "True signal")
    title = f"{method_name(result.method)}\nBackground {result.background:g}"
    add_legend(ax, entries, title=title, corner="lower right" if last[0] < right else "upper left")
    return Drawing(ax, artists)


def coverage(
    result: Coverage | Mapping[str, Coverage],
    *,
    ax: Axes | None = None,
    xlabel: str | None = None,
) -> Drawing:
    """Coverage against the true value, of one method or of several by label.

    A result from toys has error bars. The artists are ``"curves"``, by label, and ``"levels"``.
    """
    results, curves = labelled(result, Coverage, "a coverage function"), {}
    ax = axes_for(ax)
    for index, (label, one) in enumerate(results.items()):
        curves[label or method_name(one.method)] = _coverage_curve(ax, one, *series_style(index))
    nominal = sorted({one.cl for one in results.values()})
    low, high = min(ax.dataLim.y0, *nominal), max(ax.dataLim.y1, *nominal)
    margin = 0.08 * max(high - low, 0.5 * (1 - low))
    ax.set_ylim(low - margin, high + margin)
    levels = [mark_level(ax, cl, level(cl), color="black") for cl in nominal]
    name = getattr(next(iter(results.values())), "parameter", "value")
    label_axes(ax, f"True {symbol(name)}" if xlabel is None else xlabel, "Coverage")
    add_legend(ax, curves)
    ax.set_yticks([tick for tick in ax.get_yticks() if max(ax.get_ylim()[0], 0) <= tick < 1.0001])
    return Drawing(ax, {"curves": curves, "levels": levels})


def _coverage_curve(ax: Axes, one: Coverage, colour: str, dashes: str) -> Any:
    order = np.argsort(np.ravel(one.values))
    x, y = np.ravel(one.values)[order], np.ravel(one.coverage)[order]
    errors = np.broadcast_to(getattr(one, "error", 0.0), np.shape(one.values)).ravel()[order]
    if errors.any() or len(x) < 30:
        return ax.errorbar(
            x,
            y,
            errors,
            color=colour,
            linestyle=dashes,
            linewidth=pt(1),
            marker="o",
            markersize=pt(3),
        )
    ax.margins(x=0)
    return ax.plot(x, y, color=colour, linestyle=dashes, linewidth=pt(1.1))[0]


def intervals(result: Any, *, ax: Axes | None = None, xlabel: str | None = None) -> Drawing:
    """Intervals side by side: one, several by label, or the result of `hl.poisson.compare`.

    An open end is an arrow. The artists are ``"intervals"``, by label.
    """
    rows = _intervals_by_label(result)
    ax = axes_for(ax, aspect=0.25 + 0.075 * len(rows))
    ends = np.array([(one.lower, one.upper) for one in rows.values()])
    finite = ends[np.isfinite(ends)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    margin = 0.08 * (high - low) or 1.0
    view = low - margin, high + margin
    bars = {label: _bar(ax, one, row, view) for row, (label, one) in enumerate(rows.items())}
    ax.set(xlim=(view[0] - margin / 3, view[1] + margin / 3), ylim=(len(rows) - 0.4, -0.6))
    ax.set_yticks(range(len(rows)), list(rows))
    ax.tick_params(axis="y", which="both", length=0)
    first = next(iter(rows.values()))
    levels = ", ".join(dict.fromkeys(level(one.cl) for one in rows.values()))
    name = symbol(getattr(first, "parameter", "the signal"))
    label_axes(ax, f"{levels} interval for {name}" if xlabel is None else xlabel, None)
    return Drawing(ax, {"intervals": bars})


def _intervals_by_label(result: Any) -> dict[str, Any]:
    if isinstance(result, Comparison):
        return {method_name(name): one for name, one in result.methods.items()}
    rows = dict(result) if isinstance(result, Mapping) and result else {None: result}
    for one in rows.values():
        if not all(hasattr(one, name) for name in ("lower", "upper", "cl", "method")):
            expect(one, Interval, "an interval function")
        if np.ndim(one.lower):
            raise InputError("this plot takes single intervals, not an array of them")
    return {method_name(one.method) if key is None else str(key): one for key, one in rows.items()}


def _bar(ax: Axes, one: Any, row: int, view: tuple[float, float]) -> Any:
    if getattr(one, "empty", False):
        return ax.text(float(np.mean(view)), row, "empty", ha="center", va="center", style="italic")
    pieces = np.array(getattr(one, "pieces", [(one.lower, one.upper)]), dtype=float)
    for end in pieces.ravel():
        marker = "|" if np.isfinite(end) else "<>"[int(end > 0)]
        ax.plot(
            np.clip(end, *view), row, marker, color=BLUE, markersize=pt(7), markeredgewidth=pt(1.5)
        )
    if hasattr(one, "best_fit"):
        ax.plot(one.best_fit, row, "o", color="black", markersize=pt(4), zorder=3)
    return ax.hlines(np.full(len(pieces), row), *pieces.clip(*view).T, color=BLUE, linewidth=pt(2))
