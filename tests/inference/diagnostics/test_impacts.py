"""Impacts, against the closed form for a linear model."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.analyses import linear, modifier, normsys, sample, signal, workspace
from support.workspace_specs import example

import heplimits as hl


@given(
    observed=st.integers(80, 300),
    strength=st.floats(0.01, 500),
    errors=st.tuples(st.floats(1, 8), st.floats(-8, -1)),
    method=st.sampled_from(["refit", "covariance"]),
)
def test_a_background_shift_moves_the_signal_by_as_many_events(observed, strength, errors, method):
    model = hl.load(linear(observed, strength, 100.0, a=errors[0], b=errors[1]))
    result = hl.impacts(model, method=method)
    close = {"abs": 1e-3 / strength}
    assert result.best_fit == pytest.approx((observed - 100) / strength, **close)
    for name, error in zip("ab", errors, strict=True):
        row, shift = result.impacts[name], -error / strength
        assert row[4:] == pytest.approx((shift, -shift, shift, -shift), **close)
    sizes = [abs(row.postfit_up) for row in result.impacts.values()]
    assert sizes[0] >= sizes[1] - 1e-3 / strength


@pytest.mark.parametrize("observed", [90, 100, 102])
def test_a_bound_at_or_near_the_best_fit_is_freed_and_that_is_said(observed):
    result = hl.impacts(hl.load(linear(observed, 10.0, 100.0, a=5.0)))
    assert result.impacts["a"].postfit_up == pytest.approx(-0.5, abs=1e-4)
    assert (result.bound_freed, result.asimov_poi) == (True, None)
    assert "were freed" in repr(result)
    assert result.to_dict()["bound_freed"] is True


def test_nothing_is_said_of_a_bound_that_played_no_part():
    result = hl.impacts(hl.load(linear(150, 10.0, 100.0, a=5.0)))
    assert (result.bound_freed, result.notes) == (False, ())


def test_asimov_data_are_used_where_a_yield_of_zero_holds_the_fit():
    result = hl.impacts(hl.load(linear(0, 2.0, 3.0, a=0.5)))
    assert (result.asimov_poi, result.best_fit) == (1.0, pytest.approx(1.0))
    assert result.impacts["a"].prefit_up == pytest.approx(-0.25, abs=1e-4)
    assert "Asimov data with mu = 1" in repr(result)


def test_a_bin_with_signal_alone_gives_no_silent_zeros():
    background = sample("background", [0.0, 50.0], normsys("rate", 1.1, 0.9))
    result = hl.impacts(hl.load(workspace(SR=([0, 48], signal(1.0, 10.0), background))))
    assert result.asimov_poi == 1.0
    assert result.impacts["rate"].postfit_up < -0.05


def test_a_free_factor_has_no_prefit_impact_and_a_fixed_one_no_row():
    model = hl.load(example("shape")).with_parameters(fixed={"signal_theory": 0.0})
    rows = hl.impacts(model).impacts
    assert rows["mu_ttbar"].prefit_up is None
    assert rows["mu_ttbar"].postfit_up != 0
    assert not {"mu", "signal_theory"} & set(rows)


def test_each_refit_equals_a_plain_fit_with_that_parameter_fixed():
    model = hl.load(example("all-modifiers"))
    result = hl.impacts(model, parameter="multijet_shape[1]")
    for name, row in result.impacts.items():
        if name != "mu":
            shifted = hl.fit(model, fixed={name: row.value + row.error})
            moved = shifted.values["multijet_shape[1]"] - result.best_fit
            assert row.postfit_up == pytest.approx(moved, abs=1e-3 * result.error)


def test_a_step_that_would_leave_a_count_without_any_yield_is_shortened():
    factor = modifier("normfactor", "k")
    document = workspace(
        CR=([0.5], sample("background", [1.0], factor)),
        SR=([30], signal(10.0), sample("background", [4.0], factor)),
    )
    result = hl.impacts(hl.load(document))
    row = result.impacts["k"]
    assert row.postfit_up == pytest.approx(-0.4 * math.sqrt(0.5), rel=1e-3)
    assert 0 < row.postfit_down <= 0.4 * 0.5
    assert "less than a whole error, to stay within allowed values: k" in repr(result)


def test_refusals():
    twin = sample("twin", [10.0], modifier("normfactor", "k"))
    with pytest.raises(hl.ComputationError, match="do not determine 'mu'"):
        hl.impacts(hl.load(workspace(SR=([30], signal(10.0), twin))))
    model = hl.load(linear(150, 10.0, 100.0, a=5.0))
    with pytest.raises(hl.InputError, match="no method 'hesse'"):
        hl.impacts(model, method="hesse")
    with pytest.raises(hl.InputError, match="'a' is fixed"):
        hl.impacts(model.with_parameters(fixed={"a": 0}), parameter="a")


def test_refits_in_many_batches_and_threads_agree_with_one(monkeypatch):
    model = hl.load(example("shape"))
    whole = hl.impacts(model, workers=1).impacts
    monkeypatch.setattr("heplimits.inference.diagnostics.impacts._WORK_PER_BATCH", 1000)
    monkeypatch.setattr("heplimits.jobs.runner._TINY_JOB", 0.0)
    for name, row in hl.impacts(model, workers=3).impacts.items():
        assert row == pytest.approx(whole[name], abs=1e-4)
