"""Fits of histograms."""

import pickle

import hist
import numpy as np
import pytest
from iminuit import Minuit, cost
from scipy import stats

import heplimits as hl

EDGES = np.linspace(100, 160, 101)
SHAPE = {"mean": 125.0, "sigma": 2.0}


def scaled_cdf(x, signal, mean, sigma, background, slope):
    peak = stats.truncnorm.cdf(x, (100 - mean) / sigma, (160 - mean) / sigma, mean, sigma)
    return signal * peak + background * np.expm1(slope * (x - 100)) / np.expm1(slope * 60)


def spectrum(truth, seed=0, edges=EDGES):
    return np.random.default_rng(seed).poisson(np.diff(scaled_cdf(edges, *truth)))


def exponential_model(counts, **options):
    return hl.peak_model((counts, EDGES), background="exponential", **options)


@pytest.mark.parametrize(
    ("truth", "edges"),
    [
        ((500, 125, 2, 10_000, -0.03), EDGES),
        ((60, 125, 2, 150, -0.03), EDGES),
        ((900, 158, 2, 5000, 0.01), 100 + 60 * np.linspace(0, 1, 71) ** 0.7),
    ],
)
def test_the_fit_is_that_of_iminuit(truth, edges):
    counts = spectrum(truth, edges=edges)
    minuit = Minuit(cost.ExtendedBinnedNLL(counts, edges, scaled_cdf), *truth)
    minuit.tol, minuit.strategy = 1e-4, 2
    minuit.migrad().hesse().minos("signal")
    ours = hl.fit(hl.peak_model((counts, edges), background="exponential"), minos=["yield"])
    assert (ours.values.array - minuit.values) / minuit.errors == pytest.approx(0, abs=2e-3)
    assert ours.errors.array == pytest.approx(minuit.errors, rel=1e-2)
    assert ours.minimum.deviance == pytest.approx(minuit.fval, abs=1e-5)
    ends, found = minuit.merrors["signal"], ours.minos["yield"]
    offsets = found.lower - found.best_fit, found.upper - found.best_fit
    assert offsets == pytest.approx((ends.lower, ends.upper), rel=5e-3)
    means = np.diff(scaled_cdf(edges, *ours.values.array))
    assert ours.twice_nll == pytest.approx(-2 * stats.poisson.logpmf(counts, means).sum())


def test_a_flat_histogram_is_fitted_at_its_mean_count():
    counts = np.random.default_rng(1).poisson(4, 100)
    found = hl.fit(hl.peak_model((counts, EDGES), signal=None, background="constant"))
    assert found.values["background_yield"] / 100 == pytest.approx(counts.mean(), rel=1e-7)


@pytest.mark.parametrize("background", [None, "constant", "linear"])
def test_a_peak_narrower_than_its_bins_keeps_its_width(background):
    edges = np.arange(-6.0, 7.0)
    counts = 1000 * np.diff(stats.norm.cdf(edges, 0, 0.6))
    found = hl.fit(hl.peak_model((counts, edges), background=background))
    assert found.values["sigma"] == pytest.approx(0.6, abs=1e-5)


def test_an_empty_histogram_has_no_events():
    found = hl.fit(hl.peak_model((np.zeros(100), EDGES)))
    assert found.values["yield"] == pytest.approx(0, abs=1e-6)
    assert found.on_boundary


def test_the_yield_counts_the_events_in_the_range_and_under_the_mask():
    counts = np.diff(scaled_cdf(EDGES, 500, 125, 2, 10_000, -0.03))
    spoilt = counts + 900 * (np.abs(EDGES[:-1] - 141) < 2)
    found = hl.fit(exponential_model(spoilt, range=(124, 154), mask=(138, 145)))
    assert found.values["yield"] == pytest.approx(500 * stats.norm.sf(-0.5), rel=1e-5)
    background = np.diff(scaled_cdf(np.array([124, 154]), 0, 125, 2, 10_000, -0.03))
    assert found.values["background_yield"] == pytest.approx(background[0], rel=1e-5)


def test_settings_fix_bound_and_constrain():
    counts = spectrum((500, 125, 2, 10_000, -0.03))
    free = hl.fit(exponential_model(counts))
    assert hl.fit(exponential_model(counts, fixed={"sigma": 3})).values["sigma"] == 3
    assert hl.fit(exponential_model(counts, bounds={"sigma": (None, 1.5)})).at_bound == ("sigma",)
    # A second measurement as good as the first moves the mean half way, to first order.
    mean, error = free.values["mean"], free.errors["mean"]
    both = hl.fit(exponential_model(counts, constraints={"mean": (mean + 0.2 * error, error)}))
    assert (both.values["mean"] - mean) / error == pytest.approx(0.1, rel=0.02)
    assert both.errors["mean"] == pytest.approx(error / np.sqrt(2), rel=0.02)


