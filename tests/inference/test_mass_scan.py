"""The mass scan and its global p-value."""

import json

import numpy as np
import pytest
from scipy import stats

import heplimits as hl

EDGES = np.linspace(0, 10, 51)
WIDTH = {"sigma": 0.25}


def bell(mass):
    shares = np.diff(stats.norm.cdf(EDGES, mass, 0.25))
    return shares / shares.sum()


def gaussian_bins(sigmas):
    """Bins with errors of 1 and no background, and an excess of exactly ``sigmas`` at 4."""
    heights = sigmas * bell(4) / np.linalg.norm(bell(4))
    options = {"likelihood": "least-squares", "errors": 1, "background": None, "fixed": WIDTH}
    return hl.peak_model((heights, EDGES), **options)


def simulated_global_p(masses, sigmas, trials=200_000):
    """For `gaussian_bins`, each local Z is a scalar product."""
    shapes = np.array([bell(mass) / np.linalg.norm(bell(mass)) for mass in masses])
    noise = np.random.default_rng(0).standard_normal((trials, 50))
    return np.mean((noise @ shapes.T).max(axis=1) >= sigmas)


def counted(signal=150, level=60, **options):
    counts = np.random.default_rng(1).poisson(signal * bell(4) + level)
    return hl.peak_model((counts, EDGES), **options)


def test_each_mass_has_the_results_of_a_model_fixed_there():
    found = hl.mass_scan(counted(), [7, 2, 4], fixed={"sigma": lambda mass: 0.06 * mass}, cl=0.9)
    assert found.masses.tolist() == [2, 4, 7]
    for point, mass in enumerate(found.masses):
        model = counted(fixed={"mean": mass, "sigma": 0.06 * mass})
        limit = hl.upper_limit(model, cl=0.9)
        assert found.observed[point] == pytest.approx(limit.observed, rel=1e-5)
        assert found.expected[:, point] == pytest.approx(limit.expected, rel=1e-5)
        assert found.p_values[point] == pytest.approx(hl.significance(model).p_value, rel=1e-4)
    assert found.best_mass == 4
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["best_mass"] == 4


@pytest.mark.parametrize(("sigmas", "method"), [(2.0, "toys"), (3.5, "upcrossings")])
def test_the_global_p_value_is_that_of_a_direct_simulation(sigmas, method):
    masses = np.linspace(0.5, 9.5, 73)
    found = hl.mass_scan(gaussian_bins(sigmas), masses, limits=False)
    assert found.local_significance == pytest.approx(sigmas)
    assert found.global_method == method
    assert found.global_p_value == pytest.approx(simulated_global_p(masses, sigmas), rel=0.15)
    assert found.global_significance == pytest.approx(stats.norm.isf(found.global_p_value))


@pytest.mark.parametrize("masses", [[4], [1, 4, 7, 9]])
def test_masses_far_apart_are_separate_trials(masses):
    found = hl.mass_scan(gaussian_bins(5.0), masses, limits=False)
    assert found.global_p_value == pytest.approx(len(masses) * stats.norm.sf(5), rel=1e-3)


def test_too_few_toys_give_a_bound():
    found = hl.mass_scan(gaussian_bins(6.0), limits=False, global_method="toys", global_toys=100)
    assert found.global_is_bound
    assert found.global_p_value == pytest.approx(1 - 0.05**0.01)
    assert "p < 0.03" in repr(found)


def test_no_excess_has_no_significance():
    found = hl.mass_scan(gaussian_bins(-3.0), [3.9, 4, 4.1], limits=False)
    assert (found.global_p_value, found.global_significance) == (1, 0)


def test_a_p_value_too_small_for_a_float_keeps_its_significance():
    found = hl.mass_scan(gaussian_bins(60.0), limits=False, global_toys=50)
    assert 59.8 < found.global_significance < found.local_significance


def test_default_masses_are_half_a_width_apart_and_avoid_the_mask():
    found = hl.mass_scan(counted(fixed=WIDTH, mask=(6, 7)), limits=False, global_toys=10)
    assert found.masses[[0, -1]] == pytest.approx([0.25, 9.75])
    assert np.median(np.diff(found.masses)) == pytest.approx(0.125)
    assert not ((found.masses >= 6) & (found.masses <= 7)).any()


def test_workers_and_checkpoints_change_nothing(tmp_path):
    model, options = counted(fixed=WIDTH), {"global_toys": 200, "checkpoint": tmp_path / "scan"}
    plain = hl.mass_scan(model, global_toys=200, workers=1).to_dict()
    for _ in range(2):
        assert hl.mass_scan(model, workers=2, **options).to_dict() == plain


def test_events_are_scanned_as_fine_bins_are():
    events = np.append(np.random.default_rng(2).uniform(0, 10, 300), np.linspace(3.7, 4.3, 20))
    model = hl.peak_model(events, range=(0, 10), fixed=WIDTH)
    options = {"calculator": "asymptotic", "global_toys": 10}
    ours, fine = (hl.mass_scan(one, [2, 4, 6], **options) for one in (model, model.binned(2000)))
    assert ours.observed == pytest.approx(fine.observed, rel=5e-3)
    assert ours.significances == pytest.approx(fine.significances, abs=5e-3)


@pytest.mark.validation
@pytest.mark.parametrize(("signal", "level"), [(55, 60), (10, 1)])
def test_upcrossings_agree_with_toys_for_counts(signal, level):
    model = hl.peak_model((np.round(signal * bell(4) + level), EDGES), fixed=WIDTH)
    crossed = hl.mass_scan(model, limits=False, global_method="upcrossings")
    toys = hl.mass_scan(model, limits=False, global_method="toys", global_toys=20_000)
    print(crossed.local_significance, crossed.global_p_value, toys.global_p_value)
    assert crossed.global_significance == pytest.approx(toys.global_significance, abs=0.1)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ({}, {}, "'sigma' can float"),
        ({"fixed": WIDTH}, {"masses": [4, 11]}, "mass 11 is outside"),
        ({"fixed": WIDTH}, {"masses": []}, "from 1 to"),
        ({"fixed": WIDTH}, {"global_method": "guess"}, "global_method"),
        ({"fixed": WIDTH, "constraints": {"mean": (4, 1)}}, {}, "cannot be constrained"),
        ({}, {"fixed": {"sigma": lambda mass: 5 - mass}, "masses": [6]}, "at mean = 6"),
    ],
)
def test_bad_scans_are_refused(model, options, message):
    with pytest.raises(hl.InputError, match=message):
        hl.mass_scan(counted(**model), **options)


def test_a_workspace_has_no_mass():
    with pytest.raises(hl.InputError, match="peak_model"):
        hl.mass_scan(hl.counting(observed=5, signal=2, background=3))


@pytest.mark.parametrize(("fixed", "message"), [(3, "must be a dict"), ({"sigma": 9}, "too wide")])
def test_a_shape_that_cannot_be_scanned_is_refused(fixed, message):
    model = hl.peak_model((np.full(10, 50), np.arange(11)))
    with pytest.raises(hl.InputError, match=message):
        hl.mass_scan(model, fixed=fixed)
