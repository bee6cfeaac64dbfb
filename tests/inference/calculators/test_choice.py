"""The choice of "auto", and the options that all four calls share."""

import json
import subprocess
import sys

import calibrate_auto
import pytest
from support.small_workspaces import two_bin

import heplimits as hl

CALLS = [hl.cls, hl.upper_limit, hl.significance, hl.interval]


def test_no_events_give_the_exact_limit():
    model = hl.counting(0, 1.0, 0.8)
    found = hl.upper_limit(model)
    assert found.observed == pytest.approx(2.9957, abs=1e-4)
    assert found.calculator == "exact"
    assert "events" in found.reason
    assert found.reason in str(found)
    assert hl.upper_limit(model, calculator="asymptotic").observed == pytest.approx(2.293, abs=1e-3)


@pytest.mark.parametrize(
    ("signal", "background", "error", "calculator"),
    [
        (1.0, 5.0, 0.0, "exact"),
        (1.0, 5.0, 0.5, "toys"),
        (1.0, 50.0, 0.5, "asymptotic"),
        ([1.0] * 12, [0.2] * 12, 0.0, "toys"),
        ([1.0] * 100, [0.5] * 100, 0.0, "asymptotic"),  # Together these are one large count.
        ([1.0, 1.0], [1e4, 0.5], 1e-2, "toys"),
        ([100.0, 1e-3], [1e4, 0.5], 1e-2, "asymptotic"),
    ],
)
def test_the_counts_that_carry_the_sensitivity_decide(signal, background, error, calculator):
    model = hl.counting(background, signal, background, background_error=error)
    assert hl.cls(model, 0.5, toys=20).calculator == calculator


@pytest.mark.parametrize("scale", [1e-3, 1.0, 1e3])
def test_a_very_uncertain_signal_needs_toys_at_any_count(scale):
    def model(error):
        return hl.counting(1000, scale, 1000.0, signal_error=error * scale, constraint="lognormal")

    assert hl.cls(model(0.3), 50 / scale).calculator == "asymptotic"
    found = hl.cls(model(1.0), 50 / scale, toys=20)
    assert found.calculator == "toys"
    assert "0.69 in its log" in found.reason
    assert hl.significance(model(1.0)).calculator == "asymptotic"


def test_a_model_too_large_for_toys_gets_a_warning():
    model = hl.counting([0] * 300, [1.0] * 300, [0.01] * 300, background_error=1e-3)
    found = hl.cls(model, 0.01)
    assert found.calculator == "asymptotic"
    assert "ask for the calculator toys" in str(found)


def test_the_observed_count_does_not_decide():
    assert {hl.upper_limit(hl.counting(n, 1.0, 3.0)).calculator for n in (0, 3, 40)} == {"exact"}
    assert {hl.cls(hl.counting(n, 1.0, 40.0)).calculator for n in (0, 3, 40)} == {"asymptotic"}


def test_beyond_six_sigma_is_asymptotic_and_says_so():
    model = hl.counting(40, 1.0, 2.0, background_error=0.2)
    found = hl.significance(model)
    assert found.calculator == "asymptotic"
    assert "too small for toys" in found.reason
    assert found.observed == hl.significance(model, calculator="asymptotic").observed


def test_a_profile_interval_is_that_of_wilks_unless_a_calculator_is_named():
    model = hl.counting(2, 1.0, 4.0)
    assert hl.interval(model).upper == pytest.approx(0.90993, abs=1e-5)
    curve = hl.interval(model).curve
    assert curve.observed[len(curve.poi) // 2] == pytest.approx(1 - hl.ONE_SIGMA)
    built = hl.interval(model, calculator="exact")
    assert built.upper == hl.interval(model, method="feldman-cousins").upper


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    "option",
    [
        {"calculator": "toy"},
        {"toys": 9},
        {"toys": 2.5},
        {"toys": True},
        {"precision": 0},
        {"precision": float("nan")},
        {"seed": -1},
        {"seed": None},
        {"workers": 0},
    ],
)
def test_bad_options_are_refused_whichever_calculator_would_run(call, option):
    with pytest.raises(hl.InputError, match=next(iter(option))):
        call(hl.counting(50, 1.0, 50.0), **option)


@pytest.mark.parametrize("call", [*CALLS, hl.goodness_of_fit])
def test_a_path_is_not_a_model(call):
    with pytest.raises(hl.InputError, match="expected a model"):
        call("workspace.json")


@pytest.mark.parametrize("call", [hl.upper_limit, hl.interval])
def test_options_of_the_other_school_are_refused(call):
    model = hl.counting(2, 1.0, 1.5)
    with pytest.raises(hl.InputError, match="has no prior"):
        call(model, prior="sqrt")
    with pytest.raises(hl.InputError, match="toys is an option of frequentist"):
        call(model, method="bayes", toys=100)


def test_asymptotic_results_import_no_toys():
    script = (
        "import json, sys, heplimits as hl; hl.upper_limit(hl.load(json.load(sys.stdin)));"
        "print(*sys.modules)"
    )
    command, spec = [sys.executable, "-c", script], json.dumps(two_bin())
    done = subprocess.run(command, input=spec, capture_output=True, text=True, check=True)
    loaded = set(done.stdout.split())
    assert "heplimits.inference.hypotests" in loaded
    assert not loaded & {"heplimits.jobs.runner", "heplimits.inference.statistics", "scipy.stats"}


@pytest.mark.validation
def test_calibration():
    cases = [calibrate_auto.compare(name, model) for name, model in calibrate_auto.models()]
    assert [case for case in cases if not case.is_acceptable] == []
