"""The contents of a workspace, and its weak spots."""

import pyhf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.analyses import histosys, modifier, normsys, sample, signal, workspace
from support.workspace_specs import example

import heplimits as hl


def findings(*samples, observed=(100, 100)):
    result = hl.inspect(hl.load(workspace(SR=(observed, signal(5.0, 20.0), *samples))))
    return {(kind, subject): detail for kind, subject, detail in result.findings}


def background(*modifiers, data=(100.0, 80.0)):
    return sample("background", data, *modifiers)


def test_the_contents_are_those_that_pyhf_sees():
    document = example("all-modifiers")
    theirs = pyhf.Workspace(document)
    config = theirs.model(measurement_name="fixed_lumi").config
    found = hl.inspect(hl.load(document, measurement="fixed_lumi")).to_dict()
    assert {row["name"]: row["bins"] for row in found["channels"]} == theirs.channel_nbins
    assert sorted(row["name"] for row in found["samples"]) == theirs.samples
    for row in found["parameters"]:
        parameter = config.param_set(row["name"])
        assert row["size"] == parameter.n_parameters
        assert row["bounds"] == list(parameter.suggested_bounds[0])
        assert row["fixed"] == sum(parameter.suggested_fixed)
        assert (row["constraint"] is not None) == parameter.constrained
    pairs = [(row["name"], kind) for row in found["parameters"] for kind in row["modifiers"]]
    assert sorted(pairs) == theirs.modifiers
    assert [row["selected"] for row in found["measurements"]] == [False, True]
    assert found["findings"] == []


def test_a_background_only_workspace_can_be_inspected():
    printed = repr(hl.inspect(hl.load(example("grid-background"))))
    assert "2 channels, 6 bins, 2 samples" in printed


@given(hi=st.floats(0.1, 5), lo=st.floats(0.1, 5))
def test_a_normsys_is_judged_by_its_two_factors(hi, lo):
    kinds = {kind for kind, name in findings(background(normsys("a", hi, lo))) if name == "a"}
    if min(abs(factor - edge) for factor in (hi, lo) for edge in (0.5, 0.99, 1.01, 2)) > 1e-9:
        is_visible = max(abs(hi - 1), abs(lo - 1)) > 0.01
        assert ("one-sided" in kinds) == ((hi - 1) * (lo - 1) >= 0 and is_visible)
        assert ("huge" in kinds) == (max(hi, lo) > 2 or min(hi, lo) < 0.5)


def test_a_one_sided_template_is_found_with_its_bin():
    found = findings(background(histosys("a", [105, 88], [95, 84])))
    assert found == {
        ("one-sided", "a"): (
            "channel 'SR', bin 1, sample 'background': 80 goes to 88 (up) and 84 (down)"
        )
    }


def test_a_normsys_and_a_histosys_of_one_name_are_judged_together():
    assert not findings(background(histosys("a", [105, 88], [95, 84]), normsys("a", 1.1, 0.9)))


def test_near_empty_bins_are_found_even_if_their_data_are_impossible():
    assert findings(background(data=(100.0, 0.0))) == {
        ("near-empty", "channel 'SR', bin 1"): "background 0"
    }
    found = findings(background(modifier("staterror", "mc", [1.0, 6.0]), data=(100.0, 8.0)))
    assert found["near-empty", "channel 'SR', bin 1"].startswith("background 8 +- 6")


def test_parameters_that_the_data_cannot_tell_apart():
    twin = sample("twin", [10.0, 40.0], modifier("normfactor", "k"))
    assert {("undetermined", "mu"), ("undetermined", "k")} <= set(findings(background(), twin))
    near_twin = sample("twin", [11.0, 40.0], modifier("normfactor", "k"))
    (detail,) = findings(background(), near_twin).values()
    assert detail.startswith("correlation -1.000 with")
    idle = sample("idle", [0.0, 0.0], modifier("normfactor", "k"))
    assert findings(background(), idle) == {("undetermined", "k"): "it changes no yield"}


def test_the_double_well_of_a_published_likelihood_is_pointed_out(shared):
    result = hl.inspect(hl.load(shared / "workspaces/staus/workspace.json"))
    assert ("huge", "TopSystHardCodeSR1") in [finding[:2] for finding in result.findings[:5]]


def test_only_workspaces_can_be_inspected():
    with pytest.raises(hl.InputError, match="expected a model"):
        hl.inspect("workspace.json")
