"""Fits of events."""

import numpy as np
import pytest
from iminuit import Minuit, cost
from scipy import stats

import heplimits as hl

SHAPE = {"mean": 3.0, "sigma": 0.3}


def sample(signal, background, seed=0):
    rng = np.random.default_rng(seed)
    return np.append(rng.normal(3, 0.3, signal), rng.uniform(0, 10, background))


def density(x, signal, mean, sigma, background, slope):
    peak = stats.truncnorm.pdf(x, -mean / sigma, (10 - mean) / sigma, mean, sigma)
    return signal + background, signal * peak + background / 10 + slope * (x - 5)


def test_the_fit_is_that_of_iminuit():
    events = sample(150, 600)
    minuit = Minuit(cost.ExtendedUnbinnedNLL(events, density), 150, 3, 0.3, 600, 0.1)
    minuit.tol, minuit.strategy = 1e-4, 2
    minuit.migrad().hesse()
    ours = hl.fit(hl.peak_model(np.append(events, [-3, 12]), range=(0, 10)))
    assert (ours.values.array - minuit.values) / minuit.errors == pytest.approx(0, abs=2e-3)
    assert ours.errors.array == pytest.approx(minuit.errors, rel=1e-2)
    assert ours.twice_nll == pytest.approx(minuit.fval, abs=1e-5)


def test_a_lone_gaussian_has_the_samples_moments():
    events = sample(500, 0)
    found = hl.fit(hl.peak_model(events, background=None, range=(-10, 20)))
    assert found.values.array == pytest.approx([500, events.mean(), events.std()], rel=1e-6)


@pytest.mark.parametrize("mask", [None, (6, 8)])
def test_limits_are_those_of_very_fine_bins(mask):
    unbinned = hl.peak_model(sample(15, 400), range=(0, 10), mask=mask, fixed=SHAPE)
    ours, fine = (
        hl.upper_limit(model, calculator="asymptotic")
        for model in (unbinned, unbinned.binned(5000))
    )
    assert ours.observed == pytest.approx(fine.observed, rel=1e-3)
    assert ours.expected == pytest.approx(fine.expected, rel=1e-3)


def test_toys_follow_the_density():
    model = hl.peak_model(sample(15, 400), range=(0, 10), fixed=SHAPE)
    truth = model.vector({"yield": 2000, "background_yield": 3000, "slope": 0})
    events = model.likelihood.events(model.draw(truth, 1, np.random.default_rng(1))[0])[0]
    assert abs(len(events) - 5000) < 3 * np.sqrt(5000)
    assert stats.kstest(events, lambda x: 0.4 * stats.norm.cdf(x, 3, 0.3) + 0.06 * x).pvalue > 0.01


def test_no_events_give_the_poisson_limit():
    model = hl.peak_model([], range=(0, 10), background="constant", fixed=SHAPE)
    found = hl.upper_limit(model, toys=300)
    assert found.calculator == "toys"
    assert found.observed == pytest.approx(-np.log(0.05), abs=3 * found.observed_error)


@pytest.mark.parametrize(
    ("events", "options", "message"),
    [
        ([1, np.nan, 3, 4], {}, "finite"),
        ([2, 2, 2, 2], {}, "span no range"),
        (np.ones((5, 5)), {}, "flat array"),
        ([1, 2, 3, 4], {"likelihood": "least-squares"}, "need a histogram"),
        ([1, 2, 3, 4], {"mask": (7, 8)}, "outside the range"),
    ],
)
def test_bad_events_are_refused(events, options, message):
    with pytest.raises(hl.InputError, match=message):
        hl.peak_model(events, **options)


def test_a_batch_of_toys_has_the_deviances_of_its_rows():
    rng = np.random.default_rng(0)
    settings = {"fixed": {"mean": 0.3}, "constraints": {"sigma": (0.05, 0.01)}, "mask": (0.6, 0.7)}
    model = hl.peak_model(rng.random(30), range=(0, 1), **settings)
    values = hl.fit(model).values.array
    toys = model.draw(values, 4, rng)
    singly = [model.evaluate(toy, values).deviance.item() for toy in toys]
    assert model.evaluate(toys, values).deviance == pytest.approx(singly, rel=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_a_width_that_shrinks_onto_one_event_is_flagged(seed):
    events = np.random.default_rng(seed).uniform([2, 5, 8], [3, 6, 9])
    settings = {"background": "constant", "fixed": {"alpha": 1.0, "n": 5.4}, "range": (1, 11)}
    found = hl.fit(hl.peak_model(events, signal="crystal-ball", **settings))
    assert "sigma" in found.at_bound
    assert np.abs(events - found.values["mean"]).min() < 1e-6
