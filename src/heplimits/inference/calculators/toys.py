"""The toy calculator: batches of weighted toys, summed into narrow bins of the statistic."""

import bisect
import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats, Indices
from heplimits.inference.calculators.counting import check_failures
from heplimits.inference.calculators.distribution import Distribution, Moments, Question
from heplimits.inference.calculators.sampling import FrequentistSampler, Sampler
from heplimits.inference.statistics import TIE_WIDTH, TOY_TOLERANCE
from heplimits.jobs.runner import Job
from heplimits.jobs.settings import task_rng
from heplimits.models.base import Model
from heplimits.models.binned import BinnedModel

_BIN_WIDTH = 0.004
"""In the root of the statistic, which is about a number of standard deviations."""
_MOST_BINS = 2**40
_LEAST_LOG = -1e300
_LARGEST_BATCH = 4000


class Tally(NamedTuple):
    """Sums over the toys of each source in each bin. Only filled bins take memory."""

    keys: Indices
    """``bin * sources + source``, in increasing order."""
    log_sums: Floats
    """A row for the weights of each hypothesis, then one for each product of two."""
    failed: int


class _Order(NamedTuple):
    """More toys for one question."""

    question: Question
    sampler: Sampler
    stream: int
    """Names the random numbers."""
    toys: int


class _Work(NamedTuple):
    model: Model
    seed: int
    batch_size: int
    orders: list[_Order]
    first_tasks: list[int]


class ToyCalculator:
    """Draws toys in a job. Asked the same question object again, it adds to the toys it has."""

    def __init__(self, model: Model, job: Job, *, seed: int, hybrid: bool = False) -> None:
        self.drawn = self.failed = 0
        self._model, self._job, self._seed, self._hybrid = model, job, seed, hybrid
        self._batch_size = _batch_size(model)
        self._streams = 0
        self._samples: dict[int, tuple[_Order, Tally]] = {}

    def answer(self, requests: Sequence[tuple[Question, int]]) -> list[Distribution]:
        """For each question, the distribution from at least this many toys per hypothesis."""
        orders = [self._order(question, toys) for question, toys in requests]
        orders = [order for order in orders if order.toys > 0]
        batches = (math.ceil(order.toys / self._batch_size) for order in orders)
        first_tasks = list(accumulate(batches, initial=0))
        work = _Work(self._model, self._seed, self._batch_size, orders, first_tasks)
        tallies: tuple[Tally, ...] = ()
        tasks = range(first_tasks[-1])
        tallies = self._job.fold(_run_batch, work, tasks, _add_batch, tallies, slow=True)
        for order, tally in zip(orders, tallies, strict=True):
            self._keep(order, Tally(*tally))
        return [_distribution(*self._samples[id(question)]) for question, _ in requests]

    def _order(self, question: Question, toys: int) -> _Order:
        self._streams += 1
        if id(question) in self._samples:
            done = self._samples[id(question)][0]
            return done._replace(stream=self._streams, toys=toys - done.toys)
        if self._hybrid:
            from heplimits.inference.calculators.hybrid import HybridSampler

            return _Order(question, HybridSampler(self._model, question), self._streams, toys)
        return _Order(question, FrequentistSampler(self._model, question), self._streams, toys)

    def _keep(self, order: _Order, tally: Tally) -> None:
        drawn = order.toys * len(order.sampler.sources)
        check_failures(tally.failed if len(tally.keys) else drawn, drawn)
        self.drawn, self.failed = self.drawn + drawn, self.failed + tally.failed
        if id(order.question) in self._samples:
            done, earlier = self._samples[id(order.question)]
            order, tally = order._replace(toys=done.toys + order.toys), _merged(earlier, tally)
        self._samples[id(order.question)] = order, tally


def _batch_size(model: Model) -> int:
    """Toys for some hundredths of a second. Timing them instead would make results vary."""
    cost = (len(model.parameters) + len(model.data)) ** 1.4
    return min(max(round(1e5 / cost), 4), _LARGEST_BATCH)


