"""Feldman-Cousins intervals, error bars and the ``count`` command."""

import json
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import heplimits as hl
from benchmarks.harness import (
    Comparison,
    Contender,
    Options,
    Timing,
    installed_command,
    run,
    whole_process,
)

_SMALLEST_WORKSPACE = Path(__file__).parents[2] / "workspaces" / "counting.json"
# The axes of the tables in Phys. Rev. D 57 (1998) 3873.
_LEVELS = (0.6827, 0.9, 0.95, 0.99)
_COUNTS = range(21)
_BACKGROUNDS = (*np.arange(0, 4.1, 0.5), *range(5, 16))
_ROOT_STEP = 0.005
_BINS = 1_000_000


def _comparable(cells: np.ndarray) -> np.ndarray:
    """The cells where ROOT computes the published interval.

    It does not make the upper end fall with the background, which matters for a deficit, and it
    sums counts only up to 50.
    """
    _, count, background = cells.T
    return (background <= count) & (count <= 10)


def _root(cells: np.ndarray, options: Options) -> list[Contender]:
    python = options.root_python
    if python is None:
        return []

    def call() -> Timing:
        path = options.scratch / "cells.json"
        path.write_text(json.dumps(cells.tolist()), encoding="utf-8")
        # ROOT's interpreter looks for its compiler on the path.
        os.environ["PATH"] = f"{python.absolute().parent}{os.pathsep}{os.environ['PATH']}"
        script = Path(__file__).with_name("root_feldman_cousins.py")
        clock = "process_time" if options.cpu_time else "perf_counter"
        report = json.loads(run([python, "-P", script, path, clock]).splitlines()[-1])
        return Timing(np.array(report["ends"])[_comparable(cells)], report["seconds"])

    return [Contender("ROOT TFeldmanCousins", lambda: call, warm_up=False)]


def _against_root(
    case: str, ours: Callable[[], object], cells: np.ndarray, options: Options
) -> Comparison:
    contender = Contender("heplimits", lambda: ours)
    return Comparison(case, contender, _root(cells, options), rtol=0, atol=2 * _ROOT_STEP)


def _single(count: int, background: float, options: Options) -> Comparison:
    cells = np.array([[0.9, count, background]])
    compared = _comparable(cells).item()

    def ours() -> list[float] | None:
        found = hl.poisson.interval(count, background=background, cl=0.9)
        return [found.lower, found.upper] if compared else None

    return _against_root(f"{count} events over {background:g}", ours, cells, options)


def _table(options: Options) -> Comparison:
    axes = np.meshgrid(_LEVELS, _COUNTS, _BACKGROUNDS, indexing="ij")
    cells = np.column_stack([axis.ravel() for axis in axes])
    counts, compared = np.array(_COUNTS)[:, None], _comparable(cells)

    def ours() -> np.ndarray:
        tables = [hl.poisson.interval(counts, background=_BACKGROUNDS, cl=cl) for cl in _LEVELS]
        ends = np.stack([[one.lower for one in tables], [one.upper for one in tables]], axis=-1)
        return ends.reshape(-1, 2)[compared]

    return _against_root(f"{len(cells):,} cells", ours, cells, options)


def feldman_cousins(options: Options) -> Iterator[Comparison]:
    """Single intervals, and the published tables. ROOT's time grows with the upper end."""
    for count, background in [(0, 0.0), (0, 3.0), (3, 3.0), (10, 3.0)]:
        yield _single(count, background, options)
    yield _table(options)


def error_bars(options: Options) -> Iterator[Comparison]:
    """Garwood error bars for a million bins: with few distinct counts, and with almost all."""

    def ours(counts: np.ndarray) -> Callable[[], tuple[np.ndarray, np.ndarray]]:
        return lambda: ((bars := hl.poisson.error_bars(counts)).lower, bars.upper)

    def theirs(counts: np.ndarray) -> Callable[[], np.ndarray]:
        from hist.intervals import poisson_interval

        return partial(poisson_interval, counts)

    random = np.random.default_rng(0)
    for case, highest in [("up to 100", 1e2), ("up to 1e8", 1e8)]:
        counts = random.poisson(highest * random.random(_BINS)).astype(float)
        peer = Contender("hist", partial(theirs, counts), needs=["hist"], warm_up=False)
        contender = Contender("heplimits", partial(ours, counts))
        yield Comparison(f"1,000,000 bins, counts {case}", contender, [peer], rtol=1e-10)


def count_command(options: Options) -> Iterator[Comparison]:
    """``heplimits count`` as a whole process, beside pyhf's command on a tiny workspace."""
    command = [installed_command("heplimits"), "count", "3", "--background", "3"]
    ours = whole_process("heplimits", command, lambda _: None, options)
    command = [installed_command("pyhf"), "cls", _SMALLEST_WORKSPACE]
    theirs = whole_process("pyhf cls", command, lambda _: None, options, needs=["pyhf"])
    yield Comparison("3 events over 3", ours, [theirs])


JOBS = {
    "feldman-cousins": feldman_cousins,
    "error-bars": error_bars,
    "count-command": count_command,
}
