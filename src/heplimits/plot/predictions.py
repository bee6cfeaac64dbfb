"""The data against the yields of a fit, which may be one to control channels."""

from matplotlib.axes import Axes

from heplimits.inference.diagnostics.yields import YieldsResult
from heplimits.plot.canvas import Drawing, expect
from heplimits.plot.spectra import fit


def yields(result: YieldsResult, *, ax: Axes | None = None) -> Drawing:
    """The yields after the fit of `hl.yields`. For options, give ``result.after`` to `fit`."""
    return fit(expect(result, YieldsResult, "hl.yields").after, ax=ax)
