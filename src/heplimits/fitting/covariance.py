"""The covariance of a fit."""

from functools import cached_property

import numpy as np

from heplimits.arrays import Floats, Indices
from heplimits.fitting.structure import Structure

KINDS = ("hessian", "fisher", "singular")


class Covariance:
    """The inverse of the likelihood's curvature. Fixed parameters have rows of zeros.

    It is kept as ``root^T root`` plus sparse blocks, since at thousands of bins the whole matrix
    would cost far more than the fit.
    """

    def __init__(
        self, kind: str, variances: Floats, root: Floats, blocks: Floats, places: Indices
    ) -> None:
        self.kind = kind
        """What was inverted: ``"hessian"``; ``"fisher"``, the expected Hessian, where a minimum
        on a boundary has none that is positive definite; or ``"singular"``, where the data do
        not determine some parameters, whose variances are then infinite."""
        self.variances = variances
        self._root, self._blocks, self._places = root, blocks, places

    @cached_property
    def matrix(self) -> Floats:
        """The whole matrix."""
        matrix: Floats = np.dot(self._root.T, self._root)
        matrix.ravel()[self._places] += self._blocks
        if self.kind == "singular":
            np.fill_diagonal(matrix, self.variances)
        return matrix

    def times(self, vectors: Floats) -> Floats:
        """``vectors @ matrix``, for one vector or rows of them, without forming the matrix."""
        rows, columns = np.divmod(self._places, len(self.variances))
        product: Floats = vectors @ self._root.T @ self._root
        np.add.at(product.T, columns, (vectors[..., rows] * self._blocks).T)
        return product


def block_places(structure: Structure) -> Indices:
    """Where each stored entry of the blocks lies in the flattened matrix, in the model's order."""
    local = structure.order[structure.shared :].astype(np.intp)
    first, row_start = structure.block_first.astype(np.intp), structure.block_row.astype(np.intp)
    rows = np.repeat(np.arange(len(local)), np.diff(row_start))
    columns = np.arange(len(rows)) - row_start[rows] + first[rows]
    return local[rows] * len(structure.order) + local[columns]
