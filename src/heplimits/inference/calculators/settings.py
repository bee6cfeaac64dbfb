"""A user's choice of calculator and of effort, and the calculator that it leads to."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from heplimits.errors import InputError, check_choice
from heplimits.inference.calculators.choice import CALCULATORS
from heplimits.jobs.settings import (
    DEFAULT_PRECISION,
    DEFAULT_SEED,
    MOST_TOYS,
    MOST_WORKERS,
    Resources,
    check_count,
    check_precision,
    check_seed,
)
from heplimits.models.base import Model

if TYPE_CHECKING:
    from heplimits.inference.calculators.distribution import Calculator
    from heplimits.jobs.runner import Job

FIRST_TOYS = 1000
"""Per hypothesis, for a first look. At the default precision this is often enough."""
FEWEST_TOYS = 10
"""Fewer say nothing of their own error."""
_MOST_GROWTH = 200


class Settings(NamedTuple):
    """How p-values are found. Make one with `checked_settings`."""

    calculator: str = "auto"
    toys: int | None = None
    """Per hypothesis. With None, as many as ``precision`` needs."""
    stated_precision: float | None = None
    seed: int = DEFAULT_SEED
    resources: Resources = Resources()

    @property
    def precision(self) -> float:
        """The relative Monte Carlo error that toys aim for."""
        return self.stated_precision or DEFAULT_PRECISION

    @property
    def is_automatic(self) -> bool:
        """Whether both the calculator and the number of toys are left to us."""
        return self.calculator == "auto" and self.toys is None

    @property
    def usual_toys(self) -> int:
        """The toys per hypothesis that were asked for, or that the precision typically needs."""
        scaled = math.ceil(FIRST_TOYS * (DEFAULT_PRECISION / self.precision) ** 2)
        return self.toys or max(scaled, FIRST_TOYS // 4)

    @property
    def first_toys(self) -> int:
        """The toys per hypothesis of a first look."""
        return min(self.usual_toys, FIRST_TOYS)

    def more_toys(self, toys: int, shortfall: float) -> int:
        """The next size of a sample whose error is ``shortfall`` times its goal, if it may grow."""
        if self.toys or shortfall <= 1:
            return toys
        wanted = math.ceil(toys * min(max(1.1 * shortfall**2, 1.5), 10))
        return min(wanted, _MOST_GROWTH * self.usual_toys, MOST_TOYS)

    def job(self, model: Model, title: str, *purpose: object) -> "Job":
        """A job for toys. ``title`` and ``purpose`` tell its checkpoint from that of any other."""
        from heplimits.jobs.runner import Job

        effort = self.calculator, self.toys, self.precision, self.seed
        return Job(title, self.resources, lambda: (title, purpose, effort, model.digest()))


def checked_settings(
    calculator: str, toys: int | None, precision: float | None, seed: int, resources: Resources
) -> Settings:
    """The settings from a public function's keywords."""
    check_choice("calculator", calculator, CALCULATORS)
    if resources.workers is not None:
        check_count(resources.workers, "workers", MOST_WORKERS)
    return Settings(
        calculator,
        None if toys is None else check_count(toys, "toys", least=FEWEST_TOYS),
        None if precision is None else check_precision(precision),
        seed if seed is DEFAULT_SEED else check_seed(seed),
        resources,
    )


def refuse_prior(method: object, prior: object, prior_range: object) -> None:
    """Refuse a prior that was given with a frequentist method."""
    if prior is not None or prior_range is not None:
        name = repr(method) if isinstance(method, str) else "of your own"
        raise InputError(f"the method {name} has no prior; a prior goes with method 'bayes'")


@contextmanager
def open_calculator(
    model: Model, indices: Sequence[int], settings: Settings, title: str, *purpose: object
) -> Iterator["Calculator"]:
    """The exact, toy or hybrid calculator for tests of the parameters at ``indices``."""
    if settings.calculator == "exact":
        from heplimits.inference.calculators.exact import ExactCalculator

        yield ExactCalculator(model, indices)
        return
    from heplimits.inference.calculators.toys import ToyCalculator

    with settings.job(model, title, *purpose) as job:
        yield ToyCalculator(model, job, seed=settings.seed, hybrid=settings.calculator == "hybrid")
