"""Flat workspaces against pyhf's models."""

import json

import numpy as np
import pyhf
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from support.workspace_strategies import workspaces

from heplimits.models.workspace.flatten import flatten
from heplimits.models.workspace.reading import read_workspace


def yields_by_hand(flat, point):
    """The expected counts where every systematic is at least one sigma out: no polynomials."""
    cells = flat.cells.nominal.copy()
    for cell, parameter, up, down in zip(*flat.shifts, strict=True):
        cells[cell] += point[parameter] * (up if point[parameter] > 0 else down)
    for sample, parameter, hi, lo in zip(*flat.scalings, strict=True):
        factor = hi if point[parameter] > 0 else lo
        cells[flat.cells.sample == sample] *= factor ** abs(point[parameter])
    for cell, parameter in zip(*flat.factors, strict=True):
        cells[cell] *= point[parameter]
    return np.bincount(flat.cells.bin, cells)


def assert_equals_pyhf(spec):
    flat = flatten(read_workspace(spec))
    workspace = pyhf.Workspace(spec, validate=False)
    model = workspace.model(poi_name=None, validate=False)
    config, parameters = model.config, flat.parameters
    assert list(parameters.names) == config.par_names
    assert list(parameters.groups) == config.par_order
    assert flat.channels == config.channel_slices
    assert_array_equal(parameters.initial, config.suggested_init())
    assert_array_equal(np.c_[parameters.lower, parameters.upper], config.suggested_bounds())
    assert_array_equal(parameters.fixed, config.suggested_fixed())
    assert_allclose(flat.data, workspace.data(model), rtol=1e-14)

    expected = []
    for name in config.auxdata_order:
        group, where = config.param_set(name), config.par_slice(name)
        is_poisson = group.pdf_type == "poisson"
        widths = group.factors if is_poisson else group.width()
        expected += [(where.start + i, is_poisson, width) for i, width in enumerate(widths)]
    found = np.c_[flat.constraints.parameter, flat.constraints.is_poisson, flat.constraints.width]
    assert_allclose(found, np.reshape(expected, (-1, 3)), rtol=1e-14)

    rng = np.random.default_rng(1)
    point = rng.uniform(1, 1.5, len(parameters)) * rng.choice([-1, 1], len(parameters))
    assert_allclose(yields_by_hand(flat, point), model.expected_actualdata(point), rtol=1e-9)
    return flat


@given(workspaces())
def test_generated_workspaces_equal_pyhf(spec):
    pyhf.schema.validate(spec, "workspace.json")
    flat = assert_equals_pyhf(spec)
    for table in (flat.cells, flat.shifts, flat.scalings, flat.factors):
        assert np.all(np.diff(table[0]) >= 0)
        for name, column in table._asdict().items():
            is_index = name in ("sample", "bin", "cell", "parameter")
            assert column.dtype == (np.intp if is_index else np.float64)
            assert column.flags.c_contiguous


@pytest.mark.parametrize(
    "name",
    [
        "1lbb-simplified/BkgOnly.json",
        "sbottom-a/BkgOnly.json",
        "staus/workspace.json",
        pytest.param("four-tops/workspace.json", marks=pytest.mark.validation),
        pytest.param("3l-offshell/BkgOnly.json", marks=pytest.mark.validation),
    ],
)
def test_published_workspaces_equal_pyhf(shared, name):
    assert_equals_pyhf(json.loads((shared / "workspaces" / name).read_text()))
