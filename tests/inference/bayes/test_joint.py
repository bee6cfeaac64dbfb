"""Posteriors of two parameters, against regions whose area is known."""

import numpy as np
import pytest
from scipy import stats

import heplimits as hl
from heplimits.inference.bayes.joint import joint_posterior
from heplimits.inference.calculators.settings import Settings

EVERYWHERE = (-np.inf, np.inf)
UNIT_AREA = np.pi * stats.chi2.ppf(0.95, 2)
"""Of the 95% region of two independent standard Gaussians."""


def gaussian_data(function, data, **options):
    options = {"initial": {"a": 1, "b": 1}} | options
    return hl.function_model(function, data, errors=1.0, **options)


@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize(
    ("function", "jacobian"),
    [
        pytest.param(lambda a, b: [a + b, 2 * b], 2, id="ellipse"),
        pytest.param(lambda a, b: [a + b, a + 1.01 * b], 0.01, id="needle"),
        pytest.param(lambda a, b: [a, 10 * (b - a * a)], 10, id="banana"),
    ],
)
def test_maps_of_a_gaussian_that_keep_areas(function, jacobian, order):
    model = gaussian_data(function, [0.0, 0.0])
    found = hl.region(model, *order, method="bayes", cl=0.95, prior_range=EVERYWHERE)
    assert found.area(0.95) == pytest.approx(UNIT_AREA / jacobian, rel=0.01)
    (curve,) = found.contours[0]
    radii = np.hypot(*function(**dict(zip(order, curve.T, strict=True))))
    assert radii == pytest.approx(np.sqrt(UNIT_AREA / np.pi), rel=0.02)


def test_separate_peaks_have_nothing_between_them():
    model = gaussian_data(lambda a, b: [a * a, b * b], [9.0, 16.0])
    found = hl.region(model, "a", "b", method="bayes", cl=0.95)
    assert len(found.contours[0]) == 2
    assert found.area(0.95) == pytest.approx(2 * UNIT_AREA / (6 * 8), rel=0.03)


@pytest.mark.parametrize("others", ["c", "cdef"])
def test_other_parameters_are_integrated_out(others):
    model = gaussian_data(
        lambda a, b, **rest: [a, b + sum(rest.values())],
        [0.0, 0.0],
        initial=dict.fromkeys("ab" + others, 1),
        constraints=dict.fromkeys(others, (0, 1)),
    )
    joint = joint_posterior(model, [0, 1], 0.95, Settings(), None, None, points=241)
    a, b = joint.mesh
    exact = stats.halfnorm.pdf(a) * stats.norm.pdf(b, scale=np.sqrt(1 + len(others)))
    assert joint.density == pytest.approx(exact, abs=0.03 * exact.max())
    assert joint.threshold(0.9) == pytest.approx(0.1 * exact.max(), rel=0.03)
    assert joint.prior == "flat on [0, inf) for a"


def test_one_parameter_twice():
    with pytest.raises(hl.InputError, match="two different"):
        hl.region(hl.counting(5, 2.0, 3.0), "mu", "mu", method="bayes")
