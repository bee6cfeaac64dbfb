"""Methods that must see one toy at a time: our own constructions, and users' rules."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import ComputationError, InputError
from heplimits.inference import hypotests
from heplimits.inference.calculators.distribution import Question
from heplimits.inference.calculators.settings import Settings, open_calculator
from heplimits.inference.coverage.ensembles import Ensemble
from heplimits.inference.intervals import free_profile
from heplimits.inference.statistics import Statistic
from heplimits.jobs.runner import Job
from heplimits.jobs.settings import task_rng
from heplimits.models.base import Model

Rule = Callable[[Model], Any]
"""From a model that holds one toy's data to a result, a pair (lower, upper) or an upper limit."""

LIMITS = ("cls", "clsb")

_MOST_REMEMBERED_BYTES = 20_000_000
_TOYS_AT_ONCE = 2000


class NamedMethod(NamedTuple):
    """One of our methods, with its settings."""

    name: str
    parameter: str
    cl: float
    settings: Settings
    prior: Any = None
    prior_range: Any = None

    @property
    def draws_toys(self) -> bool:
        """Whether a whole interval is too dear, so that only the true value is tested."""
        return self.settings.calculator in {"toys", "hybrid"}

    def interval(self, model: Model, seed: int) -> Any:
        """The method's result."""
        calculator = self.settings.calculator
        if self.name in LIMITS:
            return hypotests.upper_limit(model, cl=self.cl, method=self.name, calculator=calculator)
        return hypotests.interval(
            model,
            method=self.name,
            parameter=self.parameter,
            cl=self.cl,
            prior=self.prior,
            prior_range=self.prior_range,
            calculator=calculator,
            seed=seed,
        )

    def accepts(self, model: Model, value: float, seed: int) -> bool:
        """Whether the test by toys accepts ``value``."""
        settings = self.settings._replace(seed=seed)
        if self.name in LIMITS:
            if value <= 0:
                return True
            calculator, toys = settings.calculator, settings.usual_toys
            found = hypotests.cls(model, value, calculator=calculator, toys=toys, seed=seed)
            return (found.observed if self.name == "cls" else found.clsb) > 1 - self.cl
        profile = free_profile(model.physical(), self.parameter)
        if value < profile.low:
            return False
        statistic = Statistic.two_sided(model, [profile.index], [value])
        question = Question(statistic, profile.rise(value)[0], (profile.at(value).values,))
        with open_calculator(model, [profile.index], settings, "Test") as toy_calculator:
            (toy_values,) = toy_calculator.answer([(question, settings.usual_toys)])
        return bool(toy_values.log_tail(toy_values.observed).item() > math.log1p(-self.cl))


class RuleRunner:
    """Applies a method to each distinct data set once. Few counts repeat themselves often."""

    def __init__(self, method: NamedMethod | Rule, job: Job) -> None:
        self._method, self._job = method, job
        self._known: dict[bytes, Floats | str] = {}
        self.last_failure = ""

    def count(self, ensemble: Ensemble) -> tuple[int, int]:
        """How many of the ensemble's toys are covered, and for how many the method failed."""
        if isinstance(self._method, NamedMethod) and self._method.draws_toys:
            self._known.clear()  # Those answers held for another true value.
        covered = failed = 0
        for first, data in _portions(ensemble):
            for pieces, repeats in self._apply(ensemble, first, data):
                if isinstance(pieces, str):
                    failed, self.last_failure = failed + repeats, pieces
                elif ((pieces[:, 0] <= ensemble.value) & (ensemble.value <= pieces[:, 1])).any():
                    covered += repeats
        return covered, failed

    def _apply(
        self, ensemble: Ensemble, first: int, data: list[bytes]
    ) -> list[tuple[Floats | str, int]]:
        if len(self._known) * len(data[0]) > _MOST_REMEMBERED_BYTES:
            self._known.clear()
        repeats = Counter(data)
        new = [row for row in repeats if row not in self._known]
        seeds = task_rng(*ensemble.stream, first, 0).integers(2**63, size=len(new)).tolist()
        tasks = list(zip(new, seeds, strict=True))
        answers = list(self._job.map(_pieces, (self._method, ensemble), tasks))
        self._known.update(zip(new, answers, strict=True))
        return [(self._known[row], times) for row, times in repeats.items()]


def fingerprint(method: NamedMethod | Rule, ensemble: Ensemble) -> object:
    """What tells a method from others in a checkpoint.

    A function may depend on more than its code, so its answers for a few toys are part of it.
    """
    if isinstance(method, NamedMethod) and method.prior is None:
        return method
    answers = [_pieces((method, ensemble), (row.tobytes(), 0)) for row in ensemble.draw(0)[:3]]
    rounded = [item if isinstance(item, str) else item.astype(np.float32) for item in answers]
    if isinstance(method, NamedMethod):
        return method._replace(prior=None), rounded
    code = getattr(method, "__code__", None)
    return code and (code.co_code.hex(), code.co_names), rounded


def _portions(ensemble: Ensemble) -> Iterator[tuple[int, list[bytes]]]:
    """The toys of a few batches at a time, so that the workers have enough to share."""
    batches = ensemble.batches
    together = max(_TOYS_AT_ONCE // batches.step, 1) if batches.step > 100 else 20
    for start in range(0, len(batches), together):
        drawn = map(ensemble.draw, batches[start : start + together])
        yield batches[start], [row.tobytes() for data in drawn for row in data]


def _pieces(shared: tuple[NamedMethod | Rule, Ensemble], task: tuple[bytes, int]) -> Floats | str:
    """The accepted stretches for one data set, as rows of (start, end), or why there are none."""
    (method, ensemble), (data, seed) = shared, task
    model, value = replace(ensemble.model, data=np.frombuffer(data).copy()), ensemble.value
    try:
        if not isinstance(method, NamedMethod):
            return _as_pieces(method(model))
        if method.draws_toys:
            return np.full((int(method.accepts(model, value, seed)), 2), value)
        return _as_pieces(method.interval(model, seed))
    except ComputationError as error:
        return str(error)


def _as_pieces(answer: Any) -> Floats:
    if hasattr(answer, "pieces") and not callable(answer.pieces):
        ends = answer.pieces
    elif hasattr(answer, "upper") and hasattr(answer, "lower") and not isinstance(answer, str):
        ends = [] if np.any(getattr(answer, "empty", False)) else [answer.lower, answer.upper]
    elif hasattr(answer, "observed") and hasattr(answer, "cl"):
        ends = [-math.inf, answer.observed]
    else:
        ends = [-math.inf, answer] if isinstance(answer, Real) else answer
    try:
        pieces = np.array(ends, dtype=float).reshape(-1, 2)
    except (TypeError, ValueError):
        pieces = np.full((1, 2), np.nan)
    if np.isnan(pieces).any():
        raise InputError(
            "a rule must return an interval, a limit, a pair (lower, upper) or one number for an "
            f"upper limit, but it returned {answer!r:.80}"
        )
    return pieces
