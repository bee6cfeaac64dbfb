"""Poisson tails and gamma quantiles at large means, against direct sums."""

import numpy as np
import pytest
from scipy import stats

from heplimits.poisson.tails import at_least, at_most, gamma_above, gamma_below


def summed_tail(count, mean):
    counts = np.arange(count, count + 10 * np.sqrt(mean))
    return stats.poisson.pmf(counts, mean).sum()


@pytest.mark.parametrize("count", [9e3, 1e4, 2e5, 1e6, 1e8])
@pytest.mark.parametrize("tail", [0.3, 3e-7, 1e-12])
def test_far_tails_at_large_counts(count, tail):
    mean = gamma_below(count, tail)
    assert summed_tail(count, mean) == pytest.approx(tail, rel=1e-6, abs=0)
    assert at_least(count, mean) == pytest.approx(tail, rel=1e-6, abs=0)
    assert gamma_above(count, tail) == pytest.approx(stats.gamma.isf(tail, count), rel=1e-12)
    assert at_most(count - 1, gamma_above(count, tail)) == pytest.approx(tail, rel=1e-6, abs=0)
