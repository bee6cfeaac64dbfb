"""One Gaussian measurement near a boundary."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import heplimits as hl
from heplimits.gaussian import METHODS, coverage, interval, posterior

FIVE_SIGMA = 1 - 2 * stats.norm.sf(5)
LEVELS = st.sampled_from([0.2, 0.6, hl.ONE_SIGMA, 0.95, FIVE_SIGMA])


@pytest.mark.parametrize(
    ("value", "method", "cl", "lower", "upper"),
    [
        (-34.8, "central", hl.ONE_SIGMA, -51.2, -18.4),
        (0.0, "central", 0.68, -0.99446 * 16.4, 0.99446 * 16.4),
        (90.4, "bayes", hl.ONE_SIGMA, 74.0, 106.8),
        (90.4, "bayes", 0.68, 90.4 - 16.309, 90.4 + 16.309),
        (-34.8, "bayes", hl.ONE_SIGMA, 0, 7.0380),
        (-34.8, "bayes", 0.68, 0, 6.9898),
        (0.0, "cls", 0.95, 0, 1.95996 * 16.4),
    ],
)
def test_known_values(value, method, cl, lower, upper):
    found = interval(value, sigma=16.4, method=method, cl=cl)
    assert (found.lower, found.upper) == pytest.approx((lower, upper), rel=2e-5)


def test_published_feldman_cousins_values():
    # Feldman and Cousins, Phys. Rev. D 57 (1998) 3873, at 90%
    found = interval([-2.3, 0.5, 1.3, 2.4], method="feldman-cousins", cl=0.9)
    assert found.lower == pytest.approx([0, 0, 0.02, 0.87], abs=0.007)
    assert found.upper == pytest.approx([0.34, 2.14, 2.94, 4.04], abs=0.007)


def test_whole_published_table(shared):
    path = shared / "reference" / "feldman-cousins-gaussian.csv"
    for cl, value, lower, upper in np.loadtxt(path, delimiter=",", skiprows=1):
        found = interval(value, method="feldman-cousins", cl=cl)
        assert (found.lower, found.upper) == pytest.approx((lower, upper), abs=0.007)


@given(st.floats(1e-3, 12), LEVELS)
def test_coverage_is_exact_or_for_cls_conservative(mean, cl):
    for method in ("central", "feldman-cousins"):
        assert 1 - coverage(mean, method=method, cl=cl).coverage == pytest.approx(1 - cl)
    assert coverage(mean, method="cls", cl=cl).coverage >= cl - 1e-10


@pytest.mark.parametrize("method", METHODS)
def test_coverage_is_the_share_of_measurements_that_cover(method):
    means = np.array([0.0, 0.3, 2.0])
    values = means + stats.norm.ppf((np.arange(4000)[:, None] + 0.5) / 4000)
    share = interval(values, method=method).contains(means).mean(axis=0)
    assert coverage(means, method=method).coverage == pytest.approx(share, abs=5e-4)


@pytest.mark.parametrize("method", ["bayes", "bayes-central", "bayes-upper"])
@given(st.floats(-15, 15) | st.floats(-1e6, 1e6), LEVELS)
def test_quadrature_agrees_with_the_flat_priors_closed_form(method, value, cl):
    exact = interval(value, method=method, cl=cl)
    found = interval(value, method=method, cl=cl, prior=lambda mean: 1)
    width = exact.upper - exact.lower
    assert (found.lower, found.upper) == pytest.approx((exact.lower, exact.upper), abs=1e-6 * width)


@pytest.mark.parametrize("value", [-2.0, 0.5, 4.0])
def test_square_root_prior(value):
    def density(mean):
        return np.sqrt(mean) * stats.norm.pdf(value - mean)

    found = interval(value, method="bayes", prior="sqrt")
    held = integrate.quad(density, found.lower, found.upper)[0] / integrate.quad(density, 0, 15)[0]
    assert held == pytest.approx(hl.ONE_SIGMA)
    assert density(found.lower) == pytest.approx(density(found.upper))


def test_a_users_prior_is_a_function_of_the_mean():
    found = interval(104, method="bayes", boundary=50, prior=stats.norm(100, 1).pdf)
    assert (found.lower, found.upper) == pytest.approx(102 + np.array([-1, 1]) / np.sqrt(2))


def test_a_users_prior_may_have_a_pole_on_the_boundary():
    options = {"method": "bayes-upper", "boundary": 1}
    found = interval(2, prior=lambda mean: (mean - 1) ** -0.5, **options)
    assert found.upper == pytest.approx(interval(2, prior=-0.5, **options).upper)


@pytest.mark.parametrize("method", METHODS)
def test_intervals_shift_and_scale(method):
    pulls = np.array([[-1e7, -40, -1], [0, 1.2, 1e7]])
    unit = interval(pulls, method=method)
    moved = interval(3 + 8 * pulls, sigma=8, boundary=3, method=method)
    assert (unit.lower < unit.upper).all()
    assert moved.lower == pytest.approx(3 + 8 * unit.lower)
    assert moved.upper == pytest.approx(3 + 8 * unit.upper)


def test_the_posterior_is_a_truncated_gaussian():
    found, exact = posterior(4.0, sigma=2, boundary=5), stats.truncnorm(0.5, np.inf, 4, 2)
    assert found.density == pytest.approx(exact.pdf(found.values))
    assert found.cumulative == pytest.approx(exact.cdf(found.values))
    assert (found.mode, found.median) == pytest.approx((5, exact.median()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sigma": 0}, "sigma must be positive"),
        ({"boundary": np.nan}, "boundary must be finite"),
        ({"cl": 1}, "cl is a probability"),
        ({"method": "cls", "prior": "sqrt"}, "Bayesian methods only"),
        ({"method": "bayes", "prior": -1}, "cannot be normalised"),
        ({"method": "cls", "sigma": 1e-20}, "sigma of the boundary"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(hl.InputError, match=message):
        interval(1.0, **options)
