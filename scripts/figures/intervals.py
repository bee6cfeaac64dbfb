"""The methods for one measurement or one count, side by side."""

import numpy as np
from matplotlib import color_sequences
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import heplimits as hl

BLUE, ORANGE, RED, _, PURPLE = color_sequences["petroff10"][:5]
ERROR_BARS = ("garwood", "sqrt", "bayes-mode", "bayes-central")


def new_axes(xlabel: str, ylabel: str) -> Axes:
    ax = plt.figure(figsize=(4, 3.2), layout="constrained").add_subplot()
    ax.minorticks_on()
    ax.tick_params(which="both", direction="in", top=True, right=True, pad=5)
    ax.set_xlabel(xlabel, loc="right")
    ax.set_ylabel(ylabel, loc="top")
    return ax


def boundary() -> Figure:
    measured = np.linspace(-3, 4, 281)
    ax = new_axes(r"Measured value $/\,\sigma$", r"68.3% interval $/\,\sigma$")
    for label, options, style in (
        ("Central", {"method": "central"}, {"color": "black", "linewidth": 1}),
        ("Feldman-Cousins", {"method": "feldman-cousins"}, {"color": BLUE, "linewidth": 2}),
        ("Bayes, flat prior", {"method": "bayes"}, {"color": RED, "linestyle": "--"}),
        (
            r"Bayes, prior $\sqrt{\theta}$",
            {"method": "bayes", "prior": 0.5},
            {"color": ORANGE, "linestyle": "-."},
        ),
    ):
        found = hl.gaussian.interval(measured, **options)
        ax.plot(measured, found.upper, label=label, **style)
        ax.plot(measured, found.lower, **style)
    ax.axhspan(-2, 0, color="0.92", zorder=0)
    ax.text(3.8, -1.7, "Unphysical", ha="right", fontsize="small")
    ax.set(xlim=(-3, 4), ylim=(-2, 5))
    ax.legend(frameon=False, fontsize="small", loc="upper left")
    return ax.figure


def belt(method: str) -> Figure:
    found = hl.poisson.belt(np.linspace(0, 12, 1201), background=3, method=method)
    return hl.plot.belt(found, observed=1).figure


def feldman_cousins_and_bayes() -> Figure:
    background = np.linspace(0, 10, 201)
    ax = new_axes("Expected background", "90% upper end for the signal")
    for count, colour in ((0, BLUE), (2, RED), (5, PURPLE)):
        for method, dashes in (("feldman-cousins", "-"), ("bayes", "--")):
            upper = hl.poisson.interval(count, background=background, method=method).upper
            ax.plot(background, upper, dashes, color=colour)
        ax.text(0.6, upper[0] + 0.35, f"$n = {count}$", color=colour)
    styles = [ax.plot([], [], dashes, color="black")[0] for dashes in ("-", "--")]
    ax.legend(styles, ["Feldman-Cousins", "Bayes, flat prior"], frameon=False, fontsize="small")
    ax.set(xlim=(0, 10), ylim=(0, 11.5))
    return ax.figure


def error_bars() -> Figure:
    counts = np.arange(6)
    ax = new_axes("Observed count", "68.3% error bar")
    styles = zip(ERROR_BARS, (BLUE, RED, ORANGE, PURPLE), "osD^", strict=True)
    for index, (method, colour, marker) in enumerate(styles):
        bars = hl.poisson.error_bars(counts, method=method)
        places, offsets = counts + 0.17 * (index - 1.5), [counts - bars.lower, bars.upper - counts]
        ax.errorbar(places, counts, offsets, fmt=marker, color=colour, markersize=3.5, label=method)
    ax.tick_params(axis="x", which="minor", length=0)
    ax.legend(frameon=False, fontsize="small", loc="upper left")
    return ax.figure


def error_bar_coverage() -> Figure:
    means = np.linspace(0.005, 10, 2000)
    figure, column = plt.subplots(
        4, sharex=True, sharey=True, figsize=(4, 4.4), layout="constrained"
    )
    for ax, method in zip(column, ERROR_BARS, strict=True):
        found = hl.poisson.coverage(
            means, method=lambda n, m=method: hl.poisson.error_bars(n, method=m)
        )
        hl.plot.coverage(found, ax=ax)
        ax.set(xlabel="", ylabel="", xlim=(0, 10), ylim=(0, 1.05), yticks=[0, 0.5, 1])
        ax.tick_params(direction="in", top=True, right=True)
        ax.legend(ax.lines[:1], [method], frameon=False, fontsize="small", loc="lower right")
    column[-1].set_xlabel("True mean", loc="right")
    figure.supylabel("Coverage", fontsize="medium")
    return figure


def case_study() -> Figure:
    signals, studies = np.linspace(0, 8, 33), {}
    for error in (0.1, 1.0):
        model = hl.function_model(
            lambda signal, f, b: f * signal + b,
            3,
            initial={"signal": 1},
            constraints={"f": (1, 0.1), "b": (3, error)},
        )
        studies[rf"$\sigma_b = {error:g}$"] = hl.coverage(
            model, signals, truth={"f": 1, "b": 3}, calculator="asymptotic", toys=10_000, pulls=0
        )
    return hl.plot.coverage(studies, xlabel="True signal").figure


def posterior() -> Figure:
    priors = {"Flat prior": "flat", "Jeffreys prior": "jeffreys"}
    found = {name: hl.poisson.posterior(5, background=1, prior=p) for name, p in priors.items()}
    return hl.plot.posterior(found).figure


FIGURES = {
    "boundary": boundary,
    "belt-central": lambda: belt("central"),
    "belt-feldman-cousins": lambda: belt("feldman-cousins"),
    "feldman-cousins-and-bayes": feldman_cousins_and_bayes,
    "error-bars": error_bars,
    "error-bar-coverage": error_bar_coverage,
    "case-study": case_study,
    "posterior": posterior,
}
