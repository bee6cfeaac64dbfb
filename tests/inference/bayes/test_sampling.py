"""Many nuisance parameters: against exact marginals, an independent sampler, and calibration."""

import numpy as np
import pytest
from scipy import stats
from support import counting_posterior
from support.metropolis import metropolis, quantile_with_error
from support.published import published
from support.rough_workspaces import rough_workspace

import heplimits as hl
from heplimits.inference.bayes import sampling

BINS = {
    "observed": np.array([5, 0, 2, 9, 1, 3]),
    "signal": np.array([1.0, 2.0, 1.0, 2.0, 1.0, 0.5]),
    "background": np.array([3.0, 1.0, 3.0, 7.0, 1.0, 2.0]),
    "background_error": np.array([1.0, 0.5, 0.5, 2.0, 0.6, 1.0]),
}
"""Independent bins, so that the marginal likelihood is a product of single integrals."""


@pytest.fixture(scope="module")
def model():
    return hl.counting(**BINS)


@pytest.fixture(scope="module")
def exact_quantile():
    mu = np.linspace(0, 8, 1601)
    density = np.prod(
        [
            counting_posterior.marginal_likelihood(mu, n, s, b, b_error=error)
            for n, s, b, error in zip(*BINS.values(), strict=True)
        ],
        axis=0,
    )
    below = np.append(0, (density[1:] + density[:-1]).cumsum())
    return lambda probability: np.interp(probability, below / below[-1], mu)


def limit(model, **options):
    return hl.upper_limit(model, method="bayes", **{"workers": 1} | options)


def check_scatter(results, truth=None):
    values, errors = np.array([(one.observed, one.observed_error) for one in results]).T
    error = np.sqrt(np.mean(errors**2))
    assert (errors < 0.01 * values).all()
    # The 99.7% range for the scatter of 30 Gaussian values.
    assert 0.63 < values.std(ddof=1) / error < 1.41
    if truth is not None:
        assert values.mean() == pytest.approx(truth, abs=3 * error / np.sqrt(len(values)))


def test_over_30_seeds_the_scatter_is_the_error(model, exact_quantile):
    results = [limit(model, seed=seed) for seed in range(30)]
    assert [(one.calculator, one.seed) for one in results] == [("hmc", k) for k in range(30)]
    check_scatter(results, exact_quantile(0.95))


def test_a_finer_precision(model, exact_quantile):
    found = limit(model, precision=0.002)
    assert found.observed_error < 0.002 * found.observed
    assert found.observed == pytest.approx(exact_quantile(0.95), rel=0.006)


def test_a_central_interval(model, exact_quantile):
    found = hl.interval(model, method="bayes-central", cl=0.9, workers=1)
    assert found.lower == pytest.approx(exact_quantile(0.05), abs=4 * found.lower_error)
    assert found.upper == pytest.approx(exact_quantile(0.95), abs=4 * found.upper_error)
    assert found.upper_error < 0.01 * (found.upper - found.lower)


def test_workers_do_not_change_the_result(model):
    one, three = (limit(model, workers=workers) for workers in (1, 3))
    assert (one.observed, one.expected) == (three.observed, three.expected)
    assert one.observed != limit(model, seed=1).observed


def test_factors_piled_up_at_zero():
    """Each control count of 0 gives its background an exponential posterior."""
    observed, transfer = np.array([1, 0, 2, 0, 1]), 1.5
    model = hl.counting(observed, control_count=[0] * 5, transfer_factor=transfer)
    mu = np.linspace(0, 8, 1601)
    density = np.ones(len(mu))
    for n in observed:
        signal = np.arange(n + 1)[:, None]
        background = stats.nbinom.pmf(n - signal, 1, 1 / (1 + transfer))
        density *= (stats.poisson.pmf(signal, mu) * background).sum(axis=0)
    below = np.append(0, (density[1:] + density[:-1]).cumsum())
    found, exact = limit(model), np.interp(0.95, below / below[-1], mu)
    assert found.observed == pytest.approx(exact, abs=3.5 * found.observed_error)


