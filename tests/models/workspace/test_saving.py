"""Saved workspaces, as pyhf reads them."""

import numpy as np
import pyhf
import pytest
from hypothesis import given, settings
from support.workspace_specs import example
from support.workspace_strategies import workspaces

import heplimits as hl
from heplimits.models.workspace.flatten import flatten
from heplimits.models.workspace.reading import read_workspace
from heplimits.models.workspace.saving import to_dict, with_data, write_workspace


@settings(max_examples=15)
@given(workspaces())
def test_pyhf_finds_the_new_data_and_the_same_model(spec):
    workspace = read_workspace(spec)
    assert to_dict(workspace) == spec
    flat = flatten(workspace)
    data = np.random.default_rng(2).uniform(0, 3, len(flat.data))
    saved = pyhf.Workspace(to_dict(with_data(workspace, flat, data)))
    model, original = saved.model(), pyhf.Workspace(spec).model()
    assert saved.data(model) == data.tolist()
    point = flat.parameters.initial
    assert model.logpdf(point, data) == pytest.approx(original.logpdf(point, data), rel=1e-12)


def test_only_the_chosen_measurement_is_kept():
    workspace = read_workspace(example("all-modifiers"))
    flat = flatten(workspace, measurement="fixed_lumi")
    (measurement,) = with_data(workspace, flat, flat.data, "fixed_lumi").measurements
    assert measurement.name == "fixed_lumi"
    assert measurement.config.parameters[0].fixed


@pytest.mark.parametrize("data", [[1.0], [np.nan, 0.0, 0.0]])
def test_bad_data(data):
    workspace = read_workspace(example("counting"))
    with pytest.raises(hl.InputError, match="the data"):
        with_data(workspace, flatten(workspace), np.array(data))


@pytest.mark.parametrize(("name", "start"), [("saved.json", b"{"), ("saved.json.gz", b"\x1f")])
def test_files_read_back(name, start, tmp_path):
    write_workspace(read_workspace(example("all-modifiers")), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert to_dict(read_workspace(tmp_path / name)) == example("all-modifiers")
