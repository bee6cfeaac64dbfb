"""Credible intervals and posteriors for a count."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

import heplimits as hl
from heplimits.poisson import interval, posterior

FIVE_SIGMA = 1 - 2 * stats.norm.sf(5)
METHODS = ["bayes", "bayes-central", "bayes-upper"]


@pytest.mark.parametrize(
    ("count", "background", "cl", "lower", "upper"),
    [
        (0, 0, 0.9, 0, 2.3026),
        (0, 0, 0.95, 0, 2.9957),
        (0, 1e6, 0.9, 0, 2.3026),
        (3, 0, 0.9, 0.93730, 6.9461),
        (3, 3, 0.9, 0, 4.3624),
        (1, 4.1, 0.9, 0, 2.7315),
        (21, 16, 0.9, 0, 12.476),
    ],
)
def test_shortest_interval_with_a_flat_prior(count, background, cl, lower, upper):
    found = interval(count, background=background, method="bayes", cl=cl)
    assert (found.lower, found.upper) == pytest.approx((lower, upper), rel=5e-5)


def test_which_priors_give_the_classical_limits():
    counts = [0, 1, 2, 3]
    flat = interval(counts, method="bayes-central", cl=0.8)
    assert flat.upper == pytest.approx([2.3026, 3.8897, 5.3223, 6.6808], rel=5e-5)
    assert flat.lower == pytest.approx([0.10536, 0.53181, 1.1021, 1.7448], rel=5e-5)
    inverse = interval(counts[1:], method="bayes-central", cl=0.8, prior=-1)
    assert inverse.lower == pytest.approx([0.10536, 0.53181, 1.1021], rel=5e-5)


@pytest.mark.parametrize(("count", "mass"), [(10, 0.67459), (100, 0.68188)])
def test_mass_within_root_n(count, mass):
    ends = count + math.sqrt(count) * np.array([-1, 1])
    assert np.diff(posterior(count, values=ends).cumulative) == pytest.approx([mass], rel=2e-5)


def test_mass_below_the_mode():
    below = [posterior(count, values=[count]).cumulative[0] for count in (0, 1, 2)]
    assert below == pytest.approx([0, 0.26424, 0.32332], rel=2e-5)


@pytest.mark.parametrize("cutoff", [30, 300])
def test_a_far_cutoff_on_the_prior_changes_nothing(cutoff):
    found = interval(2, background=1.5, method="bayes-upper", prior=lambda s: s < cutoff)
    assert found.upper == pytest.approx(4.1262, rel=2e-5)


@pytest.mark.parametrize("method", METHODS)
@given(
    st.integers(0, 30) | st.integers(0, 10**6),
    st.just(0.0) | st.floats(0.01, 30) | st.floats(30, 1e6),
    st.sampled_from([0.2, 0.9, FIVE_SIGMA]),
    st.sampled_from([("flat", 0), ("jeffreys", -0.5)]),
)
def test_quadrature_agrees_with_the_closed_form(method, count, background, cl, named):
    name, power = named
    options = {"background": background, "efficiency": 0.5, "method": method, "cl": cl}
    exact = interval(count, prior=name, **options)
    found = interval(count, prior=lambda s: (0.5 * s + background) ** power, **options)
    width = exact.upper - exact.lower
    assert (found.lower, found.upper) == pytest.approx((exact.lower, exact.upper), abs=1e-5 * width)


@pytest.mark.parametrize("power", [-0.9, -0.5, 1.0])
def test_a_power_law_gives_a_mixture_of_gammas(power):
    count, background = 6, 2.5
    from_signal = np.arange(count + 1)
    shapes = from_signal + power + 1
    weights = stats.binom.pmf(from_signal, count, 1 / (1 + background)) * special.gamma(shapes)
    found = interval(count, background=background, method="bayes-central", prior=power)
    below = [
        stats.gamma.cdf(end, shapes) @ weights / weights.sum() for end in (found.lower, found.upper)
    ]
    assert below == pytest.approx([0.05, 0.95], rel=1e-7)


def test_a_prior_that_cuts_the_likelihood_off():
    found = interval(10, method="bayes", prior=lambda s: 1 if s < 4 else 0)
    lower = stats.gamma.ppf(0.1 * stats.gamma.cdf(4, 11), 11)
    assert (found.lower, found.upper) == pytest.approx((lower, 4), rel=1e-7)


def test_a_narrow_prior_is_found():
    found = interval(3, method="bayes", cl=hl.ONE_SIGMA, prior=stats.norm(3, 1e-3).pdf)
    assert (found.lower, found.upper) == pytest.approx((2.999, 3.001), abs=1e-7)


@pytest.mark.parametrize(
    ("count", "background", "prior"),
    [(5, 2.0, "flat"), (5, 9.0, "jeffreys"), (2, 1e4, "flat"), (10**6, 0.0, "flat"), (4, 1.0, 0.5)],
)
def test_the_posterior_holds_together(count, background, prior):
    found = posterior(count, background=background, efficiency=0.4, prior=prior)
    area = integrate.cumulative_trapezoid(found.density, found.values, initial=0)
    assert found.cumulative[0] + area == pytest.approx(found.cumulative, abs=5e-4)
    assert found.cumulative[-1] - found.cumulative[0] > 0.999
    step = found.values[1] - found.values[0]
    assert found.mode == pytest.approx(found.values[found.density.argmax()], abs=step)
    assert np.interp(found.median, found.values, found.cumulative) == pytest.approx(0.5, abs=1e-4)


def test_with_no_events_the_background_does_not_matter():
    for background in (0, 3, 1e5):
        found = posterior(0, background=background)
        assert found.density == pytest.approx(np.exp(-found.values))


@pytest.mark.parametrize(("background", "prior"), [(0, "jeffreys"), (2, -0.5)])
def test_a_pole_is_left_out_of_the_default_values(background, prior):
    assert posterior(0, background=background, prior=prior).density.max() < 100


@pytest.mark.parametrize(
    ("prior", "error", "message"),
    [
        (-1, hl.InputError, "cannot be normalised"),
        ("uniform", hl.InputError, "choose from 'flat', 'jeffreys'"),
        (lambda s: 1 - s, hl.InputError, "must be zero or more"),
        (lambda s: 1 / s, hl.ComputationError, "cannot be normalised"),
        (lambda s: 0, hl.ComputationError, "zero wherever"),
    ],
)
def test_bad_priors_are_refused(prior, error, message):
    with pytest.raises(error, match=message):
        interval(3, background=1, method="bayes", prior=prior)


@pytest.mark.parametrize("power", [-0.5, -0.97, -0.9999])
def test_a_steep_pole_over_a_background_gives_a_mixture_of_gammas(power):
    shapes = np.arange(8) + power + 1
    weights = special.comb(7, np.arange(8)) * special.gamma(shapes)
    limit = hl.poisson.interval(7, background=1, method="bayes-upper", prior=power).upper
    assert weights @ special.gammainc(shapes, limit) / weights.sum() == pytest.approx(0.9, rel=1e-8)
