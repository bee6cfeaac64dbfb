"""Checks of the numbers that describe a counting experiment."""

from numpy.typing import ArrayLike

from heplimits.arrays import Floats
from heplimits.onedim import inputs
from heplimits.poisson.tails import MOST_EVENTS

_LEAST_EFFICIENCY = 1e-60  # it may carry units, but the signal must not overflow


def experiments(background: ArrayLike, efficiency: ArrayLike) -> dict[str, Floats]:
    """Backgrounds and efficiencies, by name."""
    scale = inputs.positive("efficiency", efficiency)
    inputs.require("efficiency", scale, scale >= _LEAST_EFFICIENCY, f"at least {_LEAST_EFFICIENCY}")
    return {
        "background": inputs.non_negative("background", background, most=MOST_EVENTS),
        "efficiency": scale,
    }


def one_experiment(background: float, efficiency: float) -> tuple[float, float]:
    """A single background and efficiency."""
    arrays = experiments(background, efficiency)
    background, efficiency = (inputs.single(name, array) for name, array in arrays.items())
    return background, efficiency


def one_count(count: float) -> float:
    """A single count."""
    return inputs.single("count", inputs.whole("count", count, most=MOST_EVENTS))


def true_signals(name: str, signals: ArrayLike, efficiency: float) -> Floats:
    """Hypothetical signals."""
    return inputs.non_negative(name, signals, most=MOST_EVENTS / efficiency)
