"""Fits with no start values."""

import numpy as np
import pytest
from scipy import stats
from support import spectra

import heplimits as hl

EDGES = np.linspace(0, 10, 101)


def fitted(spectrum):
    data = spectrum.counts, spectrum.edges
    return hl.fit(hl.peak_model(data, signal=spectrum.signal, background=spectrum.background))


def finds_the_right_minimum(spectrum):
    """Whether the fit is as low as one that starts from the truth, within a third of a sigma."""
    try:
        found = fitted(spectrum)
    except hl.ComputationError:
        return False
    model, truth = found.model, found.model.vector(spectrum.truth)
    informed = model.minimise_many(model.data, truth, *model.parameters.bounds).deviance
    at_truth = model.evaluate(model.data, truth).deviance
    return found.minimum.deviance < np.fmin(informed, at_truth)[0] + 0.1


def peaks(*items, seed=0):
    means = 50 + sum(size * np.diff(stats.norm.cdf(EDGES, *shape)) for size, *shape in items)
    return np.random.default_rng(seed).poisson(means), EDGES


def test_varied_spectra_reach_the_right_minimum():
    assert [k for k in range(60) if not finds_the_right_minimum(spectra.random_spectrum(k))] == []


@pytest.mark.validation
@pytest.mark.parametrize(
    "kind", [{}, {"sigmas": (5, 6)}, {"events": (10, 300)}], ids=["any", "weak", "pure"]
)
def test_99_percent_of_1000_spectra_reach_the_right_minimum(kind):
    seeds = range(30_000, 31_000)
    right = [finds_the_right_minimum(spectra.random_spectrum(k, **kind)) for k in seeds]
    print(f"{sum(right)} of 1000")
    assert sum(right) >= 990


@pytest.mark.validation
def test_the_yields_pulls_are_standard_at_high_counts():
    pulls = []
    for seed in range(40_000, 41_000):
        spectrum = spectra.random_spectrum(seed, sigmas=(300, 1000), events=(1e6, 1e8))
        found = fitted(spectrum)
        pulls.append((found.values["yield"] - spectrum.truth["yield"]) / found.errors["yield"])
    print(f"mean {np.mean(pulls):.3f}, width {np.std(pulls):.3f}")
    assert abs(np.mean(pulls)) < 3 / np.sqrt(1000)
    assert np.std(pulls) == pytest.approx(1, abs=3 / np.sqrt(2000))


def test_the_units_do_not_matter():
    counts, edges = peaks((400, 3, 0.2))
    plain = hl.fit(hl.peak_model((counts, edges), background="exponential"))
    for unit in (1e-15, 1e3, 1e15):
        found = hl.fit(hl.peak_model((counts, unit * edges), background="exponential"))
        units = np.array([1, unit, unit, 1, 1 / unit])
        assert found.values.array / units == pytest.approx(plain.values.array, rel=1e-4)


@pytest.mark.parametrize(
    "truth",
    [
        [(-500, 4, 0.5)],
        [(300, 2, 0.1), (2000, 7, 0.5)],
        [(900, 3, 0.3), (700, 3.9, 0.25), (300, 7, 0.1)],
        [(3000, 5, 1.0), (400, 5.5, 0.08)],
    ],
    ids=["dip", "apart", "overlapping", "narrow on wide"],
)
def test_several_peaks_are_found_in_order_of_mass(truth):
    found = hl.fit(hl.peak_model(peaks(*truth), signal=["gaussian"] * len(truth)))
    own = slice(3 * len(truth))
    assert np.abs((found.values.array[own] - np.ravel(truth)) / found.errors.array[own]).max() < 3.5


def test_a_start_value_picks_the_smaller_peak():
    data = peaks((300, 2, 0.1), (900, 7, 0.1))
    assert hl.fit(hl.peak_model(data)).values["mean"] == pytest.approx(7, abs=0.05)
    chosen = hl.peak_model(data, initial={"mean": 2.05})
    assert hl.fit(chosen).values["mean"] == pytest.approx(2, abs=0.05)


def test_new_data_get_new_start_values():
    model = hl.peak_model(peaks((300, 2, 0.1))).with_data(peaks((300, 8, 0.1))[0])
    assert hl.fit(model).values["mean"] == pytest.approx(8, abs=0.05)


def test_a_tail_beyond_the_argus_endpoint_does_not_hide_the_peak():
    edges = np.linspace(5.2, 5.3, 101)
    truth = {"yield": 5000, "mean": 5.28, "sigma": 0.003, "gamma": 0.002}
    truth |= {"background_yield": 3e5, "endpoint": 5.289, "curvature": -20}
    counts = spectra.expected_counts("voigt", "argus", truth, edges)
    found = fitted(spectra.Spectrum(counts, edges, "voigt", "argus", truth))
    assert dict(found.values) == pytest.approx(truth, rel=1e-3)


@pytest.mark.parametrize("seed", [2015, 2021, 2352, 2358])
def test_a_faint_background_is_found_beside_a_peak_at_the_edge(seed):
    assert finds_the_right_minimum(spectra.random_spectrum(seed, events=(10, 300)))


def test_a_flat_valley_does_not_send_the_fit_to_another_minimum():
    assert finds_the_right_minimum(spectra.random_spectrum(174))
