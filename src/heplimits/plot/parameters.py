"""The parameters of a fit: their pulls, their ranking by impact, and their correlations.

In each plot, ``labels`` gives text in place of parameters' names, and may hold mathematics.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

from heplimits.errors import InputError
from heplimits.inference.diagnostics.correlations import CorrelationsResult
from heplimits.inference.diagnostics.impacts import Impact, ImpactsResult
from heplimits.inference.diagnostics.pulls import Pull, PullsResult
from heplimits.jobs.settings import check_count
from heplimits.plot.canvas import Drawing, axes_for, expect, label_axes
from heplimits.plot.colours import BLUE, GUIDE, ONE_SIGMA_BAND, ORANGE, TWO_SIGMA_BAND
from heplimits.plot.sizes import SMALL, pt
from heplimits.plot.text import caveat, measured, symbol

_ROW_HEIGHT = 0.05
"""As a part of a plain figure's width."""
_CHARACTER_WIDTH = 0.015
_LONGEST_NAME = 44
_MOST_ROWS = 300
_MOST_CELLS_WITH_TEXT = 20
_PULL = r"$(\hat\theta - \theta_0)\,/\,\Delta\theta$"


def pulls(
    result: PullsResult,
    *,
    ax: Axes | None = None,
    top: int = 40,
    labels: Mapping[str, str] | None = None,
) -> Drawing:
    """Pulls with their post-fit errors, from `hl.pulls`. A free one's value is in the margin.

    If there are more than ``top`` parameters, those are shown that the fit changed the most.
    The artists are ``"pulls"``, ``"1 sigma"`` and ``"2 sigma"``.
    """
    rows = expect(result, PullsResult, "hl.pulls").parameters
    ranked = sorted(rows, key=lambda name: -_change(rows[name]))[: _check_top(top)]
    names = [name for name in rows if name in ranked]
    ax = _axes_with_rows(ax, _texts(names, labels), margin=0.15)
    artists = {
        "2 sigma": ax.axvspan(-2, 2, color=TWO_SIGMA_BAND, lw=0, zorder=0.5),
        "1 sigma": ax.axvspan(-1, 1, color=ONE_SIGMA_BAND, lw=0, zorder=0.6),
        "pulls": _draw_pulls(ax, [rows[name] for name in names]),
    }
    if len(names) < len(rows):
        title = f"The {len(names)} most changed of {len(rows)}"
        ax.set_title(title, loc="right", fontsize=pt(SMALL))
    return Drawing(ax, artists)


def ranking(
    result: ImpactsResult,
    *,
    ax: Axes | None = None,
    top: int = 20,
    labels: Mapping[str, str] | None = None,
) -> Drawing:
    """The ``top`` parameters by impact, as bars, with their pulls, from `hl.impacts`.

    The artists are ``"pulls"``, and ``"prefit_up"``, ``"postfit_down"`` and so on.
    """
    names = list(expect(result, ImpactsResult, "hl.impacts").impacts)[: _check_top(top)]
    rows = [result.impacts[name] for name in names]
    ax = _axes_with_rows(ax, _texts(names, labels), margin=0.44)
    bars = ax.twiny()
    bars.set_zorder(ax.get_zorder() - 1)
    ax.patch.set_visible(False)
    artists, entries, reach = {"pulls": _draw_pulls(ax, rows)}, {}, 0.0
    for stage, label in (("prefit", "Pre-fit"), ("postfit", "Post-fit")):
        for side, sign, colour in (("up", "+", BLUE), ("down", "-", ORANGE)):
            shifts = np.array([getattr(row, f"{stage}_{side}") or 0.0 for row in rows])
            bar = bars.barh(
                range(len(rows)),
                shifts,
                0.75,
                fill=stage == "postfit",
                fc=colour,
                ec=colour,
                lw=pt(0.7),
            )
            if stage == "postfit":
                _shorter_in_front(bar, shifts)
            artists[f"{stage}_{side}"] = entries[rf"{label} ${sign}1\sigma$"] = bar
            reach = max(reach, np.abs(shifts).max())
    bars.set_xlim(-1.1 * (reach or 1.0), 1.1 * (reach or 1.0))
    bars.xaxis.set_major_locator(MaxNLocator(5, symmetric=True))
    bars.tick_params(direction="in")
    [moved] = _texts([result.parameter], labels)
    label_axes(bars, f"Impact on {moved}{caveat(result)}", None)
    ax.tick_params(top=False)
    for edge in (-1, 1):
        ax.axvline(edge, color=GUIDE, linestyle=":", linewidth=pt(0.8))
    _legend_below(ax, entries | {"Pull": artists["pulls"]})
    return Drawing(ax, artists)


