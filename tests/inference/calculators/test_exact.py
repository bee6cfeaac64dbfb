"""Exact sums, against Poisson tails and the one-count constructions."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

import heplimits as hl

EXACT = {"calculator": "exact"}


def poisson_limit(n, b, cl=0.95, *, divided=True):
    def excess(s):
        return stats.poisson.logcdf(n, s + b) - divided * stats.poisson.logcdf(n, b) - np.log1p(-cl)

    return optimize.brentq(excess, 0, 50 + 3 * n)


@given(st.integers(0, 30), st.floats(0, 20), st.sampled_from([1e-3, 1.0, 900.0]))
def test_one_bin_limit_is_a_ratio_of_poisson_tails(n, b, s):
    found = hl.upper_limit(hl.counting(n, s, round(b, 3)), **EXACT)
    assert found.observed * s == pytest.approx(poisson_limit(n, round(b, 3)), rel=1e-4)
    assert (found.observed_error, found.toys, found.seed) == (0, None, None)


def test_expected_limits_are_those_of_the_quantiles_of_the_background():
    counts = stats.poisson.ppf(stats.norm.cdf([-2, -1, 0, 1, 2]), 6.3)
    found = hl.upper_limit(hl.counting(4, 1.0, 6.3), **EXACT)
    assert found.expected == pytest.approx([poisson_limit(n, 6.3) for n in counts], rel=1e-4)


def test_clsb_limit_and_its_failure_on_a_deficit():
    found = hl.upper_limit(hl.counting(2, 1.0, 1.5), method="clsb", cl=0.9, **EXACT)
    assert found.observed == pytest.approx(poisson_limit(2, 1.5, 0.9, divided=False), rel=1e-4)
    empty = hl.upper_limit(hl.counting(0, 1.0, 12.0), method="clsb", **EXACT)
    assert empty.observed == 0
    assert "Prefer CLs" in empty.notes[-1]


def test_tails_that_underflow():
    def log_cdf(mean):
        return special.logsumexp(stats.poisson.logpmf(np.arange(901), mean))

    found = hl.cls(hl.counting(900, 5.0, 3000.0), **EXACT)
    assert found.observed == pytest.approx(math.exp(log_cdf(3005) - log_cdf(3000)))


@pytest.mark.parametrize(("n", "b"), [(3, 0.5), (12, 2.0), (90, 12.0)])
def test_significance_is_the_poisson_tail(n, b):
    found = hl.significance(hl.counting(n, 1.0, b), **EXACT)
    assert found.p_value == pytest.approx(stats.poisson.sf(n - 1, b), rel=1e-6, abs=0)
    assert found.observed == pytest.approx(stats.norm.isf(found.p_value))


def test_two_bins_against_a_plain_sum():
    s, b, seen = np.array([1.0, 2.0]), np.array([3.0, 0.5]), (2, 1)

    def q_tilde(n):
        def deviance(mu):
            return 2 * special.kl_div(n, mu * s + b).sum()

        best = optimize.minimize_scalar(deviance, bounds=(0, 1.5), options={"xatol": 1e-9})
        return deviance(1.5) - min(best.fun, deviance(0), deviance(1.5))

    # Outcomes with more events than these fit the signal better than the data do.
    tail = [n for n in itertools.product(range(12), range(6)) if q_tilde(n) > q_tilde(seen) - 1e-7]
    clsb, clb = (stats.poisson.pmf(tail, mu * s + b).prod(axis=1).sum() for mu in (1.5, 0))
    found = hl.cls(hl.counting(seen, s, b), 1.5, **EXACT)
    assert [found.clsb, found.clb] == pytest.approx([clsb, clb])


@settings(max_examples=20)
@given(st.integers(0, 20), st.sampled_from([0, 0.5, 2, 3, 6.5, 15]), st.sampled_from([0.68, 0.9]))
def test_feldman_cousins_is_the_raw_construction(n, b, cl):
    raw = hl.poisson.interval(n, background=b, method="feldman-cousins-raw", cl=cl)
    found = hl.interval(hl.counting(n, 1.0, b), method="feldman-cousins", cl=cl)
    assert found.calculator == "exact"
    assert [found.lower, found.upper] == pytest.approx([raw.lower, raw.upper], abs=2e-3)
    assert "raw construction" in str(found)


def test_feldman_cousins_has_no_fixed_range():
    found = hl.interval(hl.counting(60, 1.0, 60.0), method="feldman-cousins", cl=0.9)
    assert [found.lower, found.upper] == pytest.approx([0, 14.0], abs=0.05)


def test_curve_is_filled_in():
    curve = hl.upper_limit(hl.counting(0, 1.0, 3.0), **EXACT).curve
    assert np.diff(curve.poi).max() < 0.03 * curve.poi[-1]
    assert curve.observed == pytest.approx(np.exp(-curve.poi))


def test_refusals_name_the_obstacle():
    with pytest.raises(hl.InputError, match="'background_pull' is a nuisance parameter"):
        hl.cls(hl.counting(3, 1.0, 2.0, background_error=0.5), **EXACT)
    with pytest.raises(hl.InputError, match=r"8 bins has more than .* outcomes"):
        hl.cls(hl.counting([5] * 8, [1.0] * 8, [5.0] * 8), **EXACT)


def test_fixed_nuisance_parameters_are_no_obstacle():
    model = hl.counting(3, 1.0, 2.0, background_error=0.5)
    found = hl.upper_limit(model.with_parameters(fixed={"background_pull": 1.0}))
    assert found.calculator == "exact"
    assert found.observed == pytest.approx(poisson_limit(3, 2.5), rel=1e-4)
