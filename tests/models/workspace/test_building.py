"""Counting experiments, as pyhf evaluates them, against their closed forms."""

import numpy as np
import pyhf
import pytest
from scipy.stats import norm, poisson

import heplimits as hl
from heplimits.models.workspace.building import counting_workspace
from heplimits.models.workspace.flatten import flatten
from heplimits.models.workspace.saving import to_dict


def log_likelihood(workspace, **values):
    """By pyhf, at a point that must name every parameter and lie within the bounds."""
    parameters = flatten(workspace).parameters
    assert set(values) == set(parameters.names)
    point = np.array([values[name] for name in parameters.names], dtype=float)
    assert ((parameters.lower <= point) & (point <= parameters.upper)).all()
    theirs = pyhf.Workspace(to_dict(workspace))
    model = theirs.model()
    return model.logpdf(point, theirs.data(model))[0]


def test_without_uncertainties_there_is_one_parameter():
    found = log_likelihood(counting_workspace(14, 6, 15), mu=0.5)
    assert found == pytest.approx(poisson.logpmf(14, 18), rel=1e-12)


@pytest.mark.parametrize("background", [3.0, 0.0])
@pytest.mark.parametrize(("f_pull", "b_pull"), [(0.3, -0.6), (20.0, -8.0), (-9.9, 30.0)])
def test_gaussian_uncertainties_are_linear_at_any_pull(background, f_pull, b_pull):
    workspace = counting_workspace(5, 2, background, background_error=0.5, signal_error=0.2)
    mean = 1.5 * (2 + 0.2 * f_pull) + background + 0.5 * b_pull
    expected = poisson.logpmf(5, mean) + norm.logpdf([f_pull, b_pull]).sum()
    found = log_likelihood(workspace, mu=1.5, signal_pull=f_pull, background_pull=b_pull)
    assert found == pytest.approx(expected, rel=1e-12)


def test_a_gaussian_signal_stops_at_zero_in_the_first_bin_to_reach_it():
    parameters = flatten(
        counting_workspace([1, 1, 1], [2, 3, 0], signal_error=[0.2, 1, 0])
    ).parameters
    assert parameters.lower[parameters.index("signal_pull")] == pytest.approx(-3)


@pytest.mark.parametrize("pull", [-12.0, -1.0, -0.4, 0.4, 7.0])
def test_lognormal_uncertainties(pull):
    workspace = counting_workspace(0, 2, 3, background_error=3, constraint="lognormal")
    mean = norm.logpdf(pull) - log_likelihood(workspace, mu=0, background_pull=pull)
    assert mean == pytest.approx(3 * 2**pull, rel=1e-5 if abs(pull) < 1 else 1e-9)


@pytest.mark.parametrize(
    "choice",
    [
        {"signal_constraint": "lognormal"},
        {"constraint": "lognormal", "background_constraint": "gaussian"},
    ],
)
def test_the_distributions_are_chosen_separately(choice):
    workspace = counting_workspace(5, 2, 3, background_error=0.5, signal_error=0.6, **choice)
    expected = poisson.logpmf(5, 2 * 1.3**2 + 3 + 0.5 * 2) + 2 * norm.logpdf(2)
    found = log_likelihood(workspace, mu=1, signal_pull=2, background_pull=2)
    assert found == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("count", [0, 12])
def test_a_control_region(count):
    workspace = counting_workspace(5, 2, control_count=count, transfer_factor=0.25)
    expected = poisson.logpmf(5, 2 + 40) + poisson.logpmf(count, 160)
    assert log_likelihood(workspace, mu=1, background=40) == pytest.approx(expected, rel=1e-12)


def test_many_bins_keep_their_order_and_have_independent_backgrounds():
    counts, pulls = np.arange(12), np.linspace(-2, 2, 12)
    workspace = counting_workspace(counts, 2, counts + 3, background_error=0.5, signal_error=0.1)
    assert flatten(workspace).data[:12].tolist() == counts.tolist()
    named = {f"background_pull_{index:02}": pull for index, pull in enumerate(pulls)}
    means = 2.1 + counts + 3 + 0.5 * pulls
    expected = poisson.logpmf(counts, means).sum() + norm.logpdf([1, *pulls]).sum()
    assert log_likelihood(workspace, mu=1, signal_pull=1, **named) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"observed": -1}, "observed cannot be negative"),
        ({"observed": []}, "observed must be a number"),
        ({"signal": "many"}, "signal must be a number"),
        ({"signal": [1, 2]}, "signal has length 2, but observed has length 1"),
        ({"background_error": float("nan")}, "background_error, bin 0: found nan"),
        ({"constraint": "flat"}, "'gaussian', 'lognormal'"),
        ({"background_error": 1, "constraint": "lognormal"}, "background of 0"),
        ({"control_count": 3}, "given together"),
        ({"control_count": 3, "transfer_factor": 0}, "must be positive"),
        ({"control_count": 3, "transfer_factor": 1, "background": 2}, "not both"),
        ({"poi_bounds": (3, 1)}, "poi_bounds"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(hl.InputError, match=message):
        counting_workspace(**{"observed": 3} | arguments)