def correlations(
    result: CorrelationsResult,
    *,
    ax: Axes | None = None,
    top: int = 40,
    labels: Mapping[str, str] | None = None,
) -> Drawing:
    """The matrix of `hl.correlations`, cut to the ``top`` most correlated parameters.

    The artist is ``"matrix"``.
    """
    matrix = expect(result, CorrelationsResult, "hl.correlations").matrix
    if not result.names:
        raise InputError(f"no correlation reaches {result.threshold:g}; lower the threshold")
    strengths = np.abs(matrix - np.eye(len(matrix))).max(axis=1)
    kept = np.sort(np.argsort(-strengths, kind="stable")[: _check_top(top)])
    matrix, texts = matrix[np.ix_(kept, kept)], _texts([result.names[k] for k in kept], labels)
    has_text = len(kept) <= _MOST_CELLS_WITH_TEXT
    if ax is None:
        side = max(len(kept) * (0.075 if has_text else _ROW_HEIGHT), 0.6) + _width_of(texts)
        ax = _new_axes(side + 0.22, side + 0.03)
    ax = axes_for(ax)
    image = ax.pcolormesh(*[np.arange(len(kept))] * 2, matrix, cmap="RdBu_r", vmin=-1, vmax=1)
    ax.set_ylim(len(kept) - 0.5, -0.5)
    ax.set_xticks(range(len(kept)), texts, rotation=90, fontsize=pt(7))
    ax.set_yticks(range(len(kept)), texts, fontsize=pt(7))
    ax.tick_params(which="both", length=0)
    for (row, column), value in np.ndenumerate(matrix if has_text else matrix[:0]):
        if abs(value) >= 0.05 and row != column:
            text = f"{value:.2f}".replace("-", "\N{MINUS SIGN}")
            colour = "white" if abs(value) > 0.6 else "black"
            ax.text(column, row, text, ha="center", va="center", size=pt(5.8), color=colour)
    ax.figure.colorbar(image, ax=ax, label="Correlation", ticks=(-1, 0, 1), pad=0.02)
    return Drawing(ax, {"matrix": image})


def _check_top(top: int) -> int:
    return check_count(top, "top", _MOST_ROWS)


def _change(row: Pull) -> float:
    if row.pull is None or row.constraint is None:
        return np.inf
    return abs(row.pull) + abs(1 - row.constraint)


def _texts(names: Sequence[str], labels: Mapping[str, str] | None) -> list[str]:
    return [(labels or {}).get(name, symbol(name, longest=_LONGEST_NAME)) for name in names]


def _width_of(labels: Sequence[str]) -> float:
    return _CHARACTER_WIDTH * max(map(len, labels))


def _new_axes(width: float, height: float) -> Axes:
    """In units of a plain figure's width."""
    ax = axes_for(None, aspect=1.0)
    figure: Any = ax.figure
    figure.set_size_inches(figure.get_size_inches() * (width, height))
    return ax


def _axes_with_rows(ax: Axes | None, labels: Sequence[str], *, margin: float) -> Axes:
    if not labels:
        raise InputError("the model has no nuisance parameter to draw")
    height = margin + _ROW_HEIGHT * max(len(labels), 3)
    ax = _new_axes(0.8 + _width_of(labels), height) if ax is None else axes_for(ax)
    ax.set_yticks(range(len(labels)), labels, fontsize=pt(SMALL))
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", which="both", length=0)
    label_axes(ax, _PULL, None)
    return ax


def _draw_pulls(ax: Axes, rows: Sequence[Pull | Impact]) -> Any:
    numbers = np.array([(row.pull, row.constraint) for row in rows], dtype=float)
    for place in np.flatnonzero(np.isnan(numbers[:, 0])).tolist():
        text = measured(rows[place].value, rows[place].error)
        ax.text(1.02, place, text, va="center", size=pt(7), transform=ax.get_yaxis_transform())
    reach = max(2.5, 1.05 * np.nan_to_num(np.abs(numbers), posinf=0).sum(axis=1).max())
    ax.set_xlim(-reach, reach)
    return ax.errorbar(
        numbers[:, 0],
        range(len(rows)),
        xerr=numbers[:, 1],
        fmt="o",
        color="black",
        ms=pt(3),
        lw=pt(1),
    )


def _shorter_in_front(bars: Any, shifts: Any) -> None:
    """Both shifts may have one sign, and then neither must hide the other."""
    for bar, shift in zip(bars, shifts, strict=True):
        bar.set_zorder(1 + 1 / (1 + abs(shift)))


def _legend_below(ax: Axes, entries: dict[str, Any]) -> None:
    drop = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-pt(37), units="points")
    ax.legend(
        entries.values(),
        entries,
        loc="upper right",
        bbox_to_anchor=(1, 0),
        bbox_transform=drop,
        ncols=3,
        frameon=False,
        fontsize=pt(SMALL),
        handlelength=1.4,
        handletextpad=0.5,
        columnspacing=0.8,
        borderaxespad=0,
    )
