"""CLs and limits, with the green and yellow bands of what background alone would give."""

from matplotlib.axes import Axes

from heplimits.inference.results import LimitResult
from heplimits.plot.canvas import Drawing, axes_for, expect, label_axes
from heplimits.plot.colours import RED
from heplimits.plot.guides import band_entries, draw_bands, mark_level
from heplimits.plot.legends import add_legend
from heplimits.plot.text import level, literal
from heplimits.results.rounding import number

CLS = r"$\mathrm{CL_s}$"
_P_VALUE_LABELS = {"cls": CLS, "clsb": r"$\mathrm{CL_{s+b}}$"}


def cls(
    result: LimitResult, *, ax: Axes | None = None, log: bool = False, xlabel: str | None = None
) -> Drawing:
    """CLs, or CLs+b, against the POI, from a result of `hl.upper_limit`.

    The artists are ``"observed"``, ``"expected"``, ``"1 sigma"``, ``"2 sigma"`` and ``"level"``.
    """
    curve = expect(result, LimitResult, "hl.upper_limit").curve
    ax, size = axes_for(ax), 1 - result.cl
    artists = draw_bands(ax, curve.poi, curve.observed, curve.expected)
    artists["level"] = mark_level(ax, size, f"{size:.3g}", color=RED)
    ax.set_xlim(curve.poi.min(), curve.poi.max())
    if log:
        ax.set(yscale="log", ylim=(size / 50, 1.2))
    else:
        ax.set_ylim(0, 1.05)
    name = literal(result.poi) if xlabel is None else xlabel
    label_axes(ax, name, _P_VALUE_LABELS[result.method])
    title = f"{level(result.cl)} CL limit: {number(result.observed, 3)}"
    add_legend(ax, band_entries(artists), title=title)
    return Drawing(ax, artists)
