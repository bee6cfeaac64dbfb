"""Drawing toys at several sources, with the density of each toy at every source.

All toys then serve all hypotheses, each with the weight ``p(toy | hypothesis)`` over the sum of
``p(toy | source)``: the balance heuristic of Veach and Guibas (SIGGRAPH 1995). The hypotheses are
among the sources, so no weight is large, and toys from one fill the far tail of another.
"""

from typing import Protocol

import numpy as np

from heplimits.arrays import Floats
from heplimits.inference.calculators.distribution import Question
from heplimits.models.base import Model


class Sampler(Protocol):
    """Draws the toys of one question."""

    @property
    def sources(self) -> tuple[Floats, ...]:
        """The hypotheses, then the helpers."""

    def draw(
        self, model: Model, source: int, size: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Data sets, and as sources x toys their log densities, up to a constant for each toy."""


class FrequentistSampler:
    """Draws counts and auxiliary data at fixed parameter values."""

    def __init__(self, model: Model, question: Question) -> None:
        self.sources = (*question.hypotheses, *question.helpers)

    def draw(
        self, model: Model, source: int, size: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """As `Sampler.draw`."""
        data = model.draw(self.sources[source], size, rng)
        if len(self.sources) == 1:
            return data, np.zeros((1, size))
        return data, -0.5 * np.array([model.evaluate(data, at).deviance for at in self.sources])
