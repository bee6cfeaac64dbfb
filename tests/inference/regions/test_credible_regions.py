"""Credible regions, against closed forms and direct integration."""

import math

import numpy as np
import pytest
from scipy import stats
from support.function_models import measured, two_counts

import heplimits as hl


@pytest.mark.parametrize("correlation", [0.5, -0.9999])
@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_gaussian_posterior_gives_its_ellipse(correlation, names):
    root = math.sqrt(1 - correlation**2)
    model = measured(lambda a, b: [a, (b - correlation * a) / root], [20, 0])
    found = hl.region(model, *names, method="bayes")
    mode = dict(zip(names, found.best_fit, strict=True))
    assert mode == pytest.approx({"a": 20, "b": 20 * correlation}, abs=0.2)
    expected = math.pi * root * stats.chi2.ppf(found.cl, 2)
    assert [found.area(cl) for cl in found.cl] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(("prior", "power"), [("flat", 0), ("sqrt", 0.5)])
@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_region_holds_its_probability(prior, power, names):
    found = hl.region(two_counts(), *names, method="bayes", prior=prior)
    a, b = np.meshgrid(np.arange(0.025, 15, 0.05), np.arange(0.05, 25, 0.1))
    density = a**power * stats.poisson.pmf(0, a + 1) * stats.poisson.pmf(3, b + 0.5)
    for cl in found.cl:
        inside = found.contains(*((a, b) if names == "ab" else (b, a)), cl=cl)
        assert density[inside].sum() / density.sum() == pytest.approx(cl, abs=0.01)
    assert prior in found.prior
