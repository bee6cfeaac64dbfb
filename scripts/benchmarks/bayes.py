"""Bayesian upper limits at 1% precision, against NUTS and against our own asymptotic limit."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import heplimits as hl
from benchmarks.harness import Comparison, Contender, Options, Timing
from benchmarks.peers import case_name, load_nextstat

_CL, _PRECISION = 0.95, 0.01
_WARM_UP, _DRAWS = 200, 600
_NUTS_RTOL = 0.2
"""Its short run has an error of about 5%."""

_COUNTING = {
    "no uncertainty": {},
    "one uncertainty": {"background_error": 0.5},
    "two uncertainties": {"background_error": 0.5, "signal_error": 0.2},
    "a background that can vanish": {"observed": 0, "background_error": 1.5, "signal_error": 0.2},
}


def _ours(model: "hl.Model", *, bands: bool = False) -> float:
    result = hl.upper_limit(model, method="bayes", cl=_CL, precision=_PRECISION, workers=1)
    assert not bands or len(result.expected) == 5
    return result.observed


def _draws_needed(path: Path) -> float:
    """A quantile of n independent draws has the error ``sqrt(cl (1 - cl) / n) / density``."""
    result = hl.upper_limit(hl.load(path), method="bayes", cl=_CL)
    density = np.interp(result.observed, result.posterior.values, result.posterior.density)
    return float(_CL * (1 - _CL) / (density * _PRECISION * result.observed) ** 2)


def _nuts(path: Path, options: Options) -> Contender:
    """One short chain, its cost scaled up by leapfrog steps to the draws that 1% needs.

    The scaling favours it: one warm-up, shorter than its default, and independent draws.
    """

    def prepare() -> Callable[[], Timing]:
        import nextstat

        model, needed = load_nextstat(path), _draws_needed(path)
        clock = time.process_time if options.cpu_time else time.perf_counter

        def call() -> Timing:
            start = clock()
            run = nextstat.sample(model, n_chains=1, n_warmup=_WARM_UP, n_samples=_DRAWS)
            seconds, counts = clock() - start, run["sample_stats"]
            warm_up, sampling = (
                np.sum(counts[k]) for k in ("n_leapfrog_warmup_total", "n_leapfrog")
            )
            steps = warm_up + sampling * needed / _DRAWS
            draws = run["posterior"][run["param_names"][model.poi_index()]]
            return Timing(np.quantile(draws, _CL), seconds * steps / (warm_up + sampling))

        return call

    return Contender("NextStat NUTS, scaled to 1%", prepare, needs=["nextstat"], warm_up=False)


def bayes(options: Options) -> Iterator[Comparison]:
    """The observed limit with a flat prior; then with the five expected limits too."""
    for path in options.workspaces:
        alone, with_bands = (
            Contender("heplimits", partial(_prepared, path, bands)) for bands in (False, True)
        )
        yield Comparison(case_name(path), alone, [_nuts(path, options)], _NUTS_RTOL)
        yield Comparison(f"{case_name(path)}, with expected limits", with_bands)


def _prepared(path: Path, bands: bool) -> Callable[[], float]:
    return partial(_ours, hl.load(path), bands=bands)


def bayes_counting(options: Options) -> Iterator[Comparison]:
    """The observed limit of a counting experiment, beside the asymptotic CLs limit."""

    def asymptotic(model: "hl.Model") -> None:
        hl.upper_limit(model, calculator="asymptotic")

    for case, changes in _COUNTING.items():
        model = hl.counting(**{"observed": 5, "signal": 2.0, "background": 3.0} | changes)
        ours = Contender("heplimits", lambda model=model: partial(_ours, model))
        other = Contender("our asymptotic limit", lambda model=model: partial(asymptotic, model))
        yield Comparison(case, ours, [other])


JOBS = {"bayes": bayes, "bayes-counting": bayes_counting}
