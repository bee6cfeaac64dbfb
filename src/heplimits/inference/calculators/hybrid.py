"""Hybrid toys: Cousins and Highland, Nucl. Instrum. Meth. A 320 (1992) 331.

Each toy draws the constrained parameters from their constraints, read as priors around the
observed auxiliary data, then its counts. The auxiliary data stay as they were observed.
"""

import numpy as np
from scipy import special

from heplimits.arrays import Floats
from heplimits.inference.calculators.distribution import Question
from heplimits.inference.statistics import Statistic
from heplimits.models.base import Model

_EXTREME = 1e-15


class Priors:
    """Gaussian and gamma priors, cut at the parameters' bounds, as maps from normal scores."""

    def __init__(self, model: Model, tested: tuple[int, ...]) -> None:
        constraints, parameters = model.constraints, model.parameters
        is_drawn = ~parameters.fixed[constraints.parameter]
        drawn = np.flatnonzero(is_drawn & ~np.isin(constraints.parameter, tested))
        self.parameter = constraints.parameter[drawn]
        self.datum = drawn - len(constraints)
        """The places of their auxiliary data, from the end of a data set."""
        self._centre, self._width = model.data[self.datum], constraints.width[drawn]
        self._is_gamma = constraints.is_poisson[drawn]
        self._below = self._cumulative(parameters.lower)
        self._within = self._cumulative(parameters.upper) - self._below

    def scores(self, values: Floats) -> Floats:
        """The normal scores of one row of all the model's parameters."""
        share = (self._cumulative(values) - self._below) / self._within
        scores: Floats = special.ndtri(share.clip(_EXTREME, 1 - _EXTREME))
        return scores

    def values(self, scores: Floats) -> Floats:
        """The drawn parameters, for rows of normal scores."""
        share = (self._below + self._within * special.ndtr(scores)).clip(_EXTREME, 1 - _EXTREME)
        values: Floats = self._centre + self._width * special.ndtri(share)
        gamma = self._is_gamma
        counts = special.gammaincinv(self._centre[gamma] + 1, share[:, gamma])
        values[:, gamma] = counts / self._width[gamma]
        return values

    def _cumulative(self, values: Floats) -> Floats:
        at, gamma = values[self.parameter], self._is_gamma
        share: Floats = special.ndtr((at - self._centre) / self._width)
        counts = np.maximum(at[gamma] * self._width[gamma], 0.0)
        share[gamma] = special.gammainc(self._centre[gamma] + 1, counts)
        return share


class HybridSampler:
    """Free parameters stay at each hypothesis's fit. Helpers draw from shifted priors."""

    def __init__(self, model: Model, question: Question) -> None:
        self._priors = priors = Priors(model, question.statistic.indices)
        tested, *others = question.hypotheses
        targets = (*others, *question.helpers) if len(priors.parameter) else question.helpers
        helpers = [self._route(model, question.statistic, tested, target) for target in targets]
        self.sources = (*question.hypotheses, *helpers)
        self._shifts = np.array([priors.scores(source) for source in self.sources])
        self._shifts[: len(question.hypotheses)] = 0

    def draw(
        self, model: Model, source: int, size: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """As `heplimits.inference.calculators.sampling.Sampler.draw`."""
        priors, shifts = self._priors, self._shifts
        scores = shifts[source] + rng.standard_normal((size, shifts.shape[1]))
        drawn = priors.values(scores)

        def rows(values: Floats) -> Floats:
            tiled = np.tile(values, (size, 1))
            tiled[:, priors.parameter] = drawn
            return tiled

        data = model.draw(rows(self.sources[source]), size, rng)
        data[:, priors.datum] = model.data[priors.datum]
        deviances = np.array([model.evaluate(data, rows(at)).deviance for at in self.sources])
        log_priors = np.einsum("sp,tp->st", shifts, scores) - 0.5 * (shifts**2).sum(axis=1)[:, None]
        return data, log_priors - 0.5 * deviances

    def _route(self, model: Model, statistic: Statistic, tested: Floats, target: Floats) -> Floats:
        """The likeliest way for the tested hypothesis to give data like those of ``target``.

        The drawn parameters go where a fit of such data pulls them, and the counts do the rest.
        """
        priors, data = self._priors, model.expected_data(target)
        if not len(priors.parameter):
            return target
        data[priors.datum] = model.data[priors.datum]
        bounds = statistic.bounds(model, statistic.tested, statistic.tested)
        pulled = model.minimise(data, tested, *bounds).values
        ends = np.array([statistic.tested, target[list(statistic.indices)]])
        lower, upper = statistic.bounds(model, ends.min(axis=0), ends.max(axis=0))
        lower[priors.parameter] = upper[priors.parameter] = pulled[priors.parameter]
        return model.minimise(data, pulled, lower, upper).values