def _run_batch(work: _Work, task: int) -> tuple[int, Tally]:
    place = bisect.bisect_right(work.first_tasks, task) - 1
    (question, sampler, stream, toys), batch = work.orders[place], task - work.first_tasks[place]
    size = min(work.batch_size, toys - batch * work.batch_size)
    rng, (origin, width) = task_rng(work.seed, stream, batch), _binning(question)
    sources = len(sampler.sources)
    drawn = [sampler.draw(work.model, source, size, rng) for source in range(sources)]
    parts, log_densities = [data for data, _ in drawn], np.hstack([logs for _, logs in drawn])
    if isinstance(work.model, BinnedModel):  # Lists of events are padded to each draw's own length.
        parts = [np.concatenate(parts)]
    fit, start = question.statistic.of, question.hypotheses[0]
    found = np.concatenate([fit(work.model, data, start, question.observed) for data in parts])
    # A hybrid toy whose parameters make a yield negative lies outside the prior.
    source = np.repeat(np.arange(sources), size)
    is_allowed = np.isfinite(log_densities[source, np.arange(len(source))])
    is_failed = is_allowed & np.isnan(found)
    kept = np.flatnonzero(is_allowed & ~is_failed)
    bins = np.floor((np.sqrt(found[kept]) - origin) / width).clip(-_MOST_BINS, _MOST_BINS)
    relative = log_densities.take(kept, axis=1)
    relative -= relative.max(axis=0)
    logs = relative[: len(question.hypotheses)] - np.log(np.exp(relative).sum(axis=0))
    products = (logs + logs[:, None]).reshape(len(logs) ** 2, len(kept))
    keys = bins.astype(np.intp) * sources + source[kept]
    return place, _tally(keys, np.concatenate([logs, products]), int(is_failed.sum()))


def _binning(question: Question) -> tuple[float, float]:
    """The root of the edge at which the observed tail begins, and the width of the bins."""
    tolerance = question.statistic.tolerance
    edge = question.observed - TIE_WIDTH * tolerance
    origin = math.sqrt(edge) if 0 < edge < math.inf else 0.0
    return origin, _BIN_WIDTH * math.sqrt(tolerance / TOY_TOLERANCE)


def _tally(keys: Indices, logs: Floats, failed: int) -> Tally:
    """Sum the entries of each key, relative to their largest, which keeps far tails in range."""
    order = np.argsort(keys, kind="stable")
    keys, logs = keys[order], logs.take(order, axis=1)
    is_first = np.diff(keys, prepend=keys[:1] - 1) > 0
    starts = np.flatnonzero(is_first)
    largest = np.maximum(np.maximum.reduceat(logs, starts, axis=1), _LEAST_LOG)
    logs -= largest.take(np.cumsum(is_first) - 1, axis=1)
    with np.errstate(divide="ignore"):
        log_sums = largest + np.log(np.add.reduceat(np.exp(logs), starts, axis=1))
    return Tally(keys[starts], log_sums, failed)


def _merged(one: Tally, other: Tally) -> Tally:
    (keys, logs, failed), (more_keys, more_logs, more_failed) = one, other
    return _tally(np.append(keys, more_keys), np.hstack([logs, more_logs]), failed + more_failed)


def _add_batch(tallies: tuple[Tally, ...], batch: tuple[int, Tally]) -> tuple[Tally, ...]:
    place, tally = batch
    return (*tallies[:place], _merged(tallies[place], tally) if place < len(tallies) else tally)


def _distribution(order: _Order, tally: Tally) -> Distribution:
    question, count = order.question, len(order.question.hypotheses)
    origin, width = _binning(question)
    bins, source = np.divmod(tally.keys, len(order.sampler.sources))
    edges = np.where(bins < _MOST_BINS, np.maximum(origin + width * bins, 0.0) ** 2, math.inf)
    tie = TIE_WIDTH * question.statistic.tolerance
    return Distribution(
        # Exactly as a look-up of the observed value computes it, whatever the rounding of a root.
        statistic=np.where((bins == 0) & (origin > 0), question.observed - tie, edges),
        log_weights=tally.log_sums[:count],
        observed=question.observed,
        tie=tie,
        moments=Moments(source, tally.log_sums[count:].reshape(count, count, -1), order.toys),
    )
