"""The built-in shapes against scipy, and their derivatives against differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from support import spectra

import heplimits as hl

EDGES = np.geomspace(5.0, 9.0, 41)
PAIRS = [(signal, "exponential") for signal in spectra.PEAKS]
PAIRS += [("gaussian", background) for background in spectra.BACKGROUNDS]


def model_and_truth(signal, background, seed):
    rng = np.random.default_rng(seed)
    truth = {"yield": 300.0, **spectra.peak_values(signal, rng.uniform(5.2, 8.5), 0.2, rng)}
    truth |= spectra.background_values(background, 4000.0, 5.0, 9.0, rng)
    counts = rng.poisson(spectra.expected_counts(signal, background, truth, EDGES))
    return hl.peak_model((counts, EDGES), signal=signal, background=background), truth


@pytest.mark.parametrize(("signal", "background"), PAIRS)
def test_bins_hold_the_integrals_of_scipys_densities(signal, background):
    model, truth = model_and_truth(signal, background, seed=1)
    assert set(model.parameters.names) == set(truth)
    found = model.sample_yields(truth)["data"]
    peak = 300 * spectra.shares(signal, truth, EDGES)
    assert found["signal"] == pytest.approx(peak, rel=1e-5, abs=1e-9)
    rest = spectra.background_counts(background, truth, EDGES)
    assert found["background"] == pytest.approx(rest, rel=1e-3 if background == "argus" else 1e-9)


@pytest.mark.parametrize(("signal", "background"), PAIRS)
def test_each_density_integrates_to_its_yield(signal, background):
    model, truth = model_and_truth(signal, background, seed=2)
    x = np.linspace(5, 9, 40_001)
    found = {name: integrate.simpson(y, x=x) for name, y in model.density(x, truth).items()}
    assert found == pytest.approx({"signal": 300, "background": 4000}, rel=1e-6)


@given(st.sampled_from(PAIRS), st.integers(0, 1000))
def test_the_gradient_is_that_of_the_likelihood(pair, seed):
    model, truth = model_and_truth(*pair, seed)
    values = model.vector(truth)
    steps = 1e-6 * np.diag(np.abs(values))
    above, below = (model.evaluate(model.data, values + k * steps).deviance for k in (1, -1))
    found = model.evaluate(model.data, values, gradient=True).gradient[0]
    assert found * values == pytest.approx((above - below) / 2e-6 * np.sign(values), 2e-3, 1e-3)


def test_far_tails_keep_their_precision():
    edges = np.arange(0.0, 31.0)
    model = hl.peak_model((np.eye(30)[0], edges), background=None, fixed={"mean": 0, "sigma": 1})
    found = model.sample_yields({"yield": 0.5})["data"]["signal"]
    assert found == pytest.approx(-np.diff(stats.norm.sf(edges)), rel=1e-10, abs=0)


def test_a_voigt_fit_can_end_on_a_gaussian():
    edges = np.linspace(0, 10, 101)
    tailless = stats.truncnorm.cdf(edges, -2.5, 2.5, 5, 0.2)
    counts = np.diff(2000 * tailless) + 20
    voigt, gaussian = (
        hl.fit(hl.peak_model((counts, edges), signal=name)) for name in ("voigt", "gaussian")
    )
    assert voigt.at_bound == ("gamma",)
    assert voigt.twice_nll == pytest.approx(gaussian.twice_nll, abs=1e-6)


def test_a_users_cdf_gives_the_fit_of_the_built_in_shape():
    model, truth = model_and_truth("gaussian", "power-law", seed=3)

    def bell(x, mean=truth["mean"], sigma=0.3):
        return stats.norm.cdf(x, mean, sigma)

    custom = hl.peak_model(
        model.source, signal=bell, background=lambda x, index=3: -(x ** (1 - index))
    )
    ours, theirs = hl.fit(custom), hl.fit(model)
    assert dict(ours.values) == pytest.approx(dict(theirs.values), rel=1e-5)
    assert dict(ours.errors) == pytest.approx(dict(theirs.errors), rel=1e-3)


def test_a_template_gives_the_limit_of_the_same_workspace():
    edges, signal, background = [0, 1, 2, 4], np.array([1, 6, 3]), np.array([50.0, 30, 20])
    counts = [55, 38, 17]
    model = hl.peak_model(
        (counts, edges),
        signal=(signal, edges),
        background=(background, edges),
        fixed={"background_yield": 100},
    )
    workspace = hl.from_histograms(
        (counts, edges), signal=(signal, edges), backgrounds={"all": (background, edges)}
    )
    ours, theirs = (hl.upper_limit(one, calculator="asymptotic") for one in (model, workspace))
    assert ours.observed == pytest.approx(10 * theirs.observed, rel=1e-5)
