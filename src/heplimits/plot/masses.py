"""Limits and p-values against a mass."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from heplimits.arrays import Floats, as_floats
from heplimits.errors import InputError
from heplimits.inference.results import LimitResult, SignificanceResult
from heplimits.plot.canvas import Drawing, axes_for, expect, label_axes
from heplimits.plot.guides import band_entries, draw_band_columns, draw_bands, mark_level
from heplimits.plot.legends import add_legend
from heplimits.plot.points import name_ticks
from heplimits.plot.sizes import SMALL, pt
from heplimits.plot.text import level, literal, symbol

_LOG_FROM = 30.0
"""The ratio of the largest limit to the smallest, from which the axis is logarithmic."""
_MOST_SIGMA_LINES = 8
_SMALLEST_P_VALUE = 1e-300


def limits(
    result: Any,
    *,
    ax: Axes | None = None,
    log: bool | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> Drawing:
    """Upper limits against mass, from `hl.mass_scan` or from ``{mass: hl.upper_limit(...)}``.

    With names in place of masses, the limits stand side by side. The y axis is by default
    logarithmic if they span more than a factor of 30. The artists are ``"observed"``,
    ``"expected"``, ``"1 sigma"`` and ``"2 sigma"``.
    """
    names = list(result) if isinstance(result, Mapping) else []
    is_named = bool(names) and all(isinstance(name, str) for name in names)
    if isinstance(result, Mapping):
        masses, found = _by_mass(dict(enumerate(result.values())) if is_named else result)
        for one in found:
            if not hasattr(one, "marginal"):  # Which a Bayesian limit has.
                expect(one, LimitResult, "hl.upper_limit")
        if len({(one.cl, one.poi) for one in found}) > 1:
            raise InputError("the limits must share one level and one parameter of interest")
        observed = np.array([one.observed for one in found])
        expected = np.transpose([one.expected for one in found])
        about: Any = found[0]
    else:
        about, found = _mass_scan(result), []
        masses, observed, expected = about.masses, about.observed, about.expected
        if observed is None:
            raise InputError("this scan holds no limits; draw it with hl.plot.p_values")
    ax = axes_for(ax)
    if is_named:
        artists = draw_band_columns(ax, observed, expected)
        ax.set_xlim(-0.6, len(names) - 0.4)
        name_ticks(ax, masses, names)
    else:
        artists = draw_bands(ax, masses, observed, expected)
        _set_mass_axis(ax, None if names else about, xlabel)
    low, high = ax.dataLim.intervaly
    if low > 0 and (high > _LOG_FROM * low if log is None else log):
        ax.set(yscale="log", ylim=(low / 1.5, high * 1.3))
    else:
        ax.set_ylim(min(low, 0.0), 1.08 * high)
    kind = "upper" if any(one.method == "bayes" for one in found) else "CL"
    name = f"{level(about.cl)} {kind} limit on {symbol(about.poi, longest=16)}"
    label_axes(ax, xlabel, name if ylabel is None else ylabel)
    add_legend(ax, band_entries(artists))
    return Drawing(ax, artists)


def p_values(result: Any, *, ax: Axes | None = None, xlabel: str | None = None) -> Drawing:
    """Local p-values against mass, from `hl.mass_scan` or from ``{mass: hl.significance(...)}``.

    A scan's global significance is written above. The artists are ``"observed"`` and ``"levels"``.
    """
    if isinstance(result, Mapping):
        masses, found = _by_mass(result)
        found = [expect(one, SignificanceResult, "hl.significance") for one in found]
        values, about = np.array([one.p_value for one in found]), None
    else:
        about = _mass_scan(result)
        masses, values = about.masses, about.p_values
    ax, values = axes_for(ax), np.maximum(values, _SMALLEST_P_VALUE)
    artists = draw_bands(ax, masses, values, None)
    highest = max(3, int(np.ceil(-special.ndtri(min(values.min(), 0.5)))))
    ax.set(yscale="log", ylim=(special.ndtr(-min(highest, 37)) / 3, 1.0))
    # The tail falls as exp(-z^2 / 2), so the lines of the lowest z would crowd together.
    step = -(-highest // _MOST_SIGMA_LINES)
    shown = [n for n in range(step, highest + 1, step) if n**2 > highest**2 / 40]
    artists["levels"] = [mark_level(ax, special.ndtr(-n), rf"${n}\sigma$") for n in shown]
    _set_mass_axis(ax, about, xlabel)
    label_axes(ax, None, "Local $p$-value")
    if about is not None and about.global_significance is not None:
        local, overall = about.local_significance, max(about.global_significance, 0.0)
        above = ">" * about.global_is_bound
        text = rf"Largest excess: ${local:.1f}\sigma$ local, ${above}{overall:.1f}\sigma$ global"
        ax.set_title(text, loc="right", fontsize=pt(SMALL))
    return Drawing(ax, artists)


def mass_scan(result: Any, *, ax: Axes | None = None) -> Drawing:
    """A scan's limits if it has them, and otherwise its p-values."""
    return (p_values if _mass_scan(result).observed is None else limits)(result, ax=ax)


def _mass_scan(result: object) -> Any:
    from heplimits.inference.mass_scan import MassScanResult

    return expect(result, MassScanResult, "hl.mass_scan, or a dict of results by mass")


def _by_mass(results: Mapping[Any, Any]) -> tuple[Floats, list[Any]]:
    masses = as_floats(list(results), "the masses")
    if masses.ndim != 1 or len(masses) < 2:
        raise InputError("a curve needs results at two masses or more, each a single number")
    found = list(results.values())
    return np.sort(masses), [found[index] for index in np.argsort(masses)]


def _set_mass_axis(ax: Axes, scan: Any, xlabel: str | None) -> None:
    ax.margins(x=0)
    name = "Mass" if scan is None or scan.parameter == "mean" else literal(scan.parameter)
    label_axes(ax, name if xlabel is None else xlabel, None)
