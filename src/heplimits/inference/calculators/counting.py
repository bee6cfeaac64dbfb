"""A p-value from unweighted toys, for any statistic."""

import math
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import ComputationError
from heplimits.inference.statistics import TIE_WIDTH, TOY_TOLERANCE

_MOST_FAILURES = 0.01


class TailCount(NamedTuple):
    """How many toys are at least as extreme as the data."""

    hits: int = 0
    toys: int = 0
    """Those whose fits converged."""
    failed: int = 0

    @classmethod
    def of(cls, toys: Floats, observed: float) -> "TailCount":
        """Count the statistics of toys. Ties count, and NaN is a failure."""
        failed = int(np.isnan(toys).sum())
        return cls(
            int((toys >= observed - TIE_WIDTH * TOY_TOLERANCE).sum()), len(toys) - failed, failed
        )

    def plus(self, other: tuple[int, int, int]) -> "TailCount":
        """Two samples together."""
        return TailCount(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))

    @property
    def is_bound(self) -> bool:
        """Whether no toy reached the data, so that `p_value` is an upper bound."""
        return self.hits == 0

    @property
    def p_value(self) -> float:
        """The fraction of hits; without any, its upper limit at 95%."""
        check_failures(self.failed, self.toys + self.failed)
        return self.hits / self.toys if self.hits else -math.expm1(math.log(0.05) / self.toys)

    @property
    def error(self) -> float:
        """The binomial error of `p_value`."""
        return math.sqrt(self.p_value * (1 - self.p_value) / self.toys)


def check_failures(failed: int, toys: int) -> None:
    """Refuse a sample in which so many fits failed that the rest may mislead."""
    if failed > _MOST_FAILURES * toys + 2 or failed == toys:
        raise ComputationError(
            f"the fits of {failed} of {toys} toys failed from every start; look for parameters "
            "that can run off to infinity, or that the data cannot tell apart"
        )


def failure_notes(failed: int, toys: int) -> tuple[str, ...]:
    """The note for a result in which some toys could not be fitted."""
    return (f"The fits of {failed} of {toys} toys failed; these are left out.",) if failed else ()
