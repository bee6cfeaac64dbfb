"""Intervals for any family, against closed forms and the dedicated modules."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import heplimits as hl
from heplimits.distribution import METHODS, Family, calibrated_ratio, coverage, interval

POSITIVE = (0, math.inf)


def triangle(x, centre):
    return np.maximum(1 - abs(x - centre), 0)


def normal(x, mean):
    return np.exp(-((x - mean) ** 2) / 2) / math.sqrt(2 * math.pi)


TRIANGLE = Family(triangle)
SQUARED = Family(lambda x, theta: triangle(x, theta**2), bounds=POSITIVE)
RATE = Family(lambda x, rate: rate * np.exp(-rate * x), bounds=POSITIVE, support=POSITIVE)
# Draw from a unit Gaussian, and draw again unless the result is above 1. The mean is observed.
STOPPING = Family(
    [
        lambda m, theta: (m > 1) * normal(m, theta),
        lambda m, theta: stats.norm.pdf(m, theta, 0.5**0.5) * special.ndtr((1 - m) * 2**0.5),
    ]
)


def ends(found):
    return found.lower, found.upper


def test_the_gaussian_fall_in_likelihood_undercovers_for_a_triangle():
    assert ends(interval(TRIANGLE, 0, method="profile")) == pytest.approx((-0.39347, 0.39347), 2e-5)
    found = coverage(TRIANGLE, [0, 7], method="profile", delta=0.5)
    assert found.coverage == pytest.approx([0.63212, 0.63212], abs=1e-5)


@pytest.mark.parametrize(
    ("cl", "ratio", "half"), [(hl.ONE_SIGMA, 0.56330, 0.43670), (0.68, 0.56569, 0.43431)]
)
def test_a_calibrated_ratio_covers(cl, ratio, half):
    found = calibrated_ratio(TRIANGLE, 0, cl=cl)
    assert found == pytest.approx(ratio, abs=1e-5)
    assert interval(TRIANGLE, 0, method="profile", ratio=found).upper == pytest.approx(half, 2e-5)
    assert coverage(SQUARED, 3, method="profile", ratio=found).coverage == pytest.approx(cl)


@pytest.mark.parametrize(
    "method", ["central", "smallest", "feldman-cousins", "bayes", "bayes-central"]
)
@settings(max_examples=4)
@given(st.floats(-1000, 1000), st.floats(0.05, 0.999999))
def test_for_a_symmetric_location_family_the_methods_agree(method, x, cl):
    half = 1 - math.sqrt(1 - cl)
    found = interval(TRIANGLE, x, method=method, cl=cl)
    assert ends(found) == pytest.approx((x - half, x + half), abs=1e-6)


@pytest.mark.parametrize("method", [name for name in METHODS if name != "profile"])
def test_for_a_location_family_the_methods_cover_exactly(method):
    assert coverage(TRIANGLE, 0.4, method=method, cl=0.9).coverage == pytest.approx(0.9)


def test_the_integrated_likelihood_need_not_cover():
    options = {"method": "bayes-upper", "cl": 0.5}
    assert ends(interval(SQUARED, 1, **options)) == pytest.approx((0, 0.93919), abs=1e-5)
    found = coverage(SQUARED, [0.001, 1, 10], **options)
    assert found.coverage == pytest.approx([1, 0.40742, 0.49917], abs=1e-5)


@pytest.mark.parametrize(("method", "half"), [("profile", 0.39347), ("feldman-cousins", 0.43670)])
def test_a_parameter_of_unknown_sign_has_two_pieces(method, half):
    found = interval(Family(SQUARED.density), 400, method=method)
    inner, outer = np.sqrt([400 - half, 400 + half])
    assert found.pieces == pytest.approx(np.array([[-outer, -inner], [inner, outer]]))
    assert not found.contains(0)


def test_a_stopping_rule_spoils_coverage_until_it_is_in_the_construction():
    found = coverage(STOPPING, [0, 1, 2], method="profile")
    assert found.coverage == pytest.approx([0.60936, 0.68269, 0.75602], abs=1e-5)
    found = coverage(STOPPING, [0, 1], method="bayes-upper", cl=0.5)
    assert found.coverage == pytest.approx([0.51259, 0.625], abs=1e-5)
    assert coverage(STOPPING, 2, method="bayes-upper", cl=0.5).coverage == pytest.approx(
        0.51259, 2e-5
    )

    central = interval(STOPPING, 0.2, branch=1, method="central", cl=0.9)
    first, second = np.random.default_rng(0).normal(size=(2, 200_000))
    for theta, below in [(central.lower, 0.95), (central.upper, 0.05)]:
        mean = theta + np.where(theta + first > 1, first, (first + second) / 2)
        assert (mean < 0.2).mean() == pytest.approx(below, abs=0.002)


@pytest.mark.parametrize("method", ["feldman-cousins", "bayes", "bayes-upper"])
@pytest.mark.parametrize("x", [-2.3, 1.7])
def test_a_bounded_gaussian_matches_its_own_module(method, x):
    found = interval(Family(normal, bounds=POSITIVE), x, method=method, cl=0.9)
    assert ends(found) == pytest.approx(ends(hl.gaussian.interval(x, method=method, cl=0.9)))


def test_a_neyman_interval_can_be_empty():
    assert interval(Family(normal, bounds=POSITIVE), -2.3, method="central", cl=0.9).empty


def test_a_discrete_family_matches_the_poisson_module():
    family = Family(
        lambda n, signal: special.xlogy(n, signal + 2.5) - signal - 2.5 - special.gammaln(n + 1),
        bounds=POSITIVE,
        support=POSITIVE,
        discrete=True,
        log=True,
    )
    exact = hl.poisson.confidence_set(0, background=2.5)
    assert interval(family, 0, cl=0.9).pieces == pytest.approx(exact.pieces, abs=1e-6)
    for method in ("feldman-cousins", "smallest", "central", "upper", "lower"):
        content = hl.poisson.acceptance(1.3, background=2.5, method=method).content
        assert coverage(family, 1.3, method=method, cl=0.9).coverage == pytest.approx(content)


@pytest.mark.parametrize("x", [2e-12, 3e7])
def test_limits_point_the_right_way_when_x_falls_with_theta(x):
    upper, lower = (interval(RATE, x, method=side, cl=0.9) for side in ("upper", "lower"))
    assert ends(upper) == pytest.approx((0, -math.log(0.1) / x), rel=1e-6, abs=0)
    assert ends(lower) == pytest.approx((-math.log(0.9) / x, math.inf), rel=1e-6, abs=0)


def test_scipy_distributions():
    cauchy = interval(Family.from_scipy(stats.cauchy), 0, method="central", cl=0.999)
    assert ends(cauchy) == pytest.approx(stats.cauchy.interval(0.999))
    binomial = Family.from_scipy(lambda p: stats.binom(10, p), bounds=(0, 1))
    exact = hl.poisson.efficiency_interval(10, 10)
    assert ends(interval(binomial, 10, method="central")) == pytest.approx(ends(exact))
    newer = Family.from_scipy(lambda mean: stats.Normal(mu=mean, sigma=1e-3))
    assert ends(interval(newer, 125, method="smallest")) == pytest.approx((124.999, 125.001), 1e-10)


def test_a_density_with_a_pole():
    found = interval(Family.from_scipy(stats.chi2, bounds=POSITIVE), 3, method="central")
    assert stats.chi2.cdf(3, ends(found)) == pytest.approx(stats.norm.cdf([1, -1]))


def test_a_density_written_for_single_numbers():
    family = Family(lambda x, theta: max(1 - abs(x - theta), 0))
    assert interval(family, 0, method="bayes").upper == pytest.approx(0.43670, abs=1e-5)


def test_a_likelihood_without_a_finite_area_is_an_error():
    lifetime = Family(lambda x, tau: np.exp(-x / tau) / tau, bounds=POSITIVE, support=POSITIVE)
    with pytest.raises(hl.ComputationError, match="cannot be normalised"):
        interval(lifetime, 1, method="bayes")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: interval(Family(lambda x, t: 2 * normal(x, t)), 0), "total probability is 2"),
        (lambda: interval(Family(lambda x, t: 1 - abs(x - t)), 0), "density is negative"),
        (lambda: interval(SQUARED, -5), "no probability"),
        (lambda: interval(STOPPING, 1.2), "branch must say"),
        (lambda: interval(triangle, 0), "expected a Family"),
        (lambda: interval(TRIANGLE, 0, ratio=0.5), "profile method only"),
        (lambda: interval(TRIANGLE, 0, method="profile", ratio=2), "below 1"),
        (lambda: coverage(SQUARED, [1, -1]), r"thetas\[1\] must be from 0"),
        (lambda: Family(triangle, bounds=(1, 0)), "low < high"),
        (lambda: Family(stats.norm(0, 1)), "from_scipy"),
        (lambda: Family.from_scipy(stats.norm(0, 1)), "function from theta"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(hl.InputError, match=message):
        call()


def test_a_detached_piece_far_narrower_than_the_grid_is_found():
    def log_poisson(n, signal):
        return special.xlogy(n, signal + 2.34) - signal - 2.34 - special.gammaln(n + 1)

    family = Family(log_poisson, bounds=POSITIVE, support=POSITIVE, discrete=True, log=True)
    exact = hl.poisson.confidence_set(0, background=2.34).pieces
    assert len(exact) == 2
    assert interval(family, 0, cl=0.9).pieces == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize("density", [lambda x: x, lambda x, theta: "a", lambda x, theta: 1 / 0])
def test_a_faulty_density_is_an_input_error(density):
    with pytest.raises(hl.InputError, match="must return a number"):
        interval(Family(density), 1)
