"""Toys and hybrid toys, against exact sums with and without a nuisance parameter."""

import math
import tracemalloc

import numpy as np
import pytest
from scipy import optimize, stats
from support.on_off import OnOff
from support.small_workspaces import modifier, one_channel, two_bin

import heplimits as hl
from heplimits.inference.statistics import Statistic

TOYS = {"calculator": "toys"}
each_kind = pytest.mark.parametrize("kind", ["toys", "hybrid"])


def assert_within_errors(found, truth, precision=0.025):
    assert 0 < found.observed_error < precision * truth
    assert found.observed == pytest.approx(truth, abs=3.5 * found.observed_error)


def test_ties_count_in_both_tails():
    found = hl.cls(hl.counting(0, 2.5, 0.8), **TOYS)
    assert_within_errors(found, math.exp(-2.5))
    assert found.clb == pytest.approx(math.exp(-0.8), rel=0.06)


def test_a_deficit_that_plain_toys_never_reach():
    found = hl.cls(hl.counting(6, 6.0, 25.0), toys=300, **TOYS)
    assert not found.is_bound
    assert_within_errors(found, stats.poisson.cdf(6, 31) / stats.poisson.cdf(6, 25), 0.1)


def test_too_few_toys_give_a_labelled_bound():
    found = hl.significance(hl.counting(35, 1.0, 8.0), toys=10, **TOYS)
    assert found.is_bound
    assert found.p_value > stats.poisson.sf(34, 8)
    assert "above" in str(found)


def test_a_limit_from_very_few_toys_ends():
    found = hl.upper_limit(hl.counting(3, 1.0, 2.0, background_error=0.5), toys=10, **TOYS)
    assert found.observed == pytest.approx(5.5, abs=3 * found.observed_error)


def test_a_plateau_just_below_the_level_stays_excluded():
    found = hl.upper_limit(hl.counting(100, 1.0, 100.0, signal_error=0.45), precision=0.04, **TOYS)
    assert found.expected[2] == pytest.approx(found.observed, rel=0.3)


@pytest.mark.parametrize(
    "counts", [(0, 1.0, 0.0), (5, 1.0, 5.0), (400, 0.01, 2.0), ([2, 0], [1, 2], [3, 0.5])]
)
def test_limits_agree_with_the_exact_sum(counts):
    model = hl.counting(*counts)
    found, exact = hl.upper_limit(model, **TOYS), hl.upper_limit(model, calculator="exact")
    assert_within_errors(found, exact.observed)
    assert found.expected[2] == pytest.approx(exact.expected[2], rel=0.1)
    assert not found.is_bound


@each_kind
@pytest.mark.parametrize("case", [OnOff(2, 9, 3.0), OnOff(7, 2, 0.5), OnOff(1, 16, 2.0)])
def test_cls_with_a_nuisance_parameter(case, kind):
    found = hl.cls(case.model(), 6.0, calculator=kind)
    assert_within_errors(found, case.cls(6.0, hybrid=kind == "hybrid"))


@each_kind
def test_limit_with_a_nuisance_parameter(kind):
    case = OnOff(4, 9, 3.0)
    truth = optimize.brentq(lambda s: case.cls(s, hybrid=kind == "hybrid") - 0.05, 2, 20)
    assert_within_errors(hl.upper_limit(case.model(), calculator=kind), truth)


@each_kind
def test_five_sigma_takes_thousands_of_toys(kind):
    case = OnOff(22, 12, 4.0)
    truth = stats.norm.isf(case.tail(0.0, 0.0, hybrid=kind == "hybrid"))
    found = hl.significance(case.model(), calculator=kind)
    assert truth > 5
    assert found.toys < 20_000
    assert_within_errors(found, truth)


def test_an_excess_that_the_background_cannot_give():
    for seed in range(8):
        found = hl.significance(hl.counting(3, 1.0, 0.0), seed=seed, **TOYS)
        assert (found.observed, found.p_value) == (math.inf, 0)


def test_errors_match_the_scatter_over_seeds():
    case = OnOff(2, 9, 3.0)
    model, truth = case.model(), case.cls(5.0)
    found = [hl.cls(model, 5.0, toys=500, seed=seed, **TOYS) for seed in range(150)]
    pulls = np.array([(one.observed - truth) / one.observed_error for one in found])
    assert abs(pulls.mean()) < 0.3
    assert pulls.std() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(("n", "b"), [(0, 2.0), (4, 3.0), (10, 3.0)])
def test_feldman_cousins_agrees_with_the_raw_construction(n, b):
    raw = hl.poisson.interval(n, background=b, method="feldman-cousins-raw", cl=0.9)
    found = hl.interval(hl.counting(n, 1.0, b), method="feldman-cousins", cl=0.9, **TOYS)
    assert found.observed_error < 0.025 * raw.upper
    assert found.lower == pytest.approx(raw.lower, abs=3.5 * found.lower_error)
    assert found.upper == pytest.approx(raw.upper, abs=3.5 * found.upper_error)


