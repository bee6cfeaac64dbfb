"""Fits, MINOS intervals and scans."""

import json
import math

import numpy as np
import pytest
from conftest import ROOT
from scipy import optimize
from support.published import NAMES, published
from support.small_workspaces import double_well, modifier, one_channel, two_bin

import heplimits as hl


def fit(*yields, minos=(), **options):
    return hl.fit(hl.load(one_channel(*yields, **options)), minos=minos)


@pytest.mark.parametrize("name", NAMES)
def test_published(shared, name):
    model, expected = published(shared, name)
    result = hl.fit(model, minos=[model.poi])
    assert result.valid
    assert result.twice_nll == pytest.approx(expected["twice_nll"], abs=1e-5)
    assert result.values[model.poi] == pytest.approx(expected["best_fit"], abs=1e-5)
    for found in result.minos[model.poi], hl.interval(model):
        ends = [found.lower, found.upper]
        assert ends == pytest.approx(expected["profile_interval_1sigma"], rel=1e-5)


def test_goes_past_the_poi_bound_and_says_so():
    result = fit(1, 12, 90, bounds=(0, 10))
    assert result.values["mu"] == pytest.approx(78)
    assert result.errors["mu"] == pytest.approx(math.sqrt(90))
    assert "past its upper bound" in str(result)


def test_hard_bound_is_kept_and_flagged():
    result = hl.fit(hl.load(one_channel(1, 12, 90), hard_bound=True))
    assert (result.values["mu"], result.at_bound) == (10, ("mu",))


def test_large_yields():
    counts = np.array([3e6, 8e5])
    shapesys = modifier("stat", "shapesys", (0.15 * counts).tolist())
    result = fit([2500, 6000], counts, counts, modifiers=[shapesys], bounds=(0, 200))
    assert result.values["mu"] == pytest.approx(0, abs=1e-4)


def test_stops_where_the_yield_reaches_zero():
    result = fit(5, 2, 0, bounds=(-3, 10), minos=["mu"])
    assert result.values["mu"] == pytest.approx(-0.4, abs=1e-9)
    assert result.on_boundary
    assert 0 < result.errors["mu"] < math.inf
    ends = result.minos["mu"]
    assert (ends.lower, ends.upper) == pytest.approx((-0.4, -0.3), abs=1e-7)
    assert (ends.at_lower_bound, ends.at_upper_bound) == (True, False)


def test_bin_with_no_prediction():
    result = fit([3, 0], [9, 0], [11, 0])
    assert result.values["mu"] == pytest.approx(2 / 3)
    assert not result.on_boundary
    with pytest.raises(hl.InputError, match="channel 'SR', bin 1 has 1 events"):
        fit([3, 0], [9, 0], [11, 1])


def test_minos_flags_a_bound():
    ends = fit(1, 4, 2, minos=["mu"]).minos["mu"]
    assert (ends.lower, ends.upper) == pytest.approx((0, 0.90993), abs=1e-5)
    assert (ends.at_lower_bound, ends.at_upper_bound) == (True, False)


@pytest.mark.parametrize("hard_bound", [False, True])
def test_huge_bounds_change_nothing(hard_bound):
    def numbers(upper):
        model = hl.load(one_channel(6, 15, 27, bounds=(0, upper)), hard_bound=hard_bound)
        result = hl.fit(model, minos="mu")
        ends = result.minos["mu"]
        return result.values["mu"], result.errors["mu"], ends.lower, ends.upper

    assert numbers(5e9) == pytest.approx(numbers(10), rel=1e-7)


@pytest.mark.parametrize("start", [-1.5, 0.0, 1.0])
def test_finds_the_lower_of_two_minima(start):
    def twice_nll(theta):
        return 2 * (100 + 30 * theta - 140 * math.log(100 + 30 * theta)) + theta**2

    lowest = optimize.minimize_scalar(twice_nll, bounds=(1, 3), options={"xatol": 1e-9}).x
    assert hl.fit(hl.load(double_well(start))).values["theory"] == pytest.approx(lowest, rel=1e-6)


def test_minos_moves_to_a_lower_minimum_that_it_finds():
    """The function hides its second well from the fit, but not from a walk along the profile."""

    def counts(x):
        return [100 + 20 * (x**2 - 1), 100 + 3 * x]

    model = hl.function_model(counts, [100, 102], initial={"x": -1.0}, poi="x", starts=1)
    assert hl.fit(model).values["x"] < 0
    result = hl.fit(model, minos=["x"], cl=0.99)
    assert result.values["x"] == pytest.approx(1.0, abs=0.01)


def test_minos_on_the_profile_equals_plain_minos():
    model = hl.load(ROOT / "workspaces/all-modifiers.json").asimov(poi=2.0)
    names = ["mu", "jet_energy_scale", "fake_rate[1]", "multijet_shape[2]"]
    ours, plain = hl.fit(model, minos=names), hl.minuit(model)
    plain.migrad().hesse().minos(*names)
    assert plain.fval == pytest.approx(ours.twice_nll, abs=1e-6)
    for name in names:
        ends, offsets = ours.minos[name], plain.merrors[name]
        expected = plain.values[name] + np.array([offsets.lower, offsets.upper])
        assert [ends.lower, ends.upper] == pytest.approx(expected, abs=0.005 * ours.errors[name])
        assert ours.errors[name] == pytest.approx(plain.errors[name], rel=0.01)


def test_undetermined_parameters_make_the_fit_invalid():
    result = fit(5, 10, 18, modifiers=[modifier("k", "normfactor")])
    assert not result.valid
    assert result.errors["mu"] == result.errors["k"] == math.inf
    assert json.dumps(result.to_dict(), allow_nan=False)


def test_fixed_parameters_have_no_error():
    result = hl.fit(hl.load(two_bin()), fixed={"mu": 1.0})
    assert (result.values["mu"], result.errors["mu"]) == (1.0, 0.0)
    assert result.twice_nll == pytest.approx(28.92218013)  # pyhf's documentation
    assert result.values["uncorr"] == pytest.approx([0.97224597, 0.87553894], abs=1e-4)
    with pytest.raises(hl.InputError, match="no parameter 'nu'"):
        result.values["nu"]
    assert "nu" not in result.values


def test_scan_equals_the_closed_form():
    result = hl.scan(hl.load(one_channel(2, 3, 20)))
    mean = 2 * result.values + 3
    expected = 2 * (mean - 20 + 20 * np.log(20 / mean))
    np.testing.assert_allclose(result.delta_twice_nll, expected, atol=1e-8)
    assert result.delta_twice_nll[[0, -1]] == pytest.approx([9, 9], rel=1e-6)


def test_a_minimum_that_just_touches_a_bound_is_on_it():
    found = hl.fit(hl.counting(60, 1, 60))
    assert (found.values["mu"], found.at_bound) == (0.0, ("mu",))


def test_a_minimum_where_the_yield_has_no_slope():
    couplings = hl.function_model(
        lambda a, b: a * a + b * b, 9, errors=1.0, initial={"a": 1, "b": 1}
    )
    found = hl.fit(couplings, fixed={"a": 4})
    assert found.values["b"] == pytest.approx(0, abs=1e-6)
    assert found.errors["b"] == pytest.approx(14**-0.5, rel=1e-4)  # -2 ln L = (7 + b^2)^2


def test_wrong_kinds_of_argument_are_named():
    with pytest.raises(hl.InputError, match="expected a model"):
        hl.scan("workspace.json")
    with pytest.raises(hl.InputError, match="no parameter 3"):
        hl.fit(hl.counting(5, 2, 3), minos=3)
