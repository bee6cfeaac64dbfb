"""The minimiser on hard likelihoods, against an independent one and against itself."""

import numpy as np
import pytest
from scipy import optimize
from support.published import NAMES, published
from support.rough_workspaces import rough_workspace
from support.small_workspaces import modifier, one_channel

import heplimits as hl


def slsqp_deviance(model, data, start):
    """A constrained descent that shares only the likelihood with ours."""
    lower, upper = model.parameters.bounds
    predict = model.likelihood.engine.predict
    found = optimize.minimize(
        lambda x: min(model.evaluate(data, x).deviance[0], 1e6),
        start,
        jac=lambda x: model.evaluate(data, x, gradient=True).gradient[0],
        bounds=optimize.Bounds(lower, upper),
        constraints={"type": "ineq", "fun": predict, "jac": model.jacobian},
        method="SLSQP",
        options={"ftol": 1e-12, "maxiter": 30},
    )
    return model.evaluate(data, found.x.clip(lower, upper)).deviance[0]


@pytest.mark.filterwarnings("ignore:Values in x were outside bounds")
def test_rough_fits_end_at_constrained_minima():
    on_boundary = 0
    for seed in range(60):
        model = hl.load(rough_workspace(seed))
        initial = model.parameters.initial
        data = model.draw(initial, 5, np.random.default_rng(seed))
        data[:2, : model.bins : 2] = 0  # Empty bins push their yields to the boundary.
        found = model.minimise_many(data, initial, *model.parameters.bounds)
        np.testing.assert_allclose(
            model.evaluate(data, found.values).deviance, found.deviance, atol=1e-7
        )
        for row, values, deviance in zip(data, found.values, found.deviance, strict=True):
            assert np.isfinite(deviance)
            assert slsqp_deviance(model, row, values) > deviance - 1e-6
            on_boundary += bool(model.zero_yields(values))
    assert on_boundary > 10


def test_profile_slope_is_the_gradient():
    model = hl.load(rough_workspace(3))

    def profile(mu):
        bounds = model.bounds_with(model.poi_index, mu, mu)
        return model.minimise(model.data, model.parameters.initial, *bounds)

    slope = (profile(1.501).deviance - profile(1.499).deviance) / 0.002
    assert profile(1.5).gradient[model.poi_index] == pytest.approx(slope, rel=1e-4)


def test_start_with_a_negative_yield_is_rescued():
    settings = [{"name": "mu", "inits": [-2.0], "bounds": [[-5, 5]]}]
    assert hl.fit(hl.load(one_channel(5, 2, 7, settings=settings))).values["mu"] == pytest.approx(1)


def test_empty_bin_pulls_its_yield_to_zero_and_no_further():
    """Unconstrained, the pull would be -3. The yield, 2 + 3 theta, stops it at -2/3."""
    shift = modifier("theta", "histosys", {"hi_data": [5.0], "lo_data": [-1.0]})
    result = hl.fit(hl.load(one_channel(1, 2, 0, modifiers=[shift])), fixed={"mu": 0.0})
    assert result.values["theta"] == pytest.approx(-2 / 3, abs=1e-9)
    assert result.at_zero_yield == ("channel 'SR', bin 0",)


@pytest.mark.parametrize("name", NAMES)
def test_toy_fits_converge_to_the_lowest_minimum(shared, name):
    model, expected = published(shared, name)
    rng, mu = np.random.default_rng(0), expected["limit_obs"]
    bounds = model.bounds_with(model.poi_index, mu, mu)
    truth = model.minimise(model.data, model.parameters.initial, *bounds).values
    data = model.draw(truth, 100, rng)
    fast = model.minimise_many(data, truth, *bounds, 1e-4).deviance
    assert np.isfinite(fast).all()
    is_pull = model.parameters.initial == 0
    starts = truth + rng.normal(size=(3, len(data), len(truth))) * is_pull
    careful = np.min([model.minimise_many(data, start, *bounds).deviance for start in starts], 0)
    # staus has dozens of normsys that scale a sample by factors of 3 to 100.
    assert np.mean(fast > careful + 2e-3) <= (0.05 if name == "staus" else 0)


@pytest.mark.validation
def test_a_lower_minimum_is_seldom_missed():
    rng, missed, workspaces = np.random.default_rng(0), 0, 3000
    for seed in range(workspaces):
        model = hl.load(rough_workspace(seed))
        best, parameters = model.best_fit(), model.parameters
        starts = parameters.initial + rng.standard_normal((20, len(parameters)))
        starts = np.where(parameters.lower >= 0, np.abs(starts), starts)
        others = model.minimise_many(model.data, starts, *parameters.bounds)
        missed += np.nanmin(others.deviance) < best.deviance - 1e-3
    print(f"{missed} of {workspaces} fits missed a lower minimum")
    assert missed < 0.01 * workspaces
