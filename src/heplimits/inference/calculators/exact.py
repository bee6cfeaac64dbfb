"""The exact calculator: a sum over the outcomes of a few counts, without nuisance parameters."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from heplimits.arrays import Floats, Indices
from heplimits.errors import ComputationError, InputError
from heplimits.fitting.structure import COUNT
from heplimits.inference.calculators.distribution import Distribution, Question
from heplimits.models.base import TOLERANCE, Model
from heplimits.models.binned import BinnedModel

MOST_OUTCOMES = 5_000_000

_TIE = 1e-8
_NEGLIGIBLE = -30.0
"""ln of the probability of an outcome that is left out."""


def obstacle(model: Model, indices: Sequence[int]) -> str | None:
    """Why there can be no exact test of these parameters, or None."""
    if not isinstance(model, BinnedModel) or not _holds_counts(model):
        return "its data are not counts in bins"
    free = np.flatnonzero(~model.parameters.fixed)
    names = model.parameters.names
    for index in free[~np.isin(free, indices) | np.isin(free, model.constraints.parameter)]:
        return f"{names[index]!r} is a nuisance parameter, or has a constraint"
    return None


def outcome_count(model: BinnedModel, sources: Sequence[Floats]) -> float:
    """How many outcomes a sum for these parameter values goes through."""
    _, means = _varying_means(model, sources)
    first, last = _ranges(means)
    return math.prod((last - first + 1).tolist())


class ExactCalculator:
    """Sums over every outcome that a hypothesis, or a helper, can give."""

    drawn = failed = 0

    def __init__(self, model: Model, indices: Sequence[int]) -> None:
        reason = obstacle(model, indices)
        if reason is not None or not isinstance(model, BinnedModel):
            raise InputError(f"there is no exact sum for this model: {reason}. Use toys")
        self._model = model

    def answer(self, requests: Sequence[tuple[Question, int]]) -> Iterator[Distribution]:
        """The distribution for each question. The numbers of toys mean nothing here."""
        return (self._distribution(question) for question, _ in requests)

    def _distribution(self, question: Question) -> Distribution:
        data, log_probabilities = self._outcomes((*question.hypotheses, *question.helpers))
        statistic = question.statistic._replace(tolerance=TOLERANCE)
        found = statistic.of(self._model, data, question.hypotheses[0])
        if np.isnan(found).any():
            raise ComputationError("the fit of one outcome of the exact sum did not converge")
        order = np.argsort(found)
        return Distribution(
            statistic=found[order],
            log_weights=log_probabilities[: len(question.hypotheses), order],
            observed=question.observed,
            tie=_TIE,
        )

    def _outcomes(self, sources: Sequence[Floats]) -> tuple[Floats, Floats]:
        """The data sets that matter, and as sources x outcomes their log probabilities."""
        model = self._model
        bins, means = _varying_means(model, sources)
        first, last = _ranges(means)
        if math.prod((last - first + 1).tolist()) > MOST_OUTCOMES:
            raise InputError(
                f"an exact sum over these {len(bins)} bins has more than {MOST_OUTCOMES:,} "
                "outcomes. Use toys"
            )
        axes = [np.arange(low, high + 1) for low, high in zip(first, last, strict=True)]
        tables = [_log_poisson(counts, mean) for counts, mean in zip(axes, means.T, strict=True)]
        logs = reduce(_joined, tables, np.zeros((len(sources), 1)))
        kept = np.flatnonzero(logs.max(axis=0) > _NEGLIGIBLE)
        data = np.tile(model.data, (len(kept), 1))
        if axes:
            steps = np.column_stack(np.unravel_index(kept, [len(axis) for axis in axes]))
            data[:, bins] = (first + steps) / model.likelihood.structure.weight[bins]
        return data, logs[:, kept]


def _holds_counts(model: BinnedModel) -> bool:
    is_count = model.likelihood.structure.term[model.is_observed] == COUNT
    return bool(is_count.all()) and not model.data[: model.bins][~model.is_observed].any()


def _varying_means(model: BinnedModel, sources: Sequence[Floats]) -> tuple[Indices, Floats]:
    """The bins that the parameters change, and their means as sources x bins.

    The other bins cancel in every likelihood ratio.
    """
    means = model.yields(np.array(sources)) * model.likelihood.structure.weight
    varies = (means != means[0]).any(axis=0) | model.jacobian(sources[0]).any(axis=1)
    bins = np.flatnonzero(varies & model.is_observed)
    return bins, means[:, bins]


def _ranges(means: Floats) -> tuple[Floats, Floats]:
    """For each bin, the counts beyond which every source has a probability under 1e-11."""
    least, most = means.min(axis=0), means.max(axis=0)
    first = np.maximum(least - 7 * np.sqrt(least), 0.0)
    return np.floor(first), np.ceil(most + 7 * np.sqrt(most) + 7)


def _log_poisson(counts: Floats, means: Floats) -> Floats:
    log_factorials = np.array([math.lgamma(count + 1) for count in counts.tolist()])
    with np.errstate(divide="ignore", invalid="ignore"):
        powers = np.where(counts > 0, counts * np.log(means[:, None]), 0.0)
    logs: Floats = powers - means[:, None] - log_factorials
    return logs


def _joined(logs: Floats, table: Floats) -> Floats:
    return (logs[:, :, None] + table[:, None, :]).reshape(len(logs), -1)
