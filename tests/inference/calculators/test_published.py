"""Toys on the published likelihoods."""

import math

import numpy as np
import pytest
from support.published import NAMES, published

import heplimits as hl
from heplimits.inference.asymptotic import AsymptoticTest
from heplimits.inference.calculators.limits import LimitQuestions
from heplimits.inference.statistics import TIE_WIDTH


@pytest.mark.parametrize("name", ["two-bin", "sbottom-a"])
def test_toy_cls(shared, name):
    model, expected = published(shared, name)
    truth = expected["toy_CLs"]
    found = hl.cls(model, truth["test_poi"], calculator="toys")
    error = math.hypot(truth["error"], found.observed_error)
    assert found.observed == pytest.approx(truth["value"], abs=2.5 * error)


@pytest.mark.validation
@pytest.mark.parametrize("name", NAMES)
def test_few_fits_fail(shared, name):
    model, expected = published(shared, name)
    limit = hl.cls(model, expected["limit_obs"], calculator="toys", toys=3000)
    discovery = hl.significance(model, calculator="toys", toys=1500)
    assert limit.failed_toys < 1e-3 * limit.toys
    assert discovery.failed_toys < 1e-3 * discovery.toys


def careful_statistic(model, statistic, data, starts):
    """Both fits to the tightest tolerance, from every start and from each other's result."""
    fixed = statistic.bounds(model, statistic.tested, statistic.tested)
    free = statistic.bounds(model, statistic.low, statistic.high)

    def lowest(starts, bounds):
        fits = model.minimise_many(data, np.array(starts), *bounds)
        best = np.nanargmin(fits.deviance)
        return fits.values[best], fits.deviance[best]

    conditional, _ = lowest(starts, fixed)
    best, best_deviance = lowest([*starts, conditional], free)
    return max(lowest([conditional, best], fixed)[1] - best_deviance, 0.0)


@pytest.mark.validation
@pytest.mark.parametrize("name", NAMES)
def test_fast_fits_give_the_p_values_of_careful_ones(shared, name):
    model, expected = published(shared, name)
    statistic, observed, hypotheses, _ = LimitQuestions(AsymptoticTest(model)).at(
        expected["limit_obs"]
    )
    rng, toys = np.random.default_rng(1), 200
    pulls = model.constraints.parameter[~model.constraints.is_poisson]
    starts = np.array([*hypotheses, model.parameters.initial, *hypotheses, *hypotheses])
    widths = model.constraints.width[~model.constraints.is_poisson]
    starts[3:, pulls] += widths * rng.standard_normal((4, len(pulls)))
    for values in hypotheses:
        data = model.draw(values, toys, rng)
        fast = statistic.of(model, data, hypotheses[0], observed)
        careful = np.array([careful_statistic(model, statistic, row, starts) for row in data])
        edge = observed - TIE_WIDTH * statistic.tolerance
        hits = np.sum(fast >= edge), np.sum(careful >= edge)
        assert abs(hits[0] - hits[1]) <= 1
