"""A histogram holds few distinct counts, so each is worked out only once."""

import numpy as np

from heplimits.arrays import Floats, Indices


def distinct_counts(counts: Floats) -> tuple[Floats, Indices]:
    """The distinct values of ``counts``, and the indices into them that rebuild it."""
    if counts.max(initial=0) > 8 * counts.size:
        values, indices = np.unique(counts, return_inverse=True)
        return values, indices.reshape(counts.shape)
    whole = counts.astype(np.intp)  # tallying needs no sort
    present = np.bincount(whole.ravel()) > 0
    return np.flatnonzero(present).astype(float), (np.cumsum(present) - 1)[whole]
