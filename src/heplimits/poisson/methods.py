"""The interval methods for a count: their names, their options, and which construction each is."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from heplimits.arrays import Flags, Floats
from heplimits.errors import check_choice
from heplimits.onedim.credible import CREDIBLE_METHODS, Prior, check_prior, prior_options
from heplimits.onedim.levels import level_and_delta, tails_left_out
from heplimits.poisson import bayes, classical
from heplimits.poisson.orderings import ByLikelihoodRatio, ByProbability

DEFAULT_METHOD = "feldman-cousins"
DEFAULT_CL = 0.9

METHODS = {
    "feldman-cousins": "likelihood-ratio ordering; covers, never empty",
    "feldman-cousins-raw": "the same, without making the upper end fall with the background",
    "central": "equal tails; covers, can be empty",
    "smallest": "most probable counts first; covers, can be empty",
    "upper": "classical upper limit; covers, can be empty",
    "lower": "classical lower limit; covers",
    "cls": "upper limit that excludes nothing without sensitivity; overcovers",
    "profile": "fall in ln L from the best signal >= 0; coverage is approximate",
    "profile-unbounded": "fall in ln L, with negative signals allowed; coverage is approximate",
    "randomized": "equal tails of the count plus a random number; exact coverage",
    "randomized-upper": "upper limit from the count plus a random number; exact coverage",
    "randomized-lower": "lower limit from the count plus a random number; exact coverage",
    "bayes": "shortest credible interval; a degree of belief, given the prior",
    "bayes-central": "credible interval with equal tails",
    "bayes-upper": "credible upper limit",
}
"""Each method of :func:`interval`, with a few words on what it means."""


@dataclass(frozen=True)
class Method:
    """A method with its level and options, all checked."""

    name: str
    cl: float
    delta: float
    prior: Prior

    @classmethod
    def checked(
        cls, name: str, cl: float | None, delta: float | None, prior: Prior | None
    ) -> "Method":
        """The method that a user's arguments ask for."""
        check_choice("method", name, METHODS)
        level, fall = level_and_delta(cl, delta, method=name, default=DEFAULT_CL)
        return cls(name, level, fall, check_prior(prior, name, bayes.NAMED_PRIORS))

    @property
    def randomized(self) -> bool:
        """Whether the interval depends on a uniform random number."""
        return self.name.startswith("randomized")

    @property
    def tails(self) -> tuple[float, float]:
        """The probabilities that a central or one-sided interval lies above and below the truth."""
        return tails_left_out(self.name.rpartition("-")[2], self.cl)

    @property
    def options(self) -> dict[str, Any]:
        """What a result records besides the name and the level."""
        if self.name.startswith("profile"):
            return {"delta": self.delta}
        return prior_options(self.prior, self.name)

    def ends(
        self, count: Floats, background: Floats, efficiency: Floats, uniform: Floats | None = None
    ) -> tuple[Floats, Floats, Flags]:
        """The lower and upper end on the signal, and whether it is empty. All have one shape."""
        if self.name == "cls" or self.name in CREDIBLE_METHODS:
            # P(N <= n | s + b) / P(N <= n | b) is also the flat prior's posterior above s.
            kind = "bayes-upper" if self.name == "cls" else self.name
            ends = bayes.credible_interval(count, background, efficiency, self.prior, kind, self.cl)
            return *ends, np.zeros(count.shape, bool)
        lower, upper = self._total_ends(count, background, uniform)
        least = -math.inf if self.name == "profile-unbounded" else 0.0
        lower, upper = (lower - background) / efficiency, (upper - background) / efficiency
        return np.maximum(lower, least), np.maximum(upper, least), upper < least

    def _total_ends(
        self, count: Floats, background: Floats, uniform: Floats | None
    ) -> tuple[Floats, Floats]:
        match self.name:
            case "feldman-cousins":
                return ByLikelihoodRatio(count, background, self.cl).monotonic_ends()
            case "feldman-cousins-raw":
                return ByLikelihoodRatio(count, background, self.cl).ends()
            case "smallest":
                return ByProbability(count, background, self.cl).ends()
            case "profile":
                return classical.likelihood_ends(count, background, self.delta)
            case "profile-unbounded":
                return classical.likelihood_ends(count, np.zeros_like(count), self.delta)
        if uniform is not None:
            return classical.randomized_ends(count, uniform, *self.tails)
        return classical.tail_ends(count, *self.tails)
