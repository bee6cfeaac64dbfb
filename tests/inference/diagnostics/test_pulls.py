"""Pulls, constraints and correlations."""

import math

import numpy as np
import pytest
from support.analyses import linear, modifier, sample, workspace
from support.workspace_specs import example

import heplimits as hl


def test_a_shapesys_is_pulled_to_the_weighted_mean_of_two_counts():
    background = sample("background", [100.0], modifier("shapesys", "rate", [10.0]))
    row = hl.pulls(hl.load(workspace(SR=([160], background)))).parameters["rate[0]"]
    assert row.value == pytest.approx(260 / 200)
    assert row.pull == pytest.approx(3.0)
    assert row.constraint == pytest.approx(math.sqrt(260) / 200 / 0.1)


def test_a_pull_is_measured_from_the_auxiliary_measurement():
    model = hl.load(linear(150, 10.0, 100.0, a=5.0)).with_data({}, auxiliary=[0.7])
    rows = hl.pulls(hl.fit(model)).parameters
    assert list(rows) == ["mu", "a"]
    assert rows["mu"].pull is None
    assert rows["a"] == pytest.approx((0.7, 1.0, 0.0, 1.0), abs=1e-5)


def test_large_pulls_and_strong_constraints_are_named():
    model = hl.load(linear(1300, 10.0, 1000.0, a=100.0)).with_parameters(fixed={"mu": 0})
    assert hl.pulls(model).notes == (
        "Pulled by more than 2 sigma: a.",
        "Narrowed to less than half the pre-fit error: a.",
    )


def test_correlations_of_a_linear_model_and_their_threshold():
    model = hl.load(linear(144, 10.0, 100.0, a=9.0, b=0.1))
    result = hl.correlations(model)
    assert result.names == ("a", "mu")
    assert result.matrix[0, 1] == pytest.approx(-9 / math.sqrt(144 + 81 + 0.01))
    assert len(hl.correlations(model, threshold=0).names) == 3
    assert "No correlation reaches 0.9" in repr(hl.correlations(model, threshold=0.9))
    with pytest.raises(hl.InputError, match="between 0 and 1"):
        hl.correlations(model, threshold=math.nan)


def test_a_wide_matrix_prints_its_strongest_pairs():
    result = hl.correlations(hl.load(example("shape")), threshold=0)
    first = repr(result).splitlines()[3].split()
    assert float(first[2]) == pytest.approx(np.triu(result.matrix, 1).min(), abs=0.005)