def test_two_wells_among_many_parameters():
    def expected(s, t, a, b, c):
        return [t**2, s + t + a + b + c]

    constraints = dict.fromkeys("abc", (0.0, 0.5))
    initial = dict.fromkeys("stabc", 1.0)
    model = hl.function_model(
        expected, [4.0, 3.0], errors=0.5, initial=initial, constraints=constraints
    )
    s, t = np.meshgrid(np.linspace(0, 14, 1401), np.linspace(-4, 4, 401))
    density = (stats.norm.pdf(t**2, 4, 0.5) * stats.norm.pdf(s + t, 3, 1)).sum(axis=0)
    below = np.append(0, (density[1:] + density[:-1]).cumsum())
    found = limit(model, cl=0.7)
    assert found.calculator == "hmc"
    exact = np.interp(0.7, below / below[-1], s[0])
    assert found.observed == pytest.approx(exact, abs=3.5 * found.observed_error)


def test_chains_that_never_agree_are_an_error(model, monkeypatch):
    monkeypatch.setattr(sampling, "_LARGEST_R_HAT", 0.0)
    monkeypatch.setattr(sampling, "_LONGEST_WARM_UP", 48)
    with pytest.raises(hl.ComputationError, match="R-hat"):
        limit(model)


def test_r_hat_sees_a_chain_that_is_apart():
    draws = np.random.default_rng(0).normal(size=(500, 3, 6))
    assert sampling.r_hat(draws) == pytest.approx(1, abs=0.01)
    draws[..., 0] += 3
    assert sampling.r_hat(draws) == pytest.approx(np.sqrt(1 + 9 / 6), rel=0.05)


def check_against_metropolis(model, sweeps):
    value, error = quantile_with_error(metropolis(model, sweeps=sweeps)[0], 0.95)
    found = limit(model)
    assert found.observed == pytest.approx(value, abs=3.5 * np.hypot(error, found.observed_error))


@pytest.mark.parametrize("seed", [3, 6])
def test_rough_workspaces_against_metropolis(seed):
    check_against_metropolis(hl.load(rough_workspace(seed)), 200)


@pytest.mark.validation
@pytest.mark.parametrize(
    ("name", "sweeps"),
    [("1lbb-simplified", 20_000), ("staus", 800), ("four-tops", 300), ("3l-offshell", 200)],
)
def test_published_against_metropolis(shared, name, sweeps):
    check_against_metropolis(published(shared, name)[0], sweeps)


@pytest.mark.validation
@pytest.mark.parametrize("name", ["sbottom-a", "staus"])
def test_published_over_30_seeds(shared, name):
    model = published(shared, name)[0]
    check_scatter([limit(model, seed=seed) for seed in range(30)])


@pytest.mark.parametrize(
    ("bins", "trials"),
    [
        (1, 100),
        pytest.param(1, 3000, marks=pytest.mark.validation),
        pytest.param(5, 600, marks=pytest.mark.validation),
    ],
)
def test_truths_from_the_prior_are_held_as_often_as_promised(bins, trials):
    model = hl.counting([5] * bins, 2.0, 4.0, background_error=1.5, constraint="lognormal")
    rng, held = np.random.default_rng(0), 0
    for seed in range(trials):
        # The constraint terms, at their observed values, are the nuisance parameters' priors.
        truth = rng.standard_normal(len(model.parameters))
        truth[model.poi_index] = rng.uniform(0, 6)
        toy = model.with_data(rng.poisson(model.yields(truth)))
        found = hl.interval(toy, method="bayes", cl=0.9, prior_range=(0, 6), seed=seed, workers=1)
        held += bool(found.contains(truth[model.poi_index]))
    assert held / trials == pytest.approx(0.9, abs=3 * np.sqrt(0.09 / trials))