@pytest.mark.parametrize("weight", [1e-9, 0.3, 1e9])
@pytest.mark.parametrize("truth", [(500, 125, 2, 10_000, -0.03), (0, 125, 2, 12, -0.03)])
def test_a_common_weight_only_scales_the_yields(truth, weight):
    counts = spectrum(truth, seed=3)
    weighted = weight * counts, EDGES, weight**2 * counts
    models = (
        exponential_model(counts, fixed=SHAPE),
        hl.peak_model(weighted, background="exponential", fixed=SHAPE),
    )
    plain, scaled = (hl.fit(pickle.loads(pickle.dumps(one)), minos=["yield"]) for one in models)
    assert scaled.values["yield"] / weight == pytest.approx(plain.values["yield"], rel=1e-5)
    assert scaled.minos["yield"].upper / weight == pytest.approx(plain.minos["yield"].upper, 1e-5)
    assert scaled.at_zero_yield == plain.at_zero_yield


@pytest.mark.parametrize("weights", [stats.expon(), stats.norm(1, 1)], ids=["positive", "signed"])
def test_weighted_pulls_are_standard(weights):
    rng, pulls = np.random.default_rng(4), []
    for _ in range(300):
        events = np.append(rng.normal(125, 2, rng.poisson(800)), rng.uniform(100, 160, 3000))
        filled = hist.Hist.new.Reg(50, 100, 160).Weight()
        filled.fill(events, weight=weights.rvs(len(events), random_state=rng))
        found = hl.fit(hl.peak_model(filled))
        pulls.append((found.values["yield"] - 800) / found.errors["yield"])
    assert abs(np.mean(pulls)) < 3 / np.sqrt(300)
    assert np.std(pulls) == pytest.approx(1, abs=3 / np.sqrt(600))


def test_weighted_sums_with_empty_bins_give_a_number():
    sums = [10, 0, 0, 3], [0, 1, 2, 3, 4], [50, 0, 0, 1.5]
    found = hl.fit(hl.peak_model(sums, signal=None, background="constant"))
    assert found.values["background_yield"] == pytest.approx(13)
    assert found.errors["background_yield"] == pytest.approx(np.sqrt(51.5))


def test_least_squares_is_the_linear_algebra():
    edges = np.linspace(-1, 1, 41)
    design = np.diff([stats.norm.cdf(edges, 0, 0.1), edges / 2, edges**2 / 2]).T
    errors = np.linspace(2, 8, 40)
    heights = np.random.default_rng(5).normal(design @ [-60, -100, 90], errors)
    options = {"likelihood": "least-squares", "fixed": {"mean": 0, "sigma": 0.1}}
    covariance = np.linalg.inv(design.T / errors**2 @ design)
    for model in (
        hl.peak_model((heights, edges), errors=errors, **options),
        hl.peak_model((heights, edges, errors**2), **options),
    ):
        found, free = hl.fit(model), ~model.parameters.fixed
        assert found.values.array[free] == pytest.approx(
            covariance @ design.T @ (heights / errors**2)
        )
        assert found.errors.array[free] == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"signal": "gauss"}, "no signal shape 'gauss'"),
        ({"signal": None, "background": None}, "from 1 to"),
        ({"degree": 3}, "background='polynomial'"),
        ({"background": "polynomial", "degree": 1.5}, "whole number"),
        ({"fixed": {"width": 1}}, "no parameter 'width'"),
        ({"fixed": {"sigma": -1}}, "only defined above 0"),
        ({"fixed": {"mean": np.nan}}, "finite"),
        ({"initial": {"mean": 90}}, "outside its bounds"),
        ({"bounds": {"mean": (130, 120)}}, "must increase"),
        ({"constraints": {"mean": 125}}, "a pair"),
        ({"constraints": {"mean": (125, -1)}}, "negative"),
        ({"errors": 5}, "least-squares"),
        ({"likelihood": "least-squares"}, "bin 0"),
        ({"signal": lambda x: stats.norm.pdf(x, 125, 2)}, "is it a density"),
        ({"signal": lambda x, mean: x}, "no default"),
        ({"signal": ([1, 2], [0, 1, 2])}, "is 0 from 100 to 160"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(hl.InputError, match=message):
        hl.peak_model((np.arange(100), EDGES), **options)
