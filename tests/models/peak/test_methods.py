"""Every method of inference on a peak model."""

import numpy as np
import pytest
from scipy import stats

import heplimits as hl

EDGES = np.linspace(-1, 1, 41)
SHAPE = {"mean": 0.0, "sigma": 0.1}
BELL = np.diff(stats.norm.cdf(EDGES, 0, 0.1))


def measured(value):
    """A least-squares peak on a line, whose yield is ``value +- 16.4``."""

    def model(error):
        heights = value * BELL + 20 + 3 * EDGES[:-1]
        options = {"likelihood": "least-squares", "errors": error, "fixed": SHAPE}
        return hl.peak_model((heights, EDGES), **options)

    return model(16.4 / hl.fit(model(1.0)).errors["yield"])


def counted(**options):
    counts = np.random.default_rng(0).poisson(40 * BELL + 100)
    return hl.peak_model((counts, EDGES), **options)


@pytest.mark.parametrize(
    ("value", "credible"), [(90.4, (74.0, 106.8)), (-34.8, (0.0, 7.038))], ids=["peak", "dip"]
)
def test_frequentist_and_bayesian_intervals_differ_only_at_the_boundary(value, credible):
    model = measured(value)
    found = hl.fit(model, minos=["yield"]).minos["yield"]
    assert (found.lower, found.upper) == pytest.approx((value - 16.4, value + 16.4), abs=1e-3)
    found = hl.interval(model, method="bayes")
    assert (found.lower, found.upper) == pytest.approx(credible, abs=0.02)


@pytest.mark.parametrize(
    ("sigmas", "ends"), [(-2.0, (0, 0.40)), (0.5, (0, 2.14)), (2, (0.58, 3.64))]
)
def test_feldman_cousins_keeps_the_yield_physical(sigmas, ends):
    """Table X of Feldman and Cousins, Phys. Rev. D 57 (1998) 3873."""
    found = hl.interval(measured(16.4 * sigmas), method="feldman-cousins", cl=0.9)
    assert np.array([found.lower, found.upper]) / 16.4 == pytest.approx(ends, abs=0.007)


def test_a_users_lower_bound_stands_in_feldman_cousins():
    model = measured(-34.8).with_parameters(bounds={"yield": (-500, np.inf)})
    assert hl.interval(model, method="feldman-cousins").lower == pytest.approx(-51.2, abs=0.01)


def test_limits_and_significances_have_their_gaussian_forms():
    model = measured(20.0)
    limit = 20 + 16.4 * stats.norm.isf(0.05 * stats.norm.cdf(20 / 16.4))
    assert hl.upper_limit(model).observed == pytest.approx(limit, rel=1e-5)
    assert hl.upper_limit(model, method="bayes").observed == pytest.approx(limit, rel=0.01)
    found = hl.significance(model, expected_poi=49.2)
    assert (found.observed, found.expected) == pytest.approx((20 / 16.4, 3.0), rel=1e-5)
    assert hl.significance(model).expected is None


@pytest.mark.parametrize(
    "options", [{"fixed": SHAPE}, {"constraints": {"mean": (0, 0.03), "sigma": (0.1, 0.01)}}]
)
def test_toys_agree_with_the_formulae_at_high_counts(options):
    model = counted(**options)
    toys, formula = (hl.cls(model, 70, calculator=name) for name in ("toys", "asymptotic"))
    assert toys.failed_toys == 0
    assert toys.observed == pytest.approx(formula.observed, abs=3 * toys.observed_error)


def test_intervals_on_a_floating_peak_cover():
    model = hl.peak_model((2000 * BELL + 100, EDGES))
    found = hl.coverage(model, [2000], toys=2000)
    assert found.coverage[0] == pytest.approx(hl.ONE_SIGMA, abs=3 * np.sqrt(0.68 * 0.32 / 2000))


@pytest.mark.parametrize("fixed", [{}, {"mean": 0}, {"sigma": 0.1}])
@pytest.mark.parametrize(
    "test",
    [hl.upper_limit, hl.cls, hl.significance, lambda model: hl.upper_limit(model, method="bayes")],
)
def test_a_floating_shape_is_sent_to_the_mass_scan(test, fixed):
    with pytest.raises(hl.InputError, match=r"fixed or constrained.*mass_scan"):
        test(counted(fixed=fixed))


@pytest.mark.parametrize(("room", "is_local"), [(0.03, False), (0.5, True)])
def test_a_loosely_constrained_mass_gives_a_significance_marked_as_local(room, is_local):
    found = hl.significance(counted(fixed={"sigma": 0.1}, constraints={"mean": (0, room)}))
    assert ("local significance" in repr(found)) == is_local
