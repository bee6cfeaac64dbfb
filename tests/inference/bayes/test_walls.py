"""Counting experiments whose Gaussian background reaches 0, against direct integration."""

import pytest
from support.counting_posterior import quantiles

import heplimits as hl
from heplimits.inference.bayes import quadrature


@pytest.mark.parametrize(
    ("n", "b", "b_error", "s_error"),
    [(0, 0.5, 0.5, 0.0), (0, 4.0, 4.0, 0.2), (1, 3.0, 1.5, 0.2), (2, 0.2, 1.0, 0.0)],
)
def test_small_rules_suffice(n, b, b_error, s_error, monkeypatch):
    monkeypatch.setattr(quadrature, "_LATTICES", {})
    model = hl.counting(n, 2.0, b, background_error=b_error, signal_error=s_error)
    found = hl.upper_limit(model, method="bayes")
    direct = quantiles(0.95, reach=25, n=n, s=2.0, b=b, b_error=b_error, s_error=s_error)
    assert found.calculator == "quadrature"
    assert found.observed == pytest.approx(direct, rel=1e-3)
