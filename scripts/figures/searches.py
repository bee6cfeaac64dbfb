"""An invented search with templates, from its histograms to its limit."""

from functools import cache
from pathlib import Path

import hist
import numpy as np
from matplotlib.figure import Figure

import heplimits as hl

EXAMPLES = Path(__file__).parents[2] / "workspaces"
MU = r"Signal strength $\mu$"


@cache
def search() -> hl.Model:
    rng = np.random.default_rng(4)

    def filled(masses: np.ndarray, weight: float | None = None) -> hist.Hist:
        return (
            hist.Hist.new.Reg(16, 200, 1000, label="Mass [GeV]")
            .Weight()
            .fill(masses, weight=weight)
        )

    def top(size: int) -> np.ndarray:
        return 200 + rng.exponential(130, size)

    def bosons(size: int) -> np.ndarray:
        return 200 + rng.exponential(80, size)

    simulated = top(40_000)
    return hl.from_histograms(
        filled(np.concatenate([top(1000), bosons(600), rng.normal(650, 45, 18)])),
        signal=filled(rng.normal(650, 45, 10_000), 30 / 10_000),
        backgrounds={"top": filled(simulated, 1 / 40), "bosons": filled(bosons(12_000), 1 / 20)},
        variations={"scale": {"top": (filled(simulated * 1.03, 1 / 40), None)}},
        normalisations={"luminosity": 0.02, "cross section": {"bosons": 0.2}},
        free=["top"],
    )


def stack() -> Figure:
    labels = {"top": r"$t\bar{t}$", "bosons": "$W$, $Z$", "signal": "Signal"}
    return hl.plot.fit(hl.fit(search()), labels=labels).figure


def cls() -> Figure:
    background = search().asimov()
    counts = np.random.default_rng(3).poisson(next(iter(background.observed.values())))
    limit = hl.upper_limit(search().with_data(counts), calculator="asymptotic")
    return hl.plot.cls(limit, xlabel=MU).figure


def toys() -> Figure:
    return hl.plot.toys(hl.significance(search(), calculator="toys", toys=20_000)).figure


def region() -> Figure:
    found = hl.region(search(), "mu", "mu_top", calculator="asymptotic")
    return hl.plot.region(found, xlabel=MU, ylabel=r"$t\bar{t}$ normalisation").figure


def exclusion() -> Figure:
    files = (EXAMPLES / f"grid-{part}.json" for part in ("background", "patchset"))
    found = hl.grid(*files, calculator="asymptotic")
    x, y = r"$m(\tilde{t})$ [GeV]", r"$m(\tilde{\chi}^0_1)$ [GeV]"
    return hl.plot.exclusion(found, xlabel=x, ylabel=y).figure


def scan() -> Figure:
    model = search().with_parameters(bounds={"mu": (-1, 5)})
    best = hl.fit(model).values
    frozen = model.with_parameters(fixed={name: best[name] for name in best if name != "mu"})
    values = np.linspace(-0.3, 2, 47)
    scans = {"All uncertainties": model, "Statistical only": frozen}
    found = {label: hl.scan(one, values=values) for label, one in scans.items()}
    return hl.plot.scan(found, xlabel=MU).figure


FIGURES = {
    "stack": stack,
    "cls": cls,
    "scan": scan,
    "toys": toys,
    "region": region,
    "ranking": lambda: hl.plot.ranking(hl.impacts(search()), top=10).figure,
    "exclusion": exclusion,
}
