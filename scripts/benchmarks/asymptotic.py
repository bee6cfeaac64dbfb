"""Loading, fitting, CLs and limits on workspaces, with the asymptotic calculator."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import heplimits as hl
from benchmarks import generate
from benchmarks.harness import (
    Comparison,
    Contender,
    Options,
    Timing,
    installed_command,
    run,
    whole_process,
)
from benchmarks.peers import case_name, load_nextstat, load_pyhf

# The peers' minimisers, at their default tolerances, are this far from the exact minimum.
_PEER_RTOL = 1e-2
_MANY_BINS = (500, 5000)


def _ours(path: Path, job: Callable[[Any], Any]) -> Contender:
    return Contender("heplimits", lambda: partial(job, hl.load(path)))


def _nextstat(path: Path, job: Callable[[Any, Any], Any]) -> Contender:
    def prepare() -> Callable[[], Any]:
        import nextstat

        return partial(job, nextstat, load_nextstat(path))

    return Contender("NextStat", prepare, needs=["nextstat"], warm_up=False)


def _pyhf_jax(path: Path, job: Callable[[Any, Any, Any], Any]) -> Contender:
    def prepare() -> Callable[[], Any]:
        import pyhf

        pyhf.set_backend("jax")
        return partial(job, pyhf, *load_pyhf(path))

    return Contender("pyhf + JAX", prepare, needs=["pyhf", "jax"])


def _roofit(path: Path, options: Options) -> list[Contender]:
    python = options.root_python
    if python is None:
        return []

    def prepare() -> Callable[[], Timing]:
        folder = Path(mkdtemp(dir=options.scratch))
        run([installed_command("pyhf"), "json2xml", path.resolve(), "--output-dir", folder])
        # ROOT's interpreter looks for its compiler on the path.
        os.environ["PATH"] = f"{python.absolute().parent}{os.pathsep}{os.environ['PATH']}"
        run(["hist2workspace", "FitConfig.xml"], folder=folder)
        file = min(folder.rglob("*_combined_*_model.root"))
        clock = "process_time" if options.cpu_time else "perf_counter"
        output = run([python, "-P", Path(__file__).with_name("roofit_fit.py"), file, clock])
        fit = json.loads(output.splitlines()[-1])
        if fit["status"] > 1:  # 1 means only that the covariance was made positive definite.
            raise RuntimeError(f"Migrad ended with status {fit['status']}")
        return lambda: Timing(fit["poi"], fit["seconds"])

    return [Contender("RooFit codegen", prepare, needs=["pyhf", "uproot"], warm_up=False)]


def load(options: Options) -> Iterator[Comparison]:
    """From the file to a model that is ready to fit. The answer is the number of parameters."""
    for path in options.workspaces:
        calls = {
            "heplimits": lambda path=path: len(hl.load(path).parameters),
            "pyhf": lambda path=path: load_pyhf(path)[0].config.npars,
            "NextStat": lambda path=path: load_nextstat(path).n_params(),
        }
        ours, *peers = (
            Contender(name, lambda call=call: call, needs=[name.lower()])
            for name, call in calls.items()
        )
        yield Comparison(case_name(path), ours, peers, rtol=0)


def _our_fit(model: Any) -> float:
    result = hl.fit(model)
    assert result.covariance is not None
    return result.values[model.poi]


def fit(options: Options) -> Iterator[Comparison]:
    """The free fit with its covariance. The answer is the best value of the POI."""

    def theirs(nextstat: Any, model: Any) -> float:
        return nextstat.fit(model).bestfit[model.poi_index()]

    for path in options.workspaces:
        peers = [_nextstat(path, theirs), *_roofit(path, options)]
        yield Comparison(case_name(path), _ours(path, _our_fit), peers, _PEER_RTOL, atol=0.01)


def cls(options: Options) -> Iterator[Comparison]:
    """CLs at POI = 1. We give the five expected values too."""
    for path in options.workspaces:
        ours = _ours(path, lambda model: hl.cls(model, 1.0, calculator="asymptotic").observed)
        peers = [
            _nextstat(path, lambda nextstat, model: nextstat.hypotest(1.0, model)),
            _pyhf_jax(path, lambda pyhf, model, data: float(pyhf.infer.hypotest(1.0, data, model))),
        ]
        yield Comparison(case_name(path), ours, peers, _PEER_RTOL)


def limit(options: Options) -> Iterator[Comparison]:
    """The observed 95% CLs limit and the five expected ones."""

    def ours(model: Any) -> list[float]:
        result = hl.upper_limit(model, calculator="asymptotic")
        return [result.observed, *result.expected]

    def theirs(nextstat: Any, model: Any) -> list[float]:
        observed, expected = nextstat.upper_limit(model, method="root")
        return [observed, *expected]

    for path in options.workspaces:
        yield Comparison(case_name(path), _ours(path, ours), [_nextstat(path, theirs)], _PEER_RTOL)


def cls_command(options: Options) -> Iterator[Comparison]:
    """``heplimits cls`` and ``pyhf cls`` as whole processes, with warm caches."""

    def answer(output: str) -> list[float]:
        result = json.loads(output)
        return [result["CLs_obs"], *result["CLs_exp"]]

    for path in options.workspaces:
        command = [installed_command("heplimits"), "cls", path, "--json", "--calculator=asymptotic"]
        ours = whole_process("heplimits", command, answer, options)
        command = [installed_command("pyhf"), "cls", path]
        theirs = whole_process("pyhf", command, answer, options, needs=["pyhf"])
        yield Comparison(case_name(path), ours, [theirs], _PEER_RTOL)


def many_bins(options: Options) -> Iterator[Comparison]:
    """A fit with staterror and 200 systematics at two sizes: alone, and as a whole process."""
    script = "import sys, heplimits as hl; hl.fit(hl.load(sys.argv[1]))"
    for bins in _MANY_BINS:
        path = generate.write(generate.many_bins(bins), options.scratch / f"bins-{bins}.json")
        process = whole_process(
            "heplimits", [sys.executable, "-c", script, path], lambda _: None, options
        )
        yield Comparison(f"{bins:,} bins", _ours(path, lambda model: hl.fit(model).twice_nll))
        yield Comparison(f"{bins:,} bins, whole process", process)


JOBS = {
    "load": load,
    "fit": fit,
    "cls": cls,
    "limit": limit,
    "cls-command": cls_command,
    "many-bins": many_bins,
}
