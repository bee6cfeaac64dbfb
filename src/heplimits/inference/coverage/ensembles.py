"""The toys at one true value, and what their fits say."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.fitting.engine import Minima
from heplimits.inference.asymptotic import log_tails
from heplimits.inference.statistics import Statistic
from heplimits.jobs.settings import task_rng
from heplimits.models.base import Model

_TOLERANCE = 1e-7
"""Tight, since a toy's outcome turns on which side of a threshold its statistic falls."""
_NUMBERS_IN_A_BATCH = 100_000
_LARGEST_BATCH = 500


class Ensemble(NamedTuple):
    """A model, and the true values of all of its parameters."""

    model: Model
    truth: Floats
    studied: int
    """The index of the parameter under study."""
    stream: tuple[int, int]
    """The seed, and this ensemble's number."""
    toys: int

    @property
    def value(self) -> float:
        """The true value of the parameter under study."""
        return self.truth.item(self.studied)

    @property
    def batches(self) -> range:
        """The number of the first toy of each batch."""
        size = _NUMBERS_IN_A_BATCH // (len(self.truth) + len(self.model.data))
        return range(0, self.toys, min(max(size, 1), _LARGEST_BATCH))

    def draw(self, first: int) -> Floats:
        """The data sets of one batch, which are the same at every call."""
        size = min(self.batches.step, self.toys - first)
        return self.model.draw(self.truth, size, task_rng(*self.stream, first))

    def fit(self, data: Floats, start: Floats, low: float, high: float) -> Minima:
        """The fits with the parameter between ``low`` and ``high``."""
        bounds = self.model.bounds_with(self.studied, low, high)
        return self.model.minimise_many(data, start, *bounds, _TOLERANCE)

    def free_fit(self, data: Floats, start: Floats) -> Minima:
        """The fits with the parameter within its own bounds."""
        return self.model.minimise_many(data, start, *self.model.parameters.bounds, _TOLERANCE)


Judge = Callable[[Ensemble, Floats], tuple[Floats, Minima]]
"""For a batch of data sets: 1 where the method covers, 0 or NaN (failed); and the free fits."""


def judge_profile(threshold: float, ensemble: Ensemble, data: Floats) -> tuple[Floats, Minima]:
    """The profile interval holds the truth if -2 ln L is less than ``threshold`` higher there."""
    at_truth = ensemble.fit(data, ensemble.truth, ensemble.value, ensemble.value)
    best = ensemble.free_fit(data, at_truth.values)
    return np.heaviside(threshold - (at_truth.deviance - best.deviance), 1.0), best


def judge_limit(method: str, cl: float, ensemble: Ensemble, data: Floats) -> tuple[Floats, Minima]:
    """The asymptotic limit is above the truth if CLs, or CLs+b, is above ``1 - cl`` there."""
    model, value = ensemble.model, ensemble.value
    best = ensemble.free_fit(data, ensemble.truth)
    if value <= 0:
        return np.ones(len(data)), best
    statistic = Statistic.for_limit(model, value)._replace(tolerance=_TOLERANCE)
    observed = statistic.of(model, data, ensemble.truth)
    background = ensemble.fit(data, ensemble.truth, 0.0, 0.0).values
    asimov = model.expected_data(background)
    expected = ensemble.fit(asimov, background, value, value).deviance
    expected -= model.evaluate(asimov, background).deviance
    tails = np.full((len(data), 2), np.nan)
    for row in np.flatnonzero(~np.isnan(observed + expected)):
        tails[row] = log_tails(observed.item(row), max(expected.item(row), _TOLERANCE), "qtilde")
    log_p = tails[:, 0] - tails[:, 1] if method == "cls" else tails[:, 0]
    return np.heaviside(log_p - np.log1p(-cl), 1.0), best


def judge_nothing(ensemble: Ensemble, data: Floats) -> tuple[Floats, Minima]:
    """Only the fits, for a method that must see one toy at a time."""
    return np.zeros(len(data)), ensemble.free_fit(data, ensemble.truth)


class Study(NamedTuple):
    """What each task of a study needs."""

    ensembles: list[Ensemble]
    judge: Judge
    pulls: int


class Sums(NamedTuple):
    """Over the toys of a batch, or of many."""

    covered: float
    failed: float
    fitted: float
    offset: float
    """Best fit less true value."""
    squared_offset: float


def run_batch(study: Study, task: int) -> tuple[Floats, Floats]:
    """The `Sums` and the pulls of one batch. Tasks go through the ensembles in turn."""
    batch, place = divmod(task, len(study.ensembles))
    ensemble = study.ensembles[place]
    if batch >= len(ensemble.batches):
        return np.zeros(len(Sums._fields)), np.empty(0)
    first = ensemble.batches[batch]
    data = ensemble.draw(first)
    covers, best = study.judge(ensemble, data)
    fitted = np.isfinite(best.deviance)
    offsets = best.values[fitted, ensemble.studied] - ensemble.value
    sums = Sums(
        np.nansum(covers), np.isnan(covers).sum(), len(offsets), offsets.sum(), offsets @ offsets
    )
    rows = np.flatnonzero(fitted[: max(study.pulls - first, 0)])
    pulls = np.array([_pull(ensemble, data[row], best.values[row]) for row in rows])
    return np.array(sums), pulls[~np.isnan(pulls)]


def _pull(ensemble: Ensemble, data: Floats, values: Floats) -> float:
    """NaN where a fit has no parabolic error, as when it has pushed a yield down to 0."""
    model, index = ensemble.model, ensemble.studied
    variance = model.covariance(data, values, *model.parameters.bounds).variances.item(index)
    if not 0 < variance < np.inf or model.zero_yields(values):
        return np.nan
    return float((values.item(index) - ensemble.value) / variance**0.5)