def test_feldman_cousins_with_a_nuisance_parameter():
    case = OnOff(9, 6, 3.0)
    accepted = [s for s in np.arange(1.5, 15, 0.05) if case.tail(s, s) > 0.1]
    found = hl.interval(case.model(), method="feldman-cousins", cl=0.9)
    assert found.calculator == "toys"
    assert found.lower == pytest.approx(accepted[0], abs=0.05 + 3 * found.lower_error)
    assert found.upper == pytest.approx(accepted[-1], abs=0.05 + 3 * found.upper_error)


def test_asymptotic_feldman_cousins_is_the_gaussian_construction():
    found = hl.interval(hl.counting(10**6 - 1000, 1000.0, 1e6), method="feldman-cousins", cl=0.9)
    assert found.calculator == "asymptotic"
    assert [found.lower, found.upper] == pytest.approx([0, 0.81], abs=0.006)  # Their table X.


@each_kind
def test_toys_are_drawn_at_the_fitted_background(kind):
    """The control region predicts 50 and sees 200."""

    def result(start):
        spec = one_channel(
            [10, 0],
            [5, 50],
            [20, 200],
            modifiers=[modifier("k", "normfactor")],
            settings=[{"name": "k", "inits": [start]}],
        )
        return hl.cls(hl.load(spec), calculator=kind)

    assert result(1.0).observed == pytest.approx(result(4.0).observed, rel=1e-3)
    assert 0.4 < result(1.0).clb < 0.6


def test_a_signal_that_its_uncertainty_can_switch_off():
    """At a large POI the conditional fit has no signal left, and the POI has no slope."""
    model = hl.counting(1, 1.0, 8.0, signal_error=0.3)
    start = model.vector({"signal_pull": -1 / 0.3, "mu": 50.0})
    found = Statistic.for_limit(model, 50.0).of(model, model.data[None], start)
    assert found == pytest.approx([1 / 0.3**2], abs=1e-3)
    assert hl.upper_limit(model, **TOYS).expected[3] < 30


@each_kind
def test_a_function_model_gives_the_sum_for_its_two_counts(kind):
    """With no constraint to draw from, hybrid toys are ordinary ones."""
    case = OnOff(2, 9, 3.0)
    model = hl.function_model(
        lambda s, b: [s + b, case.tau * b],
        [case.n, case.m],
        initial={"s": 1.0, "b": 2.0},
        bounds={"s": (0, None), "b": (0, None)},
        poi="s",
    )
    assert_within_errors(hl.cls(model, 6.0, calculator=kind), case.cls(6.0))


def test_events_give_the_significance_of_their_fine_histogram():
    rng = np.random.default_rng(0)
    events = np.append(rng.uniform(0, 10, 25), rng.normal(5, 0.3, 6))
    shapes, fixed = {"signal": "gaussian", "background": "constant"}, {"mean": 5, "sigma": 0.3}
    unbinned, binned = (
        hl.significance(model.with_parameters(fixed=fixed), **TOYS)
        for model in (
            hl.peak_model(events, range=(0, 10), **shapes),
            hl.peak_model(np.histogram(events, 200, (0, 10)), **shapes),
        )
    )
    assert unbinned.observed == pytest.approx(binned.observed, abs=0.12)


def test_seed_and_effort_are_recorded():
    model = hl.load(two_bin())
    found = hl.cls(model, toys=700, seed=5, **TOYS)
    assert (found.toys, found.seed, found.failed_toys) == (1400, 5, 0)
    assert found.observed == hl.cls(model, toys=700, seed=5, **TOYS).observed
    assert found.observed != hl.cls(model, toys=700, seed=6, **TOYS).observed


def test_precision_sets_the_error():
    found = hl.upper_limit(hl.load(two_bin()), precision=0.008, **TOYS)
    assert found.observed_error < 0.008 * found.observed


@pytest.mark.parametrize(("every", "is_refused"), [(500, False), (10, True)])
def test_failed_fits_are_counted_or_refused(monkeypatch, every, is_refused):
    fit = Statistic.of

    def failing(*arguments):
        found = fit(*arguments)
        found[::every] = math.nan
        return found

    monkeypatch.setattr(Statistic, "of", failing)
    if is_refused:
        with pytest.raises(hl.ComputationError, match="200 of 2000 toys failed"):
            hl.cls(hl.load(two_bin()), toys=1000, **TOYS)
    else:
        found = hl.cls(hl.load(two_bin()), toys=1000, **TOYS)
        assert found.failed_toys == 4
        assert "4 of 2000 toys failed" in str(found)


def test_memory_is_flat():
    def peak(toys):
        tracemalloc.start()
        try:
            hl.cls(model, toys=toys, workers=1, **TOYS)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    model = hl.load(two_bin())
    hl.cls(model, toys=10, **TOYS)
    assert peak(100_000) < 1.3 * peak(15_000)
