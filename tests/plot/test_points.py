import hist
import numpy as np
import pytest
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from support.figures import assert_tidy, bar_ends, legend_texts, points

import heplimits as hl

TAIL = stats.norm.sf(1)


def garwood(count):
    return [stats.chi2.ppf(TAIL, 2 * count) / 2, stats.chi2.isf(TAIL, 2 * count + 2) / 2]


def drawn(*histogram, **options):
    return hl.plot.errorbars(histogram, **options).artists["data"]


@pytest.mark.parametrize("counts", [[0, 0, 0], [0, 3, 10]])
@pytest.mark.parametrize("log", [False, True])
def test_an_empty_bin_has_a_bar_up_to_1_841(counts, log):
    drawing = hl.plot.errorbars((counts, [0, 1, 2, 3]), log=log)
    assert_allclose(bar_ends(drawing.artists["data"])[:, 0], [0, 1.841], atol=1e-3)
    low, high = drawing.axes.get_ylim()
    assert low < 1.841 < high
    assert_tidy(drawing.figure)


@pytest.mark.parametrize("method", ["garwood", "sqrt", "bayes-mode", "bayes-central"])
def test_bars_are_those_of_the_method(method):
    bars = hl.poisson.error_bars([0, 1, 7], method=method, cl=0.9)
    found = bar_ends(drawn([0, 1, 7], [0, 1, 2, 3], method=method, cl=0.9))
    assert_allclose(found, [bars.lower, bars.upper], atol=1e-12)


def test_weighted_bins_are_scaled_counts_and_never_nan():
    ends = bar_ends(drawn([10, 0, 0, 3], range(5), [50, 0, 0, 1.5]))
    assert_allclose(ends[:, 0], 5 * np.array(garwood(2)))
    assert_allclose(ends[:, 3], 0.5 * np.array(garwood(6)))
    assert (ends[0, 1:3] == 0).all()
    assert (ends[1, 1:3] > 0).all()


def test_a_negative_sum_has_a_symmetric_bar_in_view():
    drawing = hl.plot.errorbars(([-1.5], [0, 1], [2.25]))
    assert_allclose(bar_ends(drawing.artists["data"]).ravel(), [-3, 0])
    assert drawing.axes.get_ylim()[0] < -3


def test_a_density_scales_the_intervals_of_the_counts():
    data = drawn([6, 6], [0, 1, 4], density=True)
    assert_allclose(points(data), [0.5, 1 / 6])
    assert_allclose(bar_ends(data), np.outer(garwood(6), [1 / 12, 1 / 36]))


def test_the_label_gives_the_width_in_the_unit_of_the_axis():
    mass = hist.Hist.new.Var([0, 2, 6], label="m [GeV]").Double().fill([1, 3, 3, 5])
    drawing = hl.plot.errorbars(mass, per_width=2)
    assert_allclose(points(drawing.artists["data"]), [1, 1.5])
    assert (drawing.axes.get_xlabel(), drawing.axes.get_ylabel()) == ("m [GeV]", "Events / 2 GeV")


def test_a_masked_bin_shows_nothing():
    assert_array_equal(points(drawn([4, 5, 6], range(4), mask=(1, 2))), [4, np.nan, 6])


def test_two_histograms_share_given_axes_and_one_legend():
    _, ax = plt.subplots()
    hl.plot.errorbars(([50, 60], range(3)), ax=ax, label="first")
    drawing = hl.plot.errorbars(([1, 2], range(3)), ax=ax, label="_second", color="red")
    assert drawing.axes is ax
    assert legend_texts(drawing) == ["", "first", "_second"]
    assert ax.get_ylim()[1] > 60


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "garwod"}, "garwood"),
        ({"cl": 68}, "cl"),
        ({"density": True}, "no density"),
        ({"per_width": -1}, "positive"),
        ({"ax": "left"}, "Axes"),
    ],
)
def test_bad_options_are_named_and_open_no_figure(options, message):
    with pytest.raises(hl.InputError, match=message):
        drawn([0, 0], range(3), **options)
    assert not plt.get_fignums()
