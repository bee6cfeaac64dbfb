"""A yield may be negative, but the density may not."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from support import spectra

import heplimits as hl

X = np.linspace(-1, 1, 4001)
SHAPE = {"mean": 0.0, "sigma": 0.1}
BELL = stats.truncnorm(-10, 10, 0, 0.1)
OUTSIDE = np.array([-0.9, -0.8, -0.65, -0.5, -0.4, 0.35, 0.45, 0.6, 0.7, 0.85, 0.95])


def total_density(result, x=X):
    return sum(result.model.density(x, result.values).values())


def flat_share(result):
    return result.values["background_yield"] / len(result.model.events)


@pytest.mark.parametrize("bins", [None, 10, 50])
def test_a_gap_in_the_events_takes_the_density_to_zero_and_no_further(bins):
    """For ``f = theta / 2 + (1 - theta) g(x)``, the largest allowed theta makes f(0) = 0."""
    data = OUTSIDE if bins is None else np.histogram(OUTSIDE, bins, (-1, 1))
    found = hl.fit(hl.peak_model(data, background="constant", range=(-1, 1), fixed=SHAPE))
    theta = BELL.pdf(0) / (BELL.pdf(0) - 0.5)
    assert found.values["background_yield"] == pytest.approx(11 * theta, rel=1e-6)
    assert found.values["yield"] == pytest.approx(11 * (1 - theta), rel=1e-6)
    assert total_density(found).min() == pytest.approx(0, abs=1e-7)
    assert found.at_zero_yield == ("the density under the signal",)


def test_away_from_the_boundary_the_fit_maximises_the_product_of_densities():
    events = np.append(OUTSIDE, 0.05)

    def minus_log_likelihood(theta):
        return -np.log(theta / 2 + (1 - theta) * BELL.pdf(events)).sum()

    best = optimize.minimize_scalar(minus_log_likelihood, bounds=(0, 1.14), options={"xatol": 1e-9})
    found = hl.fit(hl.peak_model(events, background="constant", range=(-1, 1), fixed=SHAPE))
    assert found.values["yield"] < 0
    assert flat_share(found) == pytest.approx(best.x, rel=1e-6)


def test_intervals_obey_the_boundary_too():
    fixed = SHAPE | {"background_yield": 11}
    model = hl.peak_model(OUTSIDE, background="constant", range=(-1, 1), fixed=fixed)
    found = hl.fit(model, minos=["yield"]).minos["yield"]
    assert found.at_lower_bound
    assert found.lower == pytest.approx(-5.5 / BELL.pdf(0), rel=1e-5)


@pytest.mark.parametrize("background", ["linear", "polynomial"])
def test_a_polynomial_stays_positive_where_there_are_no_events(background):
    counts = np.append([30, 22, 12, 5, 1], np.zeros(15))
    model = hl.peak_model((counts, np.linspace(-1, 1, 21)), signal=None, background=background)
    found = hl.fit(model)
    assert -1e-7 < total_density(found).min() < 0.01 * total_density(found).max()
    assert found.values["background_yield"] == pytest.approx(70, rel=1e-6)


@given(
    signal=st.sampled_from(spectra.PEAKS),
    background=st.sampled_from(["constant", "linear", "exponential", "power-law"]),
    seed=st.integers(0, 10_000),
)
def test_no_sparse_fit_has_a_negative_density(signal, background, seed):
    rng = np.random.default_rng(seed)
    shape = spectra.peak_values(signal, rng.uniform(1.1, 2.9), rng.uniform(0.03, 0.2), rng)
    events = 1 + 2 * rng.random(rng.integers(8, 40)) ** rng.uniform(0.7, 1.5)
    data = np.histogram(events[np.abs(events - shape["mean"]) > 0.15], rng.integers(8, 60), (1, 3))
    found = hl.fit(hl.peak_model(data, signal=signal, background=background, fixed=shape))
    assert total_density(found, X + 2).min() > -1e-6


@pytest.mark.parametrize("background", ["linear", "polynomial"])
def test_toys_of_two_events_all_converge(background):
    edges = np.linspace(0, 10, 51)
    shape = {"mean": 9, "sigma": 0.3}
    model = hl.peak_model((np.full(50, 0.04), edges), background=background, fixed=shape)
    assert hl.cls(model, 2.0, calculator="toys", toys=300).failed_toys == 0


def test_a_long_negative_tail_leaves_a_polynomial_positive_far_from_the_peak():
    shape = {"mean": 1.4, "sigma": 0.83, "alpha": 1.3, "n": 4.7}
    data = np.histogram([1.05, 1.1, 3.4, 3.7, 4.0, 10.8], 40, (1, 11))
    model = hl.peak_model(data, signal="crystal-ball-high", background="polynomial", fixed=shape)
    held = model.with_parameters(fixed={"yield": -6.0})
    x = np.linspace(1, 11, 20_001)
    unchecked = held.minimise_many(held.data, held.parameters.initial, *held.parameters.bounds)
    assert sum(held.density(x, unchecked.values[0]).values()).min() < -1e-5
    found = hl.fit(held)
    assert total_density(found, x).min() == pytest.approx(0, abs=1e-7)
    assert found.on_boundary


@pytest.mark.parametrize("signal", ["crystal-ball", "double-gaussian", "breit-wigner"])
@pytest.mark.parametrize("background", ["linear", "polynomial"])
def test_minos_converges_on_a_few_events_under_a_peak_with_tails(signal, background):
    rng = np.random.default_rng(4)
    for count in (0, 1, 2, 3, 5):
        shape = spectra.peak_values(signal, rng.uniform(1.3, 10.7), rng.uniform(0.1, 1), rng)
        events = rng.uniform(1, 11, count)
        model = hl.peak_model(
            events, range=(1, 11), signal=signal, background=background, fixed=shape
        )
        found = hl.fit(model, minos=["yield"])
        assert found.minos["yield"].lower < found.values["yield"] < found.minos["yield"].upper
        assert total_density(found, 5 * X + 6).min() > -1e-6


def test_a_gaussian_far_outside_the_range_is_refused():
    with pytest.raises(hl.InputError, match="same units"):
        hl.peak_model(OUTSIDE, fixed={"mean": 1000, "sigma": 1})
