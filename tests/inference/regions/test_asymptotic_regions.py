"""Regions by Wilks' theorem, against shapes with known areas and against profile intervals."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support.function_models import POSITIVE, corner, measured, two_counts
from support.published import published
from support.small_workspaces import two_bin

import heplimits as hl

THRESHOLD = stats.chi2.ppf(0.95, 2)
RADIUS = math.sqrt(THRESHOLD)


def wilks(model, x="a", y="b", **options):
    return hl.region(model, x, y, calculator="asymptotic", **options)


@settings(max_examples=15)
@given(st.floats(-0.9999, 0.9999), st.integers(-9, 9), st.integers(-9, 9), st.floats(0.1, 0.9999))
def test_a_gaussian_gives_its_ellipse_in_any_units(correlation, x_decade, y_decade, cl):
    x_unit, y_unit, root = 10.0**x_decade, 10.0**y_decade, math.sqrt(1 - correlation**2)

    def whitened(a, b):
        return [a / x_unit, (b / y_unit - correlation * a / x_unit) / root]

    found = wilks(measured(whitened, whitened(3 * x_unit, -2 * y_unit)), cl=cl)
    radius = math.sqrt(stats.chi2.ppf(cl, 2))
    assert found.area() == pytest.approx(math.pi * radius**2 * root * x_unit * y_unit, rel=5e-3)
    ends = found.projection("b")
    assert [ends.lower / y_unit + 2, ends.upper / y_unit + 2] == pytest.approx(
        [-radius, radius], rel=5e-3
    )


def test_a_ring_keeps_its_hole():
    found = wilks(measured(lambda a, b: a * a + b * b, 9))
    assert found.area() == pytest.approx(2 * math.pi * RADIUS, rel=2e-3)
    assert (found.pieces(), len(found.contour())) == (1, 2)
    assert found.contains([0, 3, 0, 4], [0, 0, -3, 0]).tolist() == [False, True, True, False]


def test_a_thin_curved_valley_is_followed_to_its_ends():
    found = wilks(measured(lambda a, b: [a, 10 * (b - a * a)], [0, 0]))
    assert found.pieces() == 1
    assert found.area() == pytest.approx(math.pi * THRESHOLD / 10, rel=5e-3)
    assert found.projection("a").upper == pytest.approx(RADIUS, rel=5e-3)


def test_every_minimum_gets_its_piece():
    found = wilks(measured(lambda a, b: [a * a, b * b], [9, 16]))
    inner, outer = math.sqrt(9 - RADIUS), math.sqrt(9 + RADIUS)
    assert found.pieces() == 4
    assert "several minima" in found.notes[0]
    expected = np.array([[-outer, -inner], [inner, outer]])
    assert found.projection("a").pieces == pytest.approx(expected, rel=1e-3)
    assert not found.projection("a").contains(0.0)


def test_a_lower_minimum_than_the_fits_takes_over():
    found = wilks(measured(lambda a, b: [a * a, a, b], [4, -2, 0], starts=1))
    assert found.best_fit == pytest.approx((-2, 0), abs=1e-4)
    assert found.pieces() == 1


def test_a_boundary_closes_the_region_and_is_noted():
    found = wilks(corner())
    assert found.best_fit == pytest.approx((0, 0.5), abs=1e-5)
    a = found.projection("a")
    assert (a.lower, a.upper) == (0, pytest.approx(math.sqrt(THRESHOLD + 1) - 1, rel=2e-3))
    assert found.contains(0, 0)
    assert not found.contains(-1e-9, 0.5)
    assert "bound of a and of b" in found.notes[0]


def test_no_point_has_a_negative_yield():
    model = hl.function_model(lambda a, b: [a + b + 1, a - b + 2], [0, 3], initial={"a": 1, "b": 1})
    (curve,) = wilks(model).contour()
    assert curve.sum(axis=1).min() + 1 == pytest.approx(0, abs=0.02)


def peak():
    rng = np.random.default_rng(1)
    events = np.append(rng.normal(5, 0.3, 80), rng.uniform(0, 10, 500))
    return hl.peak_model(events, range=(0, 10))


def assert_projections_are_profile_intervals(model, x, y):
    found = wilks(model, x, y, cl=0.95)
    for name in x, y:
        ends = found.projection(name)
        profile = hl.interval(model, parameter=name, cl=stats.chi2.cdf(THRESHOLD, 1))
        assert [ends.lower, ends.upper] == pytest.approx(
            [profile.lower, profile.upper], abs=3e-3 * (ends.upper - ends.lower)
        )


def test_other_parameters_are_profiled():
    assert_projections_are_profile_intervals(hl.load(two_bin()), "mu", "uncorr[1]")
    assert_projections_are_profile_intervals(peak(), "yield", "sigma")


def test_a_published_likelihood(shared):
    model, _ = published(shared, "sbottom-a")
    assert_projections_are_profile_intervals(model, "mu_SIG", "mu_ttbar")


def product(bounds):
    return hl.function_model(lambda a, b: a * b + 5, 20, initial={"a": 1, "b": 1}, bounds=bounds)


def test_a_hyperbola_is_followed_along_both_bounds():
    found = wilks(product(dict.fromkeys("ab", (0, 100))), cl=0.95)
    ends = hl.poisson.interval(20, background=5, method="profile", delta=THRESHOLD / 2)
    below = [end * (1 + math.log(100**2 / end)) for end in (ends.lower, ends.upper)]
    assert found.area() == pytest.approx(below[1] - below[0], rel=0.02)
    assert found.projection("a").upper == found.projection("b").upper == 100


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (measured(lambda a, b: a, 1), "does not close towards low 'b'"),
        (product(POSITIVE), "does not close towards high"),
        (product(dict.fromkeys("ab", (0, 1e5))), "too thin"),
    ],
)
def test_a_region_is_never_cut_short(model, message):
    with pytest.raises(hl.ComputationError, match=message):
        wilks(model)


def test_auto_follows_the_counts():
    assert hl.region(hl.load(two_bin()), "mu", "uncorr[0]").calculator == "asymptotic"
    assert hl.region(two_counts(), "a", "b", points=8).calculator == "exact"
    few = hl.counting(observed=1, signal=1.0, background=1.0, background_error=0.3)
    nuisance = next(name for name in few.parameters.names if name != "mu")
    assert hl.region(few, "mu", nuisance, points=8).calculator == "toys"
    assert "too high for toys" in hl.region(few, "mu", nuisance, cl=0.9999).reason


def test_levels_are_sorted_and_looked_up():
    found = wilks(corner(), cl=[0.99, hl.ONE_SIGMA])
    assert found.area(0.683) < found.area(0.99) == found.area()
    with pytest.raises(hl.InputError, match=r"not 0\.9$"):
        found.area(0.9)
    with pytest.raises(hl.InputError, match="no parameter 'c'"):
        found.projection("c")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": "a"}, "two different parameters"),
        ({"y": "c"}, "no parameter 'c'"),
        ({"cl": 95}, "probability"),
        ({"cl": []}, "from 1 to 10 levels"),
        ({"method": "minos"}, "no method 'minos'"),
        ({"method": "feldman-cousins", "calculator": "asymptotic"}, "profile"),
        ({"calculator": "toys", "toys": 50}, "give at least 100,"),
        ({"calculator": "exact"}, "not counts"),
        ({"points": 3}, "points"),
        ({"prior": "flat"}, "bayes"),
        ({"method": "bayes", "toys": 100}, "frequentist"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(hl.InputError, match=message):
        hl.region(corner(), **{"x": "a", "y": "b"} | options)


def test_a_fixed_parameter_is_refused():
    with pytest.raises(hl.InputError, match="'b' is fixed"):
        wilks(corner().with_parameters(fixed={"b": 1}))
