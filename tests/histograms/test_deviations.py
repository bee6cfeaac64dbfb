import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import heplimits as hl
from heplimits.histograms.deviations import bar_ends, pulls

TAIL = stats.norm.sf(1)
METHODS = ["garwood", "sqrt", "bayes-mode", "bayes-central", "bayes-shortest"]


def bins(counts, variances=None):
    return hl.histogram((counts, np.arange(len(counts) + 1), variances))


def garwood(count):
    lower = stats.chi2.ppf(TAIL, 2 * count) / 2 if count else 0.0
    return np.array([lower, stats.chi2.isf(TAIL, 2 * count + 2) / 2])


def test_an_all_empty_histogram_has_bars_up_to_1_841():
    for variances in (None, [0, 0]):
        lower, upper = bar_ends(bins([0, 0], variances))
        assert lower.tolist() == [0, 0]
        assert upper == pytest.approx([1.841] * 2, abs=1e-4)


def test_weighted_bins_are_scaled_counts_and_empty_ones_borrow_their_neighbours_weight():
    ends = np.transpose(bar_ends(bins([10, 0, 0, 3], [50, 0, 0, 1.5])))
    expected = [5 * garwood(2), 3.5 * garwood(0), 2 * garwood(0), 0.5 * garwood(6)]
    assert ends == pytest.approx(np.array(expected))


@pytest.mark.parametrize("total", [-1.5, 0.0, 1e-9])
def test_cancelling_weights_give_a_symmetric_bar(total):
    assert np.ravel(bar_ends(bins([total], [2.25]))) == pytest.approx([total - 1.5, total + 1.5])


@pytest.mark.parametrize("method", METHODS)
def test_one_common_weight_scales_the_bars_of_the_counts(method):
    counts = np.array([0, 1, 2, 17])
    plain = hl.poisson.error_bars(counts, method=method, cl=0.9)
    ends = bar_ends(bins(0.25 * counts, 0.25**2 * counts), method=method, cl=0.9)
    assert np.array(ends) == pytest.approx(0.25 * np.array([plain.lower, plain.upper]))


@pytest.mark.parametrize(("count", "mean"), [(0, 0.1), (1, 0.1), (0, 3), (7, 3), (10_400, 1e4)])
def test_pulls_are_mid_p_values(count, mean):
    tail = stats.poisson.sf(count, mean) + stats.poisson.pmf(count, mean) / 2
    assert pulls(bins([count]), np.array([mean]))[0] == pytest.approx(stats.norm.isf(tail))


def test_pulls_far_out_and_where_nothing_is_expected():
    found = pulls(bins([0, 5000, 0, 2]), np.array([5000.0, 1.0, 0.0, 0.0]))
    deviance = 2 * (5000 * np.log(5000) - 4999)
    assert found == pytest.approx([-100, deviance**0.5, 0, np.inf])


SIZES = st.just(0.0) | st.floats(1e-12, 1e12)


@given(
    st.lists(st.tuples(SIZES | st.floats(-1e6, 0), SIZES, SIZES), min_size=1, max_size=4),
    st.sampled_from(METHODS),
)
def test_no_weights_give_nan(rows, method):
    counts, variances, expected = np.transpose(rows)
    histogram = bins(counts, variances)
    lower, upper = bar_ends(histogram, method=method)
    assert np.isfinite([lower, upper]).all()
    assert (lower <= upper).all()
    assert not np.isnan(pulls(histogram, expected)).any()
