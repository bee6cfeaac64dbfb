"""A Gaussian peak in 100 bins, beside a hand-written iminuit fit with numba-stats.

iminuit starts from the true values. heplimits builds its model and finds its own start values.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

import heplimits as hl
from benchmarks.harness import Comparison, Contender, Options
from heplimits.inference.statistics import TOY_TOLERANCE

_LOW, _HIGH = 100.0, 160.0
_EDGES = np.linspace(_LOW, _HIGH, 101)
_PEAK = {"mean": 125.0, "sigma": 2.0}
_YIELD, _BACKGROUND = 500.0, 10_000.0
_SLOPES = {"exponential": -0.025, "linear": -3.0}
_TOYS = 1000
_TESTED_YIELD = 60.0

Fitter = Callable[..., Any]


def _background_cdf(shape: str) -> Callable[[Any, float, float], Any]:
    length = _HIGH - _LOW
    if shape == "linear":
        return lambda x, total, slope: (x - _LOW) * (total / length + 0.5 * slope * (x - _HIGH))
    return lambda x, total, slope: total / np.expm1(slope * length) * np.expm1(slope * (x - _LOW))


def _means(shape: str, signal: float, mean: float, sigma: float, *background: float) -> np.ndarray:
    peak = signal * stats.norm.cdf(_EDGES, mean, sigma)
    return np.diff(peak + _background_cdf(shape)(_EDGES, *background))


def _counts(shape: str, signal: float) -> np.ndarray:
    means = _means(shape, signal, *_PEAK.values(), _BACKGROUND, _SLOPES[shape])
    return np.random.default_rng(1).poisson(means)


def _iminuit(shape: str, job: Callable[[Fitter], Any]) -> Contender:
    """``job`` gets a function from counts, and values to fix, to a Minuit after MIGRAD."""

    def prepare() -> Callable[[], Any]:
        from iminuit import Minuit, cost
        from numba_stats import norm

        background = _background_cdf(shape)

        def cdf(
            x: Any, signal: float, mean: float, sigma: float, total: float, slope: float
        ) -> Any:
            return signal * norm.cdf(x, mean, sigma) + background(x, total, slope)

        def migrad(counts: np.ndarray, **fixed: float) -> Any:
            likelihood = cost.ExtendedBinnedNLL(counts, _EDGES, cdf)
            minuit = Minuit(likelihood, _YIELD, *_PEAK.values(), _BACKGROUND, _SLOPES[shape])
            for name, value in fixed.items():
                minuit.fixto(name, value)
            return minuit.migrad()

        return partial(job, migrad)

    return Contender("iminuit + numba-stats", prepare, needs=["numba_stats"])


def _our_fit(counts: np.ndarray, shape: str) -> list[float]:
    result = hl.fit(hl.peak_model((counts, _EDGES), background=shape))
    return [*result.values.array, *result.errors.array]


def _their_fit(counts: np.ndarray, migrad: Fitter) -> list[float]:
    minuit = migrad(counts).hesse()
    return [*minuit.values, *minuit.errors]


def peak_fit(_: Options) -> Iterator[Comparison]:
    """From counts to five parameters with their errors."""
    for shape in _SLOPES:
        counts = _counts(shape, _YIELD)
        ours = Contender("heplimits", lambda c=counts, s=shape: partial(_our_fit, c, s))
        peer = _iminuit(shape, partial(_their_fit, counts))
        yield Comparison(f"100 bins, {shape}", ours, [peer], rtol=1e-2)


def _our_spread(counts: np.ndarray) -> float:
    model = hl.peak_model((counts, _EDGES), background="exponential")
    truth = hl.fit(model).values.array
    toys = model.draw(truth, _TOYS, np.random.default_rng(2))
    # The tolerance of all toys, 1e-4, is a little tighter than MIGRAD's goal of 2e-4.
    fits = model.minimise_many(toys, truth, *model.parameters.bounds, TOY_TOLERANCE)
    return fits.values[:, 0].std()


def _their_spread(counts: np.ndarray, migrad: Fitter) -> float:
    means, rng = _means("exponential", *migrad(counts).values), np.random.default_rng(2)
    return np.std([migrad(rng.poisson(means)).values[0] for _ in range(_TOYS)])


def _our_cls(counts: np.ndarray) -> float:
    model = hl.peak_model((counts, _EDGES), background="exponential", fixed=_PEAK)
    return hl.cls(model, _TESTED_YIELD, calculator="toys", toys=_TOYS, workers=1).observed


def _their_cls(counts: np.ndarray, migrad: Fitter) -> float:
    def q_tilde(data: np.ndarray) -> float:
        best = migrad(data, **_PEAK)
        if best.values[0] >= _TESTED_YIELD:
            return 0.0
        best = best if best.values[0] >= 0 else migrad(data, signal=0.0, **_PEAK)
        return migrad(data, signal=_TESTED_YIELD, **_PEAK).fval - best.fval

    observed, rng, tails = q_tilde(counts), np.random.default_rng(2), []
    for signal in (_TESTED_YIELD, 0.0):
        means = _means("exponential", *migrad(counts, signal=signal, **_PEAK).values)
        tails.append(np.mean([q_tilde(rng.poisson(means)) >= observed for _ in range(_TOYS)]))
    return tails[0] / tails[1]


def peak_toys(_: Options) -> Iterator[Comparison]:
    """Toys with all five parameters free, for the spread of the yield; and CLs from toys."""
    jobs = {
        f"{_TOYS} free fits": (_YIELD, _our_spread, _their_spread, 0.0),
        f"CLs, {_TOYS} toys each": (0.0, _our_cls, _their_cls, 0.04),
    }
    for case, (signal, our_job, their_job, noise) in jobs.items():
        counts = _counts("exponential", signal)
        ours = Contender("heplimits", lambda job=our_job, c=counts: partial(job, c))
        peer = _iminuit("exponential", partial(their_job, counts))
        yield Comparison(case, ours, [peer], rtol=0.1, atol=noise)


JOBS = {"peak-fit": peak_fit, "peak-toys": peak_toys}
