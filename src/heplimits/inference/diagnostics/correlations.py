"""The correlation matrix of a fit, cut down to the parameters that matter."""

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.inference.diagnostics.reference import as_fit
from heplimits.inference.fit import FitResult
from heplimits.models.base import Model
from heplimits.results.base import Result
from heplimits.results.summary import Summary, Table

_MOST_COLUMNS = 12
_MOST_PAIRS = 30


class CorrelationsResult(Result):
    """The correlations between the parameters ``names``."""

    names: tuple[str, ...]
    matrix: Floats
    threshold: float
    notes: tuple[str, ...] = ()

    def strongest(self, count: int) -> list[tuple[str, str, float]]:
        """The ``count`` pairs with the largest correlations, whatever their sign."""
        rows, columns = np.triu_indices(len(self.names), 1)
        values = self.matrix[rows, columns]
        order = np.argsort(-np.abs(values), kind="stable")[:count]
        return [(self.names[rows[k]], self.names[columns[k]], values.item(k)) for k in order]

    def summary(self) -> Summary:
        if not self.names:
            return Summary(f"No correlation reaches {self.threshold:g}", notes=self.notes)
        if len(self.names) > _MOST_COLUMNS:
            pairs = [(a, b, f"{value:+z.2f}") for a, b, value in self.strongest(_MOST_PAIRS)]
            table = Table(pairs, ["parameter", "with", "correlation"])
            return Summary(f"The {_MOST_PAIRS} strongest correlations", [table], self.notes)
        numbers = [str(number + 1) for number in range(len(self.names))]
        rows = [
            [number, name, *(f"{value:+z.2f}" for value in row)]
            for number, name, row in zip(numbers, self.names, self.matrix, strict=True)
        ]
        return Summary("Correlations", [Table(rows, ["", "parameter", *numbers])], self.notes)


def correlations(source: Model | FitResult, *, threshold: float = 0.2) -> CorrelationsResult:
    """The matrix ``V_ij / sqrt(V_ii V_jj)`` of the free parameters.

    Args:
        source: A fit, or a model to fit.
        threshold: Leave out each parameter whose correlations with all others are smaller than
            this in size. With 0, the matrix is whole.
    """
    if not isinstance(threshold, int | float | np.number) or not 0 <= threshold <= 1:
        raise InputError(f"threshold must lie between 0 and 1, not {threshold!r}")
    result = as_fit(source)
    parameters, sizes = result.model.parameters, np.abs(result.correlation)
    np.fill_diagonal(sizes, 0.0)
    kept = np.flatnonzero(~parameters.fixed & (sizes.max(axis=1) >= threshold))
    return CorrelationsResult(
        names=tuple(parameters.names[index] for index in kept),
        matrix=result.correlation[np.ix_(kept, kept)],
        threshold=threshold,
        notes=result.notes,
    )
