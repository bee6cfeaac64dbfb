"""Intervals from a Gaussian sample."""

import math

import numpy as np
import pytest
from scipy import stats

import heplimits as hl
from heplimits.gaussian import goodness_of_fit_interval, mean_interval, sigma_interval

EXPERIMENTS = 100_000
FOUR_ERRORS = 4 * 0.5 / math.sqrt(EXPERIMENTS)


def samples(size):
    return np.random.default_rng(size).normal(5, 2, (EXPERIMENTS, size))


def test_known_sigma():
    found = mean_interval(np.arange(10), sigma=1)
    assert (found.lower, found.upper) == pytest.approx((4.5 - 0.31623, 4.5 + 0.31623), abs=1e-5)


def test_students_interval_is_scipys():
    sample = [1.2, 0.3, 2.9, 1.1]
    found = mean_interval(sample, cl=0.95)
    expected = stats.ttest_1samp(sample, 0).confidence_interval(0.95)
    assert (found.lower, found.upper) == pytest.approx(expected)


@pytest.mark.parametrize(("size", "too_short"), [(2, 0.58238), (5, 0.63506), (10, 0.65857)])
def test_pivots_cover(size, too_short):
    data = samples(size)
    intervals = [
        (mean_interval(data), 5),
        (mean_interval(data, sigma=2), 5),
        (sigma_interval(data), 2),
        (goodness_of_fit_interval(data, sigma=2), 5),
    ]
    for found, truth in intervals:
        assert found.contains(truth).mean() == pytest.approx(hl.ONE_SIGMA, abs=FOUR_ERRORS)
    # Dividing the sum of squares by n, not n - 1, would shorten Student's interval to this level.
    one = mean_interval(data[0])
    t = (one.upper - one.lower) / 2 / stats.sem(data[0]) * math.sqrt((size - 1) / size)
    assert 1 - 2 * stats.t.sf(t, size - 1) == pytest.approx(too_short, abs=1e-5)


@pytest.mark.parametrize(
    ("cl", "critical", "empty"), [(0.68, 11.499, 0.24306), (hl.ONE_SIGMA, 11.536, 0.24075)]
)
def test_inverting_the_goodness_of_fit_test(cl, critical, empty):
    chi2 = 10 * goodness_of_fit_interval(np.zeros(10), sigma=1, cl=cl).upper ** 2
    assert chi2 == pytest.approx(critical, abs=5e-4)
    assert stats.chi2.sf(chi2, 9) == pytest.approx(empty, abs=1e-5)
    share = goodness_of_fit_interval(samples(10), sigma=2, cl=cl).empty.mean()
    assert share == pytest.approx(empty, abs=FOUR_ERRORS)


@pytest.mark.parametrize(
    ("sample", "sigma", "message"),
    [
        ([], 1, "empty"),
        ([1.0], None, "two different values"),
        ([0.1, 0.1, 0.1], None, "two different values"),
        ([1, 2, 3], [1, 1, 2], "one for each sample"),
        ([1, np.inf], 1, r"sample\[1\] must be finite"),
    ],
)
def test_bad_samples_are_refused(sample, sigma, message):
    with pytest.raises(hl.InputError, match=message):
        mean_interval(sample, sigma=sigma)
