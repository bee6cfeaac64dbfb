"""Dense linear algebra on lower triangles.

These are a few dozen rows wide in most fits. There a call to LAPACK costs more than the work,
and its threads would make results depend on the machine's load.
"""

import math

from heplimits.arrays import Floats
from heplimits.fitting.compilation import kernel

SMALLEST_PIVOT = 1e-14
"""Relative to the diagonal. Anything smaller is rounding noise."""


@kernel
def fill(vector: Floats, value: float) -> None:
    """Set every element."""
    for i in range(len(vector)):
        vector[i] = value


@kernel
def copy(source: Floats, target: Floats) -> None:
    """Copy one vector to another of the same length."""
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def clear(matrix: Floats) -> None:
    """Set every element to zero."""
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            matrix[i, j] = 0.0


@kernel
def add_outer_products(
    matrix: Floats, vectors: Floats, first: int, weights: Floats, sign: float
) -> None:
    """Add ``sign * weight * v v^T`` for each row v of ``vectors``, from ``first`` on."""
    rows, size = vectors.shape
    k = first
    while k + 4 <= rows:  # Four at a time, so that each pass over the matrix does more work.
        for i in range(size):
            a = sign * weights[k] * vectors[k, i]
            b = sign * weights[k + 1] * vectors[k + 1, i]
            c = sign * weights[k + 2] * vectors[k + 2, i]
            d = sign * weights[k + 3] * vectors[k + 3, i]
            if a != 0 or b != 0 or c != 0 or d != 0:
                for j in range(i + 1):
                    pair = a * vectors[k, j] + b * vectors[k + 1, j]
                    matrix[i, j] += pair + c * vectors[k + 2, j] + d * vectors[k + 3, j]
        k += 4
    for last in range(k, rows):
        for i in range(size):
            a = sign * weights[last] * vectors[last, i]
            for j in range(i + 1):
                matrix[i, j] += a * vectors[last, j]


@kernel
def cholesky(matrix: Floats) -> bool:
    """Factor the leading square in place as L L^T, storing 1 / L on the diagonal.

    Return whether it is positive definite.
    """
    size = matrix.shape[1]
    for j in range(size):
        pivot = matrix[j, j]
        for k in range(j):
            pivot -= matrix[j, k] ** 2
        if not pivot > SMALLEST_PIVOT * abs(matrix[j, j]):
            return False
        inverse = 1 / math.sqrt(pivot)
        matrix[j, j] = inverse
        for i in range(j + 1, size):
            total = matrix[i, j]
            for k in range(j):
                total -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = total * inverse
    return True


@kernel
def cholesky_solve(factor: Floats, vector: Floats) -> None:
    """Replace the leading part of ``vector`` by ``(L L^T)^-1 vector``."""
    size = factor.shape[1]
    for i in range(size):
        total = vector[i]
        for k in range(i):
            total -= factor[i, k] * vector[k]
        vector[i] = total * factor[i, i]
    for i in range(size - 1, -1, -1):
        solved = vector[i] * factor[i, i]
        vector[i] = solved
        for k in range(i):
            vector[k] -= factor[i, k] * solved
