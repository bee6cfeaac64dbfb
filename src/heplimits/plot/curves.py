"""A peak model's densities as curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from heplimits.arrays import Floats
from heplimits.inference.prediction import Prediction
from heplimits.models.peak.base import PeakModel
from heplimits.plot.colours import BLUE, GUIDE, ORANGE, PURPLE, RED, SERIES
from heplimits.plot.guides import finite
from heplimits.plot.sizes import pt
from heplimits.plot.spectrum import Spectrum

_POINTS = 600
_ACROSS_A_PEAK = np.linspace(-5, 5, 101)
_MOST_POINTS_IN_FRONT = 150
_NARROWEST = 0.4
"""In bins. The curve of a narrower peak would tower over the bin that holds its events."""
_SIGNAL_COLOURS = (RED, PURPLE, SERIES[6])
_BACKGROUND_COLOURS = (GUIDE, ORANGE, SERIES[5])


def has_wide_peaks(model: PeakModel, values: Floats, edges: Floats) -> bool:
    """Whether the bins resolve every peak."""
    means, widths = _peaks(model, values).T
    bins = np.searchsorted(edges[1:-1], means)
    return bool((widths >= _NARROWEST * np.diff(edges)[bins]).all())


def draw_curves(
    ax: Axes, model: PeakModel, prediction: Prediction, spectrum: Spectrum, width: float
) -> dict[str, Any]:
    """The total with its band, and each of several parts alone, as events in ``width``."""
    peaks = _peaks(model, prediction.values)
    near_peaks = (peaks[:, :1] + peaks[:, 1:] * _ACROSS_A_PEAK).clip(*model.fit_range)
    x = np.union1d(np.linspace(*model.fit_range, _POINTS), near_peaks)

    def total(values: Floats) -> Floats:
        return np.asarray(width * np.sum(list(model.density(x, values).values()), axis=0))

    parts, samples = model.density(x, prediction.values), {}
    for is_signal, colours in ((True, _SIGNAL_COLOURS), (False, _BACKGROUND_COLOURS)):
        names = [name for name in parts if (name in spectrum.signals) == is_signal]
        for index, name in enumerate(names if len(parts) > 1 else []):
            dashes, colour = "-." if is_signal else "--", colours[index % len(colours)]
            [samples[name]] = ax.plot(x, width * parts[name], dashes, color=colour, lw=pt(1.2))
    heights = total(prediction.values)
    errors = finite(prediction.errors_of(total)) if spectrum.has_errors else np.zeros(len(x))
    band = ax.fill_between(x, *spectrum.band(heights, errors), color=BLUE, alpha=0.3, lw=0)
    is_dense = len(spectrum.data) > _MOST_POINTS_IN_FRONT
    [line] = ax.plot(
        x, heights, "-", color=BLUE, linewidth=pt(1.5), zorder=3.5 if is_dense else 2.5
    )
    return {"samples": samples, "total": line, "band": band}


def _peaks(model: PeakModel, values: Floats) -> Floats:
    """Rows of mean and width."""
    found = [model.spectrum.mean_and_width(k, values) for k in model.spectrum.peaks]
    return np.reshape(found, (-1, 2))
