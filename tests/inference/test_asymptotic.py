"""Asymptotic CLs, limits and significances."""

import math
from functools import partial

import numpy as np
import pyhf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from support.published import NAMES, published
from support.rough_workspaces import rough_workspace
from support.small_workspaces import modifier, one_channel, two_bin

import heplimits as hl
from heplimits.inference.normal import log_tail

cls = partial(hl.cls, calculator="asymptotic")
upper_limit = partial(hl.upper_limit, calculator="asymptotic")
significance = partial(hl.significance, calculator="asymptotic")


def counting(*yields, **options):
    return hl.load(one_channel(*yields, **options))


@pytest.mark.parametrize("name", NAMES)
def test_published(shared, name):
    model, expected = published(shared, name)
    test, limit = cls(model, 1.0), upper_limit(model)
    assert test.observed == pytest.approx(expected["CLs_obs"], rel=1e-5, abs=0)
    assert test.expected == pytest.approx(expected["CLs_exp"], rel=1e-5, abs=0)
    assert limit.observed == pytest.approx(expected["limit_obs"], rel=1e-5)
    assert limit.expected == pytest.approx(expected["limit_exp"], rel=1e-5)
    assert significance(model).observed == pytest.approx(expected["significance"], abs=1e-5)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("statistic", "lowest"), [("qtilde", 0.0), ("q", -3.0)])
@pytest.mark.parametrize("observed", [[51, 48], [40, 38], [70, 60]])
def test_equals_pyhf(statistic, lowest, observed):
    model = hl.load(two_bin()).with_data(observed)
    pdf = model.to_pyhf().model()
    bounds = [(lowest, 10.0), *pdf.config.suggested_bounds()[1:]]
    theirs, (clsb, clb), band = pyhf.infer.hypotest(
        1.3,
        model.data.tolist(),
        pdf,
        par_bounds=bounds,
        test_stat=statistic,
        return_tail_probs=True,
        return_expected_set=True,
    )
    ours = cls(model, 1.3, statistic=statistic)
    found = [ours.observed, ours.clsb, ours.clb, *ours.expected]
    assert found == pytest.approx(np.array([theirs, clsb, clb, *band]), rel=2e-4)


@pytest.mark.parametrize(
    ("signal", "cl", "expected"),
    [(6, 0.95, 1.35590), (6, 0.9, 1.09980), (0.2, 0.95, 40.677), (900, 0.95, 0.0090394)],
)
def test_limits_of_one_bin(signal, cl, expected):
    assert upper_limit(counting(signal, 15, 14), cl=cl).observed == pytest.approx(expected, 1e-5)


@given(st.integers(0, 300), st.integers(-8, 8))
def test_scaling_the_signal_divides_every_limit(seed, exponent):
    spec, factor = rough_workspace(seed), 10.0**exponent
    before = upper_limit(hl.load(spec))
    for channel in spec["channels"]:
        channel["samples"][-1]["data"] = [factor * s for s in channel["samples"][-1]["data"]]
    after = upper_limit(hl.load(spec))
    limits = factor * np.array([after.observed, *after.expected])
    assert limits == pytest.approx([before.observed, *before.expected], rel=1e-4)


@given(st.integers(0, 300), st.sampled_from([0.68, 0.9, 0.95, 0.999999]))
def test_cls_at_the_limit_is_the_size_of_the_test(seed, cl):
    model = hl.load(rough_workspace(seed))
    limit = upper_limit(model, cl=cl)
    assert cls(model, limit.observed).observed == pytest.approx(1 - cl, rel=1e-3)
    assert cls(model, limit.expected[1]).expected[1] == pytest.approx(1 - cl, rel=1e-3)


def test_clsb_limit():
    model = hl.load(two_bin())
    assert cls(model, upper_limit(model, method="clsb").observed).clsb == pytest.approx(0.05)
    assert upper_limit(model.with_data([20, 20]), method="clsb").observed == 0


def test_qtilde_ignores_the_lower_bound_of_the_workspace():
    assert cls(counting(6, 15, 8, bounds=(-2, 10))).observed == cls(counting(6, 15, 8)).observed


def test_hard_bound_is_never_returned_as_a_limit():
    with pytest.raises(hl.ComputationError, match="hard bound"):
        upper_limit(hl.load(one_channel(0.2, 15, 14), hard_bound=True))


def test_significance_beyond_the_poi_bound():
    result = significance(counting(1, 12, 90))
    assert result.observed == pytest.approx(math.sqrt(2 * (90 * math.log(90 / 12) - 78)))
    assert result.expected == pytest.approx(math.sqrt(2 * (13 * math.log(13 / 12) - 1)))


@pytest.mark.parametrize("signal", [1e-4, 1e-6, 1e-9])
def test_tiny_signal(signal):
    found = cls(counting(signal, 40, 38, modifiers=[modifier("s", "shapesys", [6.0])])).observed
    assert 1 - signal <= found <= 1


@pytest.mark.parametrize("method", [cls, upper_limit])
def test_no_signal_is_refused(method):
    with pytest.raises(hl.InputError, match="no sensitivity"):
        method(counting(0, 40, 38))


def test_both_tails_underflow():
    assert cls(counting(5, 3000, 900)).observed == pytest.approx(0.030088, rel=1e-4)


def test_no_background():
    """With n = 0 both statistics are 2 mu, and CLb is a half."""
    assert upper_limit(counting(1, 0, 0)).observed == pytest.approx(special.ndtri(0.975) ** 2 / 2)
    assert upper_limit(counting(1, 0, 3)).observed > 3
    assert significance(counting(1, 0, 3)).observed == math.inf


@given(st.floats(-40, 1e4))
def test_log_tail_equals_scipy(z):
    assert log_tail(z) == pytest.approx(special.log_ndtr(-z), rel=1e-12, abs=1e-15)


@pytest.mark.parametrize("signal", [1e-8, 1.0, 1e8])
def test_a_band_that_no_signal_reaches_is_infinite(signal):
    """A 30% Gaussian error caps sqrt(q_A) at 3.33, and the +2 sigma limit needs 3.66."""
    limit = upper_limit(hl.counting(100, signal, 100, signal_error=0.3 * signal))
    assert limit.expected[3] * signal == pytest.approx(49.98447)
    assert limit.expected[4] == math.inf


@pytest.mark.parametrize("method", ["cls", "clsb"])
def test_a_signal_that_can_always_vanish_has_no_limit(method):
    with pytest.raises(hl.ComputationError, match="no value of 'mu' is excluded"):
        upper_limit(hl.counting(23, 1, 30, signal_error=0.8), method=method)
