"""CLs by toys: on one core beside NextStat, and on two cores beside one."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import heplimits as hl
from benchmarks.harness import Comparison, Contender, Options
from benchmarks.peers import case_name, load_nextstat

_SMALL_MODEL = 10
"""Parameters. Above this the peer needs seconds for every ten toys."""


def _toys(path: Path) -> int:
    return 2000 if len(hl.load(path).parameters) <= _SMALL_MODEL else 40


def _limit(path: Path) -> float:
    """The POI at which toys matter most."""
    return hl.upper_limit(hl.load(path), calculator="asymptotic").observed


def _ours(path: Path, toys: int, workers: int) -> Callable[[], float]:
    options = {"calculator": "toys", "toys": toys, "workers": workers}
    test = partial(hl.cls, hl.load(path), _limit(path), **options)
    return lambda: test().observed


def _nextstat(path: Path, toys: int) -> Callable[[], None]:
    import nextstat

    model, poi = load_nextstat(path), _limit(path)

    def call() -> None:
        nextstat.hypotest_toys(poi, model, n_toys=toys)

    return call


def toy_cls(options: Options) -> Iterator[Comparison]:
    """The same number of toys per hypothesis for both.

    The answers are not compared, as so few toys say little. The tests hold ours to exact sums.
    """
    for path in options.workspaces:
        toys = _toys(path)
        ours = Contender("heplimits", partial(_ours, path, toys, 1))
        peer = Contender("NextStat", partial(_nextstat, path, toys), ["nextstat"], warm_up=False)
        yield Comparison(f"{case_name(path)}, {toys} toys", ours, [peer])


def two_cores(options: Options) -> Iterator[Comparison]:
    """Two threads against one, whose answers must be identical. This needs the wall clock."""
    for path in options.workspaces:
        toys = 50 * _toys(path)
        two = Contender("heplimits", partial(_ours, path, toys, 2), one_core=False)
        one = Contender("heplimits, one core", partial(_ours, path, toys, 1))
        yield Comparison(f"{case_name(path)}, {toys} toys", two, [one], rtol=0.0)


JOBS = {"toy-cls": toy_cls, "toy-two-cores": two_cores}
