"""Efficiencies and ratios of Poisson means."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import heplimits as hl
from heplimits.poisson import efficiency_coverage, efficiency_interval, ratio_interval

ALTERNATIVES = {"central": "two-sided", "upper": "less", "lower": "greater"}


@pytest.mark.parametrize("method", ALTERNATIVES)
@given(st.integers(0, 50), st.integers(1, 50), st.floats(0.1, 0.9999))
def test_clopper_pearson_is_scipys(method, passed, failed, cl):
    test = stats.binomtest(passed, passed + failed, alternative=ALTERNATIVES[method])
    found = efficiency_interval(passed, passed + failed, method=method, cl=cl)
    assert (found.lower, found.upper) == pytest.approx(test.proportion_ci(cl), abs=1e-10)


@given(st.integers(1, 10**6), st.integers(1, 10**6), st.floats(0.1, 13))
def test_the_ratio_follows_the_conditional_likelihood(count, control, delta):
    found = ratio_interval(count, control, method="profile", delta=delta)
    ratios = np.array([count / control, found.lower, found.upper])
    best, *ends = stats.binom.logpmf(count, count + control, ratios / (1 + ratios))
    assert best - np.array(ends) == pytest.approx([delta, delta], rel=1e-4)
    assert found.lower < count / control < found.upper


def test_none_or_all_or_no_trials():
    found = efficiency_interval([0, 10, 0], [10, 10, 0], method="profile")
    assert found.lower == pytest.approx([0, math.exp(-0.05), 0])
    assert found.upper == pytest.approx([1 - math.exp(-0.05), 1, 1])
    ratio = ratio_interval([0, 3, 0], [3, 0, 0], cl=0.9)
    odds = 0.05 ** (-1 / 3) - 1
    assert ratio.lower == pytest.approx([0, 1 / odds, 0])
    assert ratio.upper == pytest.approx([odds, math.inf, math.inf])


def test_a_huge_control_region_is_a_known_scale():
    found, poisson = ratio_interval(3, 10**9), hl.poisson.error_bars(3)
    assert (found.lower * 1e9, found.upper * 1e9) == pytest.approx((poisson.lower, poisson.upper))


@pytest.mark.parametrize("method", [*ALTERNATIVES, "profile"])
@given(st.sampled_from([0.0, 1.0]) | st.floats(1e-6, 1), st.integers(0, 60))
def test_coverage_is_the_sum_over_outcomes(method, efficiency, total):
    passed = np.arange(total + 1)
    held = efficiency_interval(passed, total, method=method).contains(efficiency)
    found = efficiency_coverage(efficiency, total=total, method=method)
    assert found.coverage == pytest.approx(stats.binom.pmf(passed, total, efficiency) @ held)
    assert found.coverage >= hl.ONE_SIGMA or method == "profile"


def test_more_passes_than_trials_are_refused():
    with pytest.raises(hl.InputError, match=r"passed\[1\] must be at most the total"):
        efficiency_interval([1, 11], 10)
