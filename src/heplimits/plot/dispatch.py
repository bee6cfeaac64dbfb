"""The plot that goes with each kind of result."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from matplotlib.axes import Axes

from heplimits.errors import InputError
from heplimits.plot.canvas import Drawing

# By name, so that drawing one kind of result does not import the code of all others.
_PLOTS = {
    "Histogram": "errorbars",
    "FitResult": "fit",
    "Prediction": "fit",
    "Model": "fit",
    "CLsResult": "toys",
    "SignificanceResult": "toys",
    "GoodnessResult": "goodness",
    "BreakdownResult": "breakdown",
    "PriorComparison": "posterior",
    "LimitResult": "cls",
    "MassScanResult": "mass_scan",
    "ScanResult": "scan",
    "Posterior": "posterior",
    "CredibleLimit": "posterior",
    "CredibleInterval": "posterior",
    "Belt": "belt",
    "Coverage": "coverage",
    "Comparison": "intervals",
    "Interval": "intervals",
    "IntervalResult": "intervals",
    "RegionResult": "region",
    "PullsResult": "pulls",
    "ImpactsResult": "ranking",
    "CorrelationsResult": "correlations",
    "YieldsResult": "yields",
    "GridResult": "exclusion",
    "ContourResult": "exclusion",
}


def draw(result: object, *, ax: Axes | None = None) -> Drawing:
    """The usual plot of any result that has one. This is what ``--plot`` draws."""
    plot: Callable[..., Drawing] = getattr(import_module(__package__), _plot_name(result))
    return plot(result, ax=ax)


def _plot_name(result: Any) -> str:
    kinds = [kind.__name__ for kind in type(result).__mro__ if "heplimits." in kind.__module__]
    if "CLsResult" in kinds and result.distribution is None:
        return "cls"
    if "IntervalResult" in kinds and result.curve is not None:
        return "confidence"
    for kind in kinds:
        if kind in _PLOTS:
            return _PLOTS[kind]
    raise InputError(f"there is no plot of a {type(result).__name__}")
