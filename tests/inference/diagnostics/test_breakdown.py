"""The split of an uncertainty."""

import math

import pytest
from scipy.optimize import brentq
from support.analyses import linear
from support.workspace_specs import example

import heplimits as hl


@pytest.mark.parametrize(("method", "rel"), [("covariance", 1e-6), ("refit", 0.01)])
def test_a_linear_model_splits_into_its_inputs(method, rel):
    model = hl.load(linear(10_900, 1000.0, 10_000.0, jes_1=30.0, jes_2=40.0, theory=120.0))
    result = hl.breakdown(model, groups={"jets": "jes_*"}, method=method)
    expected = {"other systematics": 0.12, "jets": 0.05}
    assert list(result.groups) == list(expected)
    for name, size in expected.items():
        assert result.groups[name] == pytest.approx((size, size), rel=rel)
    assert result.systematic == pytest.approx((0.13, 0.13), rel=rel)
    assert result.statistical == pytest.approx([math.sqrt(10_900) / 1000] * 2, rel=rel)
    assert result.members["jets"] == ("jes_1", "jes_2")


def test_the_statistical_part_is_the_poisson_interval_even_below_the_bound():
    result = hl.breakdown(hl.load(linear(9, 2.0, 10.0, a=1.0)))

    def excess(mean):
        return 2 * (mean - 9 + 9 * math.log(9 / mean)) - 1

    ends = 9 - brentq(excess, 1, 9), brentq(excess, 9, 30) - 9
    assert result.statistical == pytest.approx([end / 2 for end in ends], rel=1e-5)
    assert result.bound_freed


def test_covariance_parts_are_what_shifting_each_auxiliary_measurement_gives():
    model = hl.load(example("all-modifiers"))
    result = hl.breakdown(model, groups={"fakes": ["fake_rate"]}, method="covariance")
    free = model.with_parameters(bounds={"mu": (-10, 10)})
    variance, auxiliary = 0.0, model.data[model.bins :]
    for k in model.constraints.is_poisson.nonzero()[0]:
        moved = auxiliary.copy()
        moved[k] += 0.01
        shifted = hl.fit(free.with_data({}, auxiliary=moved)).values["mu"]
        variance += ((shifted - result.best_fit) / 0.01) ** 2 * auxiliary[k]
    assert result.groups["fakes"].up == pytest.approx(math.sqrt(variance), rel=2e-3)
    parts = [result.statistical.up, *(part.up for part in result.groups.values())]
    assert math.hypot(*parts) == pytest.approx(result.total.up)


def test_groups_take_single_bins_and_free_factors():
    model = hl.load(example("shape"))
    plain = hl.breakdown(model)
    result = hl.breakdown(model, groups={"one": "staterror_SR[3]", "top": ["*ttbar*"]})
    assert result.members["one"] == ("staterror_SR[3]",)
    assert set(result.members["top"]) == {"mu_ttbar", "ttbar_extrapolation"}
    assert result.statistical.up < plain.statistical.up
    with pytest.raises(hl.InputError, match="'mu_ttbar' has no constraint"):
        hl.breakdown(model, groups={"top": "mu_ttbar"}, method="covariance")
    with pytest.raises(hl.InputError, match=r"no parameter 'JES\*'"):
        hl.breakdown(model, groups={"jets": "JES*"})


@pytest.mark.parametrize("method", ["refit", "covariance"])
def test_a_model_without_systematics_is_all_statistics(method):
    result = hl.breakdown(hl.counting(observed=20, signal=2.0, background=10.0), method=method)
    assert result.statistical == pytest.approx(result.total)
    assert result.systematic == pytest.approx((0, 0), abs=1e-4)
    assert not result.groups
