"""Error bars for histograms."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

import heplimits as hl
from heplimits.poisson import error_bars

BARS = {
    "sqrt": [(0, 0), (0, 2), (0.58579, 3.4142), (1.2679, 4.7321)],
    "bayes-mode": [(0, 1.1479), (0, 2.3597), (0, 3.5192), (0.85663, 4.7242)],
    "bayes-central": [(0, 1.1479), (0.70819, 3.2995), (1.3673, 4.6379), (2.0857, 5.9182)],
    "garwood": [(0, 1.8410), (0.17275, 3.2995), (0.70819, 4.6379), (1.3673, 5.9182)],
    "bayes-shortest": [(0, 1.1479), (0.26824, 2.5007), (0.86427, 3.8545)],
}


@pytest.mark.parametrize("method", BARS)
def test_the_first_few_bars(method):
    found = error_bars(np.arange(len(BARS[method])), method=method)
    ends = np.column_stack([found.lower, found.upper])
    assert ends == pytest.approx(np.array(BARS[method]), rel=5e-5)


def lowest_coverage(rule):
    """Coverage is lowest just outside the end of some bar."""
    bars = rule(np.arange(60))
    means = np.concatenate([bars.lower - 1e-9, bars.upper + 1e-9])
    return hl.poisson.coverage(means[(means > 0) & (means < 20)], method=rule).lowest


@pytest.mark.parametrize(
    ("method", "lowest"),
    [("sqrt", 0), ("bayes-mode", 0.58792), ("bayes-central", 0.34838), ("garwood", 0.68686)],
)
def test_lowest_coverage(method, lowest):
    assert lowest_coverage(partial(error_bars, method=method)) == pytest.approx(lowest, abs=1e-5)


def test_a_one_sided_bar_for_an_empty_bin_would_undercover():
    def rule(counts):
        bars = error_bars(counts)
        bars.upper[counts == 0] = -np.log(1 - hl.ONE_SIGMA)
        return bars

    assert lowest_coverage(rule) == pytest.approx(0.57328, abs=1e-5)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32, np.float64])
def test_any_shape_and_numeric_type(dtype):
    counts = np.random.default_rng(1).integers(1, 256, (4, 3, 50)).astype(dtype).T
    found = error_bars(counts, cl=0.9)
    assert found.lower == pytest.approx(stats.gamma.ppf(0.05, counts.astype(float)))
    assert found.upper == pytest.approx(stats.gamma.ppf(0.95, counts.astype(float) + 1))


@pytest.mark.parametrize("method", BARS)
@pytest.mark.parametrize("sigmas", [0.3, 1, 2])
def test_all_bars_agree_at_huge_counts(method, sigmas):
    found = error_bars(1e12, method=method, cl=1 - 2 * stats.norm.sf(sigmas))
    offsets = np.array([found.lower, found.upper]) - 1e12
    assert offsets / 1e6 == pytest.approx([-sigmas, sigmas], rel=1e-4)


def test_weighted_contents_are_refused():
    with pytest.raises(hl.InputError, match=r"counts\[1\] must be a whole number"):
        error_bars([1.0, 0.4])
