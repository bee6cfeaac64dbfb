"""Patches on records against the jsonpatch library on plain JSON."""

import copy

import jsonpatch
import jsonpointer
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.workspace_specs import example, places

import heplimits as hl
from heplimits.models.workspace.patching import apply_patch, to_operations
from heplimits.models.workspace.reading import read_workspace
from heplimits.models.workspace.saving import to_dict


def patched(workspace, patch):
    return apply_patch(workspace, to_operations(patch, "the patch"), "the patch")


def keys_of(path):
    return [part for part in path.split("/") if not part.isdigit()]


def draw_operation(draw, document):
    """An operation between two places of one kind, which most often leaves the form valid."""
    paths = places(document)
    depth = draw(st.sampled_from(sorted({path.count("/") for path in paths})))
    path = draw(st.sampled_from([one for one in paths if one.count("/") == depth]))
    origin = draw(st.sampled_from([one for one in paths if keys_of(one) == keys_of(path)]))
    in_list = path[-1].isdigit()
    op = draw(st.sampled_from(["add", "replace", "copy", "test"] + ["move", "remove"] * in_list))
    value = jsonpointer.resolve_pointer(document, path if op == "test" else origin)
    return {"op": op, "path": path, "from": origin, "value": copy.deepcopy(value)}


@settings(max_examples=150)
@given(st.data())
def test_any_patch_equals_jsonpatch_and_changes_no_input(data):
    expected = example("all-modifiers")
    workspace, patch = read_workspace(expected), []
    for _ in range(data.draw(st.integers(1, 5))):
        operation = draw_operation(data.draw, expected)
        try:
            after = jsonpatch.apply_patch(expected, [copy.deepcopy(operation)])
            read_workspace(after)
        except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException, hl.InputError):
            with pytest.raises(hl.InputError):
                patched(workspace, [*patch, operation])
        else:
            expected, patch = after, [*patch, operation]
    before = copy.deepcopy(patch)
    assert to_dict(patched(workspace, patch)) == expected
    assert to_dict(workspace) == example("all-modifiers")
    assert patch == before


def test_a_workspace_may_be_invalid_between_operations():
    patch = [
        {"op": "move", "from": "/channels/0", "path": "/spare"},
        {"op": "add", "path": "/spare/samples/0/a~1b", "value": 1},
        {"op": "move", "from": "/spare/samples/0/a~1b", "path": "/spare/samples/0/data/-"},
        {"op": "move", "from": "/spare", "path": "/channels/-"},
    ]
    expected = jsonpatch.apply_patch(example("shape"), patch)
    assert to_dict(patched(read_workspace(example("shape")), patch)) == expected


@pytest.mark.parametrize("op", ["add", "replace"])
def test_the_whole_workspace_can_be_replaced(op):
    patch = [
        {"op": "test", "path": "", "value": example("shape")},
        {"op": op, "path": "", "value": example("counting")},
    ]
    assert to_dict(patched(read_workspace(example("shape")), patch)) == example("counting")


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ([{"op": "remove", "path": "/channels/5"}], "operation 0 .*/channels/5.* no such place"),
        ([{"op": "add", "path": "/channels/3", "value": 1}], "no such place"),
        ([{"op": "replace", "path": "/channels/-", "value": 1}], "no such place"),
        ([{"op": "replace", "path": "/other", "value": 1}], "no such place"),
        ([{"op": "remove", "path": "/channels/-1"}], "no such place"),
        ([{"op": "move", "from": "/channels", "path": "/channels/0"}], "no such place"),
        ([{"op": "test", "path": "/version", "value": 1}], "does not hold that value"),
        ([{"op": "add", "path": "/a"}], "needs the key 'value'"),
        ([{"op": "move", "path": "/a"}], "needs the key 'from'"),
        ([{"op": "remove", "path": "/version"}], "after the patch: .*`version`"),
        ([{"op": "remove", "path": "/a" * 33}], "levels of nesting"),
        ([{"op": "copy", "from": "/channels", "path": "/channels/-"}] * 60, "bytes copied"),
        ([{"op": "remove", "path": "/a"}] * 100_001, "too many operations"),
    ],
)
def test_bad_patches(patch, message):
    with pytest.raises(hl.InputError, match=message):
        patched(read_workspace(example("shape")), patch)
