"""Peak fits and a bump hunt, on invented spectra."""

from functools import cache
from typing import Any

import hist
import numpy as np
from matplotlib.figure import Figure

import heplimits as hl

MASS = "Mass [GeV]"


def spectrum(signal: int) -> hist.Hist:
    rng = np.random.default_rng(11)
    masses = np.append(100 + rng.exponential(45, 9000), rng.normal(127, 1.8, signal))
    return hist.Hist.new.Reg(50, 105, 155, label=MASS).Double().fill(masses)


@cache
def scanned() -> Any:
    model = hl.peak_model(spectrum(100), background="exponential", fixed={"sigma": 1.8})
    return hl.mass_scan(model, np.linspace(110, 150, 81), calculator="asymptotic")


def peak() -> Figure:
    found = hl.fit(hl.peak_model(spectrum(300), background="exponential"), minos=["yield"])
    return hl.plot.fit(found, show=["yield", "mean"], labels={"yield": "$N$", "mean": "$m$"}).figure


def least_squares(events: float, seed: int) -> Figure:
    edges = np.linspace(-1, 1, 41)
    x = edges[:-1] + 0.025
    heights = (
        25 + 6 * x + events * 0.05 * np.exp(-((x / 0.1) ** 2) / 2) / (0.1 * np.sqrt(2 * np.pi))
    )
    model = hl.peak_model(
        (np.random.default_rng(seed).normal(heights, 5), edges),
        likelihood="least-squares",
        errors=5,
        fixed={"mean": 0, "sigma": 0.1},
    )
    return hl.plot.fit(hl.fit(model), panel=None, xlabel="$x$").figure


def positive_density() -> Figure:
    events = np.random.default_rng(5).uniform(-1, 1, 45)
    model = hl.peak_model(
        events[np.abs(events) > 0.22],
        background="constant",
        range=(-1, 1),
        fixed={"mean": 0, "sigma": 0.15},
    )
    return hl.plot.fit(hl.fit(model, minos=["yield"]), bins=20, panel=None, xlabel="$x$").figure


def low_counts() -> Figure:
    masses = 200 + np.random.default_rng(2).exponential(110, 40)
    counted = hist.Hist.new.Reg(16, 200, 1000, label=MASS).Double().fill(masses)
    return hl.plot.errorbars(counted).figure


FIGURES = {
    "peak": peak,
    "peak-positive": lambda: least_squares(90, 1),
    "peak-negative": lambda: least_squares(0, 7),
    "positive-density": positive_density,
    "low-counts": low_counts,
    "bump-hunt": lambda: hl.plot.p_values(scanned(), xlabel=MASS).figure,
    "limits": lambda: hl.plot.limits(scanned(), xlabel=MASS).figure,
}
