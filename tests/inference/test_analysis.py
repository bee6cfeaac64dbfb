"""A whole analysis in one result."""

import gzip
import hashlib
import json
import math

import numpy as np
import pyhf
import pytest
from support.analyses import GRID, linear, sample, signal, workspace
from support.workspace_specs import example

import heplimits as hl

FEW_EVENTS = hl.counting(observed=1, signal=2.0, background=0.8, background_error=0.2)


def test_each_part_is_what_its_own_function_gives():
    model = hl.load(example("shape"))
    found = hl.analyse(model, cl=0.9, seed=3, groups={"jets": "jet*"}, control_channels=["CR"])
    assert found.failures == {}
    for limit, method in zip(found.limits.values(), ("cls", "clsb", "bayes"), strict=True):
        assert limit.to_dict() == hl.upper_limit(model, cl=0.9, method=method, seed=3).to_dict()
    assert found.significance.observed == hl.significance(model).observed
    assert found.goodness.p_value == hl.goodness_of_fit(model).p_value
    assert found.impacts.impacts == hl.impacts(model).impacts
    assert found.breakdown.members["jets"] == ("jet_energy_scale",)
    assert found.yields.control_channels == ("CR",)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["settings"]["seed"] == 3


def test_the_methods_side_by_side_for_no_events():
    """Exact CLs and a flat prior both give -ln(0.05), and the formulae undercover."""
    found = hl.analyse(hl.counting(observed=0, signal=1.0, background=0.8))
    limits = {label: limit.observed for label, limit in found.limits.items()}
    exact = -math.log(0.05)
    expected = {"CLs, exact": exact, "CLs, asymptotic": 2.293, "CLs+b, exact": exact - 0.8}
    assert limits == pytest.approx(expected | {"Bayes, flat on [0, inf)": exact}, rel=1e-3)
    assert "nothing to test" in found.failures["goodness of fit"]
    assert "No goodness of fit" in repr(found)


def test_a_background_alone_is_fitted_and_says_what_is_missing():
    found = hl.analyse(hl.load(GRID[0]))
    assert (found.limits, found.impacts, found.significance) == ({}, None, None)
    assert found.fit.valid
    assert "background-only" in found.failures["limit, significance or impacts"]


def test_a_method_that_fails_leaves_the_others():
    model = hl.counting(observed=50, signal=20.0, background=30.0, signal_error=6.0)
    found = hl.analyse(model, calculator="asymptotic")
    assert list(found.limits) == ["CLs, asymptotic", "CLs+b, asymptotic"]
    assert "limit by Bayes" in found.failures
    assert hl.analyse(model, methods="bayes", prior_range=(0, 10)).limits


def test_a_signal_of_zero_leaves_the_fit():
    document = workspace(SR=([40, 50], signal(0.0, 0.0), sample("background", [42.0, 47.0])))
    found = hl.analyse(hl.load(document))
    assert (found.limits, found.impacts) == ({}, None)
    assert found.goodness.degrees_of_freedom == 2


def test_a_peak_model():
    edges = np.linspace(0, 10, 21)
    counts = np.round(100 + 60 * np.exp(-0.5 * (edges[1:] - 5.25) ** 2))
    model = hl.peak_model((counts, edges)).with_parameters(fixed={"mean": 5.0, "sigma": 1.0})
    found = hl.analyse(model, methods=["cls"])
    assert (found.failures, found.inspection) == ({}, None)
    assert found.fit.values["yield"] == pytest.approx(120 * math.sqrt(2 * math.pi), rel=0.03)


def test_inputs_have_the_digests_of_their_bytes_and_of_pyhf(tmp_path):
    document, path = linear(130, 10.0, 100.0), tmp_path / "search.json.gz"
    path.write_bytes(gzip.compress(json.dumps(document).encode()))
    (item,) = hl.analyse(hl.load(path), methods=[], inputs=[path]).inputs
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    assert item == (path.name, sha256, pyhf.utils.digest(document))


def test_each_part_has_its_own_checkpoint(tmp_path):
    options = {"methods": ["cls"], "toys": 200, "checkpoint": tmp_path / "run"}
    first, again = (hl.analyse(FEW_EVENTS, **options) for _ in range(2))
    assert first.to_dict() == again.to_dict()
    assert {"run.cls", "run.significance"} <= {path.name for path in tmp_path.iterdir()}
    with pytest.raises(hl.InputError, match="checkpoint"):
        hl.analyse(FEW_EVENTS, seed=1, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["CLS"]}, "no method 'CLS'"),
        ({"cl": 95}, "cl"),
        ({"workers": 0}, "workers"),
        ({"groups": {"jets": "JES*"}}, "no parameter 'JES"),
        ({"control_channels": ["CR"]}, "no channel 'CR'"),
        ({"methods": ["bayes"], "prior": "flta"}, "prior"),
        ({"calculator": "exact"}, "exact"),
    ],
)
def test_a_mistake_in_an_option_is_an_error_and_not_a_missing_part(options, message):
    with pytest.raises(hl.InputError, match=message):
        hl.analyse(FEW_EVENTS, **options)


@pytest.mark.parametrize(
    "function", [hl.fit, hl.analyse, hl.impacts, hl.breakdown, hl.pulls, hl.yields]
)
def test_a_path_in_place_of_a_model_points_to_load(function):
    with pytest.raises(hl.InputError, match=r"hl\.load"):
        function("workspace.json")


@pytest.mark.parametrize(
    "options",
    [{"methods": 1}, {"groups": "jets"}, {"groups": {"jets": 1}}, {"control_channels": [0]}],
)
def test_options_of_the_wrong_type_are_refused(options):
    with pytest.raises(hl.InputError, match="takes a"):
        hl.analyse(hl.counting(50, 10.0, 50.0, background_error=5.0), **options)
