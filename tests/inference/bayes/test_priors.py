"""Priors, improper posteriors, and what a result offers."""

import numpy as np
import pytest
from scipy import optimize, stats
from support import counting_posterior

import heplimits as hl
from heplimits.inference.bayes import marginal

EXPERIMENT = {"n": 5, "s": 2.0, "b": 3.0, "b_error": 0.5}


@pytest.fixture(scope="module")
def model():
    return hl.counting(5, 2.0, 3.0, background_error=0.5)


def limit(model, **options):
    return hl.upper_limit(model, method="bayes", **options)


@pytest.mark.parametrize(
    ("prior", "prior_range", "density", "name"),
    [
        (None, None, np.ones_like, "flat on [0, inf)"),
        ("1/sqrt", None, lambda mu: mu**-0.5, "1/sqrt on [0, inf)"),
        ("sqrt", None, np.sqrt, "sqrt on [0, inf)"),
        (2, None, np.square, "power 2 on [0, inf)"),
        ("log-uniform", (1, 25), lambda mu: (mu > 1) / mu, "log-uniform on [1, 25]"),
        (stats.gamma(2, scale=0.5), None, stats.gamma(2, scale=0.5).pdf, "gamma(2, scale=0.5)"),
        (lambda mu: 1 if mu < 2.25 else 0, None, lambda mu: mu < 2.25, "user-defined"),
    ],
)
def test_each_kind_of_prior(model, prior, prior_range, density, name):
    exact = counting_posterior.quantiles(0.95, reach=25, prior=density, **EXPERIMENT)
    found = limit(model, prior=prior, prior_range=prior_range)
    assert found.observed == pytest.approx(exact, rel=5e-4)
    assert found.prior.startswith(name)
    reused = limit(model).with_prior(prior or "flat", prior_range=prior_range)
    assert reused.observed == pytest.approx(exact, rel=5e-4)


def test_a_prior_far_from_the_likelihood(model):
    prior = stats.norm(12, 0.3)
    exact = counting_posterior.quantiles(0.95, reach=25, prior=prior.pdf, **EXPERIMENT)
    assert limit(model).with_prior(prior).observed == pytest.approx(exact, rel=5e-4)


def test_comparing_priors_integrates_nothing(model, monkeypatch):
    first = limit(model)
    direct = [limit(model, prior=prior).observed for prior in ("flat", "1/sqrt", "sqrt")]
    monkeypatch.delattr(marginal, "Survey")
    compared = first.across_priors()
    assert [one.observed for one in compared.results] == pytest.approx(direct, rel=5e-4)
    assert "1/sqrt on [0, inf)" in str(compared)


def test_a_comparison_names_the_priors_that_it_leaves_out(model):
    compared = limit(model).across_priors([-1, "sqrt"])
    assert [one.prior for one in compared.results] == ["flat on [0, inf)", "sqrt on [0, inf)"]
    assert "improper for the prior power -1" in compared.notes[0]


@pytest.mark.parametrize("bins", [1, 3])
def test_a_large_gaussian_error_on_the_signal_is_improper(bins):
    def experiment(error, **options):
        options |= {"signal_error": 2 * error, "background_error": 0.3 * (bins > 1)}
        return hl.counting([5] * bins, 2.0, 3.0, **options)

    with pytest.raises(hl.ComputationError, match=r"improper.*log-normal.*bounded prior"):
        limit(experiment(0.3))
    small = limit(experiment(0.1)).observed
    assert small < limit(experiment(0.3, constraint="lognormal")).observed < 1.3 * small
    assert small < limit(experiment(0.3), prior_range=(0, 10)).observed < 10


def test_a_signal_of_nothing():
    with pytest.raises(hl.Error, match="no sensitivity"):
        limit(hl.counting(5, 0.0, 3.0))


def test_a_nuisance_parameter_without_end():
    model = hl.function_model(
        lambda size, lifetime: 3 + size * np.exp(-np.linspace(0, 1, 4) / lifetime),
        [5, 4, 5, 3],
        initial={"size": 1, "lifetime": 1},
        bounds={"lifetime": (0.01, None)},
    )
    with pytest.raises(hl.ComputationError, match=r"improper.*lifetime.*fix, bound or constrain"):
        limit(model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": "flta"}, "flat"),
        ({"prior": "log-uniform"}, "finite range above 0"),
        ({"prior": "log-uniform", "prior_range": (0, 1)}, "finite range above 0"),
        ({"prior": "sqrt", "prior_range": (-1, 1)}, "from 0 or above"),
        ({"prior": stats.poisson(3)}, "continuous"),
        ({"prior": stats.gamma}, "shape parameters"),
        ({"prior": stats.uniform(-2, 1)}, "leaves no values"),
        ({"prior": lambda mu: -1.0}, "zero or more"),
        ({"prior": lambda mu: 0.0}, "is 0 wherever"),
        ({"prior": lambda mu: np.exp(3 * mu)}, "overflows"),
        ({"prior_range": (2, 1)}, "a lower and a higher"),
        ({"prior_range": "12"}, "a lower and a higher"),
        ({"precision": 0}, "precision"),
        ({"seed": -1}, "seed"),
        ({"cl": 95}, "probability"),
    ],
)
def test_bad_options(model, options, message):
    with pytest.raises(hl.InputError, match=message):
        limit(model, **options)


def test_the_curve_is_the_posterior(model):
    curve = limit(model).posterior
    exact = counting_posterior.marginal_likelihood(curve.values, **EXPERIMENT)
    fine = np.arange(0.005, 25, 0.01)
    exact /= 0.01 * counting_posterior.marginal_likelihood(fine, **EXPERIMENT).sum()
    assert curve.density == pytest.approx(exact, abs=2e-3 * exact.max())


def test_expected_limits_are_those_of_fluctuated_counts():
    background = 20.0

    def count(sigmas):
        def excess(n):
            deviance = 2 * (background - n + n * np.log(n / background))
            return np.sign(n - background) * np.sqrt(abs(deviance)) - sigmas

        return optimize.brentq(excess, 1, 100)

    def closed_form(n):
        return stats.gamma.isf(0.05 * stats.gamma.sf(background, n + 1), n + 1) - background

    found = limit(hl.counting(33, 1.0, background)).expected
    assert found == pytest.approx([closed_form(count(z)) for z in range(-2, 3)], rel=2e-3)


def test_expected_limits_in_the_gaussian_limit_are_those_of_cls():
    model = hl.counting(10_000, 1.0, 10_000.0, background_error=150.0)
    expected = hl.upper_limit(model, calculator="asymptotic").expected
    assert limit(model).expected == pytest.approx(expected, rel=0.01)


def test_json(model):
    found = limit(model, prior="sqrt").to_dict()
    assert (found["method"], found["calculator"]) == ("bayes", "quadrature")
    assert found["prior"] == "sqrt on [0, inf)"
    assert found["expected"] == sorted(found["expected"])
    assert 0 < found["observed_error"] < 1e-3 * found["observed"]
