"""The plot that goes with each kind of result."""

from collections.abc import Callable
from importlib import import_module

from matplotlib.axes import Axes

from heplimits.errors import InputError
from heplimits.plot.canvas import Drawing

# By name, so that drawing one kind of result does not import the code of all others.
_PLOTS = {
    "Histogram": "errorbars",
    "FitResult": "fit",
    "Prediction": "fit",
    "BinnedModel": "fit",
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
    for kind in type(result).__mro__:
        if kind.__name__ in _PLOTS and kind.__module__.startswith("heplimits."):
            plot: Callable[..., Drawing] = getattr(
                import_module(__package__), _PLOTS[kind.__name__]
            )
            return plot(result, ax=ax)
    raise InputError(f"there is no plot of a {type(result).__name__}")
