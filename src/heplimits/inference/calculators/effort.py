"""What every result of a calculator other than the asymptotic one records."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from heplimits.fitting.structure import COUNT
from heplimits.inference.calculators.counting import failure_notes
from heplimits.inference.calculators.distribution import Calculator, Distribution, Question
from heplimits.inference.calculators.settings import Settings
from heplimits.inference.results import Calculated
from heplimits.models.base import Model
from heplimits.models.binned import BinnedModel


class Effort(NamedTuple):
    """The toys behind a result, and what its reader should know of them."""

    toys: int | None
    failed: int
    seed: int | None
    notes: tuple[str, ...]

    def record(self, result: Calculated) -> Calculated:
        """``result``, with this in it."""
        notes = (*result.notes, *self.notes)
        return replace(result, toys=self.toys, failed_toys=self.failed, seed=self.seed, notes=notes)


def effort(model: Model, calculator: Calculator, settings: Settings, shortfall: float) -> Effort:
    """The record of a finished calculation, whose error is ``shortfall`` times its goal."""
    notes = failure_notes(calculator.failed, calculator.drawn)
    if shortfall > 1.25 and not settings.toys:
        notes += ("The error is above the precision aimed for; set toys= to draw more.",)
    if isinstance(model, BinnedModel) and _has_fractional_counts(model):
        notes += ("The observed counts are not whole numbers, but those compared with them are.",)
    if settings.calculator == "exact":
        return Effort(None, 0, None, notes)
    return Effort(calculator.drawn, calculator.failed, settings.seed, notes)


def answer_precisely(
    calculator: Calculator,
    question: Question,
    settings: Settings,
    relative_error: Callable[[Distribution], float],
) -> Distribution:
    """Add toys until ``relative_error`` meets the precision, unless their number is fixed."""
    toys = settings.toys or settings.first_toys
    while True:
        (found,) = calculator.answer([(question, toys)])
        more = settings.more_toys(toys, relative_error(found) / settings.precision)
        if more <= toys:
            return found
        toys = more


def _has_fractional_counts(model: BinnedModel) -> bool:
    structure = model.likelihood.structure
    counts = (model.data[: model.bins] * structure.weight)[structure.term == COUNT]
    return not np.allclose(counts, counts.round(), rtol=0, atol=1e-6)
