"""The result of `heplimits.coverage`."""

from dataclasses import field

from heplimits.arrays import Floats, Indices
from heplimits.onedim.results import Coverage, table_of
from heplimits.results.rounding import number, percent, with_error
from heplimits.results.summary import Summary


class CoverageResult(Coverage):
    """Each array has one entry for each of the true ``values``."""

    parameter: str
    error: Floats
    """Of the coverage: half the width of the one-sigma Wilson interval."""
    bias: Floats
    """The mean of best fit minus true value."""
    bias_error: Floats
    pull_mean: tuple[float | None, ...]
    """Of (best fit - true value) / parabolic error. None where under two toys have a pull."""
    pull_width: tuple[float | None, ...]
    """Their standard deviation."""
    pulls: tuple[Floats, ...] = field(repr=False)
    calculator: str | None
    """That of the method under study; None for a rule of the user's."""
    toys: int
    failed_toys: Indices
    """Toys for which a fit or the method failed. They count as not covering."""
    seed: int
    notes: tuple[str, ...] = ()

    def summary(self) -> Summary:
        header = [f"true {self.parameter}", "coverage", "bias", "pull mean", "pull width"]
        method = ", ".join(filter(None, (self.method, self.calculator)))
        title = f"Coverage at {percent(self.cl)} ({method}), {self.toys:,} toys at each value"
        return Summary(title, [table_of(header, len(self.values), self._row)], self.notes)

    def _row(self, i: int) -> list[str]:
        row = [
            number(self.values[i]),
            with_error(self.coverage[i], self.error[i]),
            with_error(self.bias[i], self.bias_error[i]),
        ]
        mean, width, size = self.pull_mean[i], self.pull_width[i], len(self.pulls[i])
        if mean is None or width is None:
            return [*row, "none", "none"]
        errors = width / size**0.5, width / (2 * size - 2) ** 0.5
        return [*row, with_error(mean, errors[0]), with_error(width, errors[1])]
