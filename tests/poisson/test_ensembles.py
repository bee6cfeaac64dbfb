"""Coverage and sensitivity."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import heplimits as hl
from heplimits.poisson import coverage, interval, sensitivity

FIVE_SIGMA = 1 - 2 * stats.norm.sf(5)
COVERING = [
    "feldman-cousins",
    "feldman-cousins-raw",
    "central",
    "smallest",
    "upper",
    "lower",
    "cls",
]


@pytest.mark.parametrize("method", COVERING)
@given(
    st.lists(st.floats(0, 60), min_size=1, max_size=8),
    st.just(0.0) | st.floats(0, 40),
    st.floats(0.02, 0.999) | st.just(FIVE_SIGMA),
)
def test_each_neyman_method_covers(method, signals, background, cl):
    assert coverage(signals, background=background, method=method, cl=cl).lowest >= cl - 1e-12


@pytest.mark.parametrize("method", ["feldman-cousins", "central", "smallest"])
def test_five_sigma_at_a_million_events_is_nearly_exact(method):
    missed = 1 - coverage(3000.5, background=1e6, method=method, cl=FIVE_SIGMA).coverage
    assert 0.98 < missed / (1 - FIVE_SIGMA) <= 1


@pytest.mark.parametrize("method", ["randomized", "randomized-upper", "randomized-lower"])
@pytest.mark.parametrize(("signal", "background"), [(0.02, 0.0), (0.0, 2.0), (3.7, 1.2)])
def test_randomized_limits_cover_exactly(method, signal, background):
    counts, uniform = np.arange(25)[:, None], (np.arange(1000) + 0.5) / 1000
    found = interval(counts, background=background, method=method, uniform=uniform)
    summed = stats.poisson.pmf(counts.ravel(), signal + background) @ found.contains(signal).mean(1)
    assert summed == pytest.approx(0.9, abs=5e-4)
    assert coverage(signal, background=background, method=method).coverage == pytest.approx(0.9)


def test_the_likelihood_ratio_can_undercover():
    def at_zero_signal(background, delta):
        return coverage(0, background=background, method="profile-unbounded", delta=delta)

    assert at_zero_signal(1, 0.5).coverage == pytest.approx(0.55182, abs=1e-5)
    worst = at_zero_signal(0.8 + 1e-9, 0.8)
    assert (worst.coverage, worst.cl) == pytest.approx((1.12 * np.exp(-0.8), 0.79410), abs=1e-5)
    assert at_zero_signal(0.802, 0.8).coverage == pytest.approx(0.50386, abs=1e-5)
    assert min(at_zero_signal(b, 0.8).coverage for b in np.arange(1.31, 20, 0.1)) > 0.68


def test_a_rule_of_ones_own():
    found = coverage([[2.5], [400.5]], background=1, method=lambda n: (n - 3, n + 1), cl=0.5)
    expected = [
        stats.poisson.pmf(np.arange(4) + first, mean).sum()
        for first, mean in [(2, 3.5), (400, 401.5)]
    ]
    assert found.coverage == pytest.approx(np.array(expected)[:, None])
    assert (found.cl, found.method) == (0.5, "user-defined")


def test_a_rule_written_for_one_count_at_a_time():
    def flip_flopping(count):
        return interval(count, background=3, method="central" if count > 8 else "upper")

    # Above 8 counts the interval starts above 1.5, and below 2 it ends short of it.
    expected = stats.poisson.pmf(np.arange(2, 9), 4.5).sum()
    assert coverage(1.5, background=3, method=flip_flopping).coverage == pytest.approx(expected)


@pytest.mark.parametrize(
    ("rule", "message"), [(lambda n: n, "must return"), (lambda n: (n * np.nan, n), "NaN")]
)
def test_a_bad_rule_is_refused(rule, message):
    with pytest.raises(hl.InputError, match=message):
        coverage(1.0, method=rule)


def test_an_endless_job_is_refused():
    with pytest.raises(hl.InputError, match="fewer or smaller"):
        coverage(np.linspace(0, 1e9, 1000))


def test_published_sensitivities():
    # Feldman and Cousins, Phys. Rev. D 57 (1998) 3873, at 90%
    assert sensitivity([0, 1, 3, 15]).mean == pytest.approx([2.44, 3.28, 4.42, 7.99], abs=0.007)


def test_whole_published_table_of_sensitivities(shared):
    path = shared / "reference" / "feldman-cousins-sensitivity.csv"
    for cl, background, mean in np.loadtxt(path, delimiter=",", skiprows=1):
        assert sensitivity(background, cl=cl).mean == pytest.approx(mean, abs=0.007)


@pytest.mark.parametrize("method", ["feldman-cousins", "cls", "central", "bayes", "profile"])
def test_the_band_is_the_limit_at_quantiles_of_the_count(method):
    counts = stats.poisson.ppf(stats.norm.cdf([-2, -1, 0, 1, 2]), 4.2)
    options = {"efficiency": 0.5, "method": method, "cl": 0.95}
    found = sensitivity(4.2, **options)
    assert found.expected == pytest.approx(interval(counts, background=4.2, **options).upper)
    assert found.median == found.expected[2]


def test_sensitivity_averages_over_the_random_number():
    # With no background the limit is ln(uniform / 0.1), where that is positive.
    found = sensitivity(0, method="randomized-upper")
    assert (found.mean, found.median) == pytest.approx((np.log(10) - 0.9, np.log(5)), rel=1e-4)
