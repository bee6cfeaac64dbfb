"""What is asked of an integration, and how it is to run."""

from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.inference.bayes.curve import Curve
from heplimits.inference.bayes.table import Table
from heplimits.inference.calculators.settings import Settings
from heplimits.jobs.runner import Job
from heplimits.jobs.settings import Resources
from heplimits.onedim.levels import usable_level

DEFAULT_PRECISION = 0.01


class Goal(NamedTuple):
    """A credible interval, whose ends are wanted to ``precision`` times its length."""

    method: str
    cl: float
    precision: float

    @property
    def is_limit(self) -> bool:
        return self.method == "bayes-upper"

    @property
    def tolerance(self) -> float:
        """A probability that could be misplaced without moving the ends by their precision."""
        tail = min(self.cl, 1 - self.cl)
        return self.precision * (tail if self.is_limit else tail / 2)

    def ends(self, table: Table) -> Floats:
        """The outer ends of the region; of a limit, only the upper one."""
        if self.is_limit:
            return table.quantile(self.cl)[None]
        pieces = table.pieces(self.method, self.cl)
        return np.array([pieces[0, 0], pieces[-1, 1]])

    def errors(self, curve: Curve, table: Table, ends: Floats) -> Floats:
        """The errors of the ``ends`` of the posterior ``table``, from those of its ``curve``."""
        squares = np.zeros(len(ends))
        for row in curve.deviations[curve.deviations.any(axis=1)]:
            squares += (self.ends(table.tilted(curve.nodes, row)) - ends) ** 2
        return np.sqrt(squares)

    def shortfall(self, table: Table, ends: Floats, errors: Floats) -> float:
        """The larger error over what is allowed."""
        start = table.points[0] if self.is_limit else ends[0]
        if self.is_limit and start < 0:  # The range may have no start, and the limit be near 0.
            start = table.quantile(self.cl / 100)
        return float(errors.max() / (self.precision * (ends[-1] - start)))


class Run(NamedTuple):
    """The random numbers and the workers."""

    seed: int
    resources: Resources

    def job(self, title: str) -> Job:
        return Job(title, self.resources, lambda: title)


def goal_and_run(method: str, cl: float, settings: Settings) -> tuple[Goal, Run]:
    """The part of the settings that a posterior takes. Any other that was given is refused."""
    unused = {
        "calculator": None if settings.calculator == "auto" else settings.calculator,
        "toys": settings.toys,
        "client": settings.resources.client,
        "scheduler": settings.resources.scheduler,
        "checkpoint": settings.resources.checkpoint,
    }
    for name, value in unused.items():
        if value is not None:
            raise InputError(f"{name} is an option of frequentist methods; leave it out for bayes")
    goal = Goal(method, usable_level(cl), settings.stated_precision or DEFAULT_PRECISION)
    return goal, Run(settings.seed, settings.resources)
