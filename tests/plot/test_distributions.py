import numpy as np
import pytest
from scipy import stats
from support.figures import assert_tidy

import heplimits as hl


def shaded(drawing):
    return [tail.get_data().values.sum() for tail in drawing.artists["tails"]]


@pytest.mark.parametrize("observed", [0, 1, 2])
def test_the_shaded_tails_are_the_poisson_sums_with_ties(observed):
    result = hl.cls(hl.counting(observed=observed, signal=2.5, background=3), calculator="exact")
    drawing = hl.plot.toys(result)
    assert shaded(drawing) == pytest.approx(stats.poisson.cdf(observed, [5.5, 3]), rel=1e-6)
    assert_tidy(drawing.figure)


@pytest.mark.parametrize("calculator", ["asymptotic", "toys"])
def test_the_shaded_tail_of_a_significance_is_its_p_value(calculator):
    model = hl.counting(observed=16, signal=12, background=8, background_error=1)
    result = hl.significance(model, calculator=calculator)
    assert shaded(hl.plot.toys(result)) == pytest.approx([result.p_value], rel=1e-2)


@pytest.mark.parametrize("observed", [0, 400])
def test_a_deficit_and_a_huge_excess_are_in_view(observed):
    model = hl.counting(observed=observed, signal=5, background=8)
    drawing = hl.plot.toys(hl.significance(model, calculator="asymptotic"))
    low, high = drawing.axes.get_xlim()
    assert low <= drawing.artists["observed"].get_xdata()[0] < high
    assert_tidy(drawing.figure)


def test_asymptotic_cls_has_no_toys_but_is_still_drawn():
    result = hl.cls(hl.counting(observed=900, signal=5, background=3000), calculator="asymptotic")
    with pytest.raises(hl.InputError, match="calculator='toys'"):
        hl.plot.toys(result)
    assert hl.plot.draw(result).artists["observed"].get_ydata() == pytest.approx([0.030088], 1e-4)


@pytest.mark.parametrize("counts", [[110, 90], [110, 90, 105, 80, 120]])
def test_goodness_of_fit_is_drawn_against_chi_square(counts):
    model = hl.function_model(lambda a: a * np.ones(len(counts)), counts, initial={"a": 100})
    drawing = hl.plot.goodness(hl.goodness_of_fit(model, calculator="asymptotic"))
    x, y = drawing.artists["curve"].get_data()
    assert y == pytest.approx(stats.chi2.pdf(x, len(counts) - 1))
    assert_tidy(drawing.figure)
