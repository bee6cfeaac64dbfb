"""Whatever the input, a reader gives an ``InputError`` or arrays that kernels can trust."""

import gzip
import json
from contextlib import suppress

import jsonpointer
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.workspace_specs import archive_of, example, patchset_for, places

import heplimits as hl
from heplimits.models.workspace.flatten import flatten
from heplimits.models.workspace.grids import read_grid
from heplimits.models.workspace.reading import read_workspace
from heplimits.models.workspace.samples import KINDS

SPEC = example("all-modifiers")
PATCH = [{"op": "copy", "from": "/observations/0/data", "path": "/observations/1/data"}]
PATCHSET = patchset_for(SPEC, signal=PATCH)
WORDS = [*KINDS, "mu", "SR", "CR", "name", "data", "fake_rate", "inits", "bounds", "\ud800"]

words = st.sampled_from(WORDS) | st.text(max_size=3)
numbers = st.floats() | st.integers() | st.sampled_from([0, -1, 5e-324, 9e99, 10**400])
values = st.recursive(
    st.none() | st.booleans() | numbers | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=5,
)
pointers = st.builds(
    str.__add__,
    st.sampled_from(["", "/parameters", *places(SPEC)]) | st.just(""),
    st.sampled_from(["", "", "/-", "/0", "/-1", "/01", "/-/0", "/~", "x", "/" + "9" * 5000]),
)
operations = st.fixed_dictionaries(
    {
        "op": st.sampled_from(["add", "remove", "replace", "move", "copy", "test"]),
        "path": pointers,
        "from": pointers,
        "value": values,
    }
)
many = settings(max_examples=200)


@st.composite
def altered(draw, original):
    """A document with a few values replaced, most often by others of the same type."""
    document = json.loads(json.dumps(original))
    for path in draw(st.lists(st.sampled_from(places(original)), min_size=1, max_size=2)):
        with suppress(jsonpointer.JsonPointerException, LookupError, TypeError):
            old = jsonpointer.resolve_pointer(document, path)
            alike = {float: numbers, int: numbers, str: words, list: st.lists(numbers, max_size=4)}
            new = values if draw(st.integers(0, 4)) == 4 else alike.get(type(old), values)
            jsonpointer.set_pointer(document, path, draw(new))
    return document


@st.composite
def damaged(draw, content):
    start = draw(st.integers(0, len(content)))
    end = start + draw(st.sampled_from([0, 1, 2, 512, len(content)]))
    return content[:start] + draw(st.binary(max_size=2)) + content[end:]


def assert_consistent(flat):
    parameters, constraints = flat.parameters, flat.constraints
    bins = len(flat.data) - len(constraints)
    limits = {
        "sample": len(flat.samples),
        "bin": bins,
        "cell": len(flat.cells.nominal),
        "parameter": len(parameters),
    }
    for table in (flat.cells, flat.shifts, flat.scalings, flat.factors):
        for name, column in table._asdict().items():
            assert column.shape == table[0].shape
            assert np.isfinite(column).all()
            assert name not in limits or ((column >= 0) & (column < limits[name])).all()
    assert np.isfinite([parameters.lower, parameters.upper]).all()
    assert (
        (parameters.lower <= parameters.initial) & (parameters.initial <= parameters.upper)
    ).all()
    assert np.isfinite([1 / constraints.width**2, constraints.width]).all()
    assert np.isfinite(flat.data).all()
    assert (flat.data[:bins] >= 0).all()
    assert (np.r_[flat.scalings.hi, flat.scalings.lo, constraints.width] > 0).all()


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzing") / "input"


@many
@given(altered(SPEC))
def test_altered_workspaces(file, spec):
    file.write_text(json.dumps(spec))
    for source in (spec, file):
        with suppress(hl.InputError):
            assert_consistent(flatten(read_workspace(source)))


@many
@given(st.lists(operations, max_size=3) | altered(PATCH))
def test_arbitrary_patches(patch):
    with suppress(hl.InputError):
        assert_consistent(flatten(read_workspace(SPEC, patch=patch)))


@many
@given(altered(PATCHSET))
def test_altered_patchsets(patchset):
    with suppress(hl.InputError):
        grid = read_grid(SPEC, patchset)
        assert_consistent(grid.background.with_signal(grid.points[0])[1])


TEXT = json.dumps(SPEC).encode()
ARCHIVE = archive_of({"patchset.json": PATCHSET, "BkgOnly.json": SPEC})


@many
@given(damaged(TEXT) | damaged(gzip.compress(TEXT, mtime=0)) | st.binary())
def test_damaged_files(file, content):
    file.write_bytes(content)
    with suppress(hl.InputError):
        assert_consistent(flatten(read_workspace(file)))


@many
@given(damaged(ARCHIVE) | damaged(gzip.compress(ARCHIVE, mtime=0)))
def test_damaged_archives(file, content):
    file.write_bytes(content)
    with suppress(hl.InputError):
        assert_consistent(flatten(read_workspace(file, signal="signal")))
