"""A grid's points against workspaces that were patched by the jsonpatch library."""

import json
import pickle

import jsonpatch
import pytest
from support.workspace_specs import EXAMPLES, assert_same_flat, example, patchset_for
from support.workspace_strategies import modifier

import heplimits as hl
from heplimits.models.workspace.flatten import flatten
from heplimits.models.workspace.grids import read_grid
from heplimits.models.workspace.reading import read_workspace

BACKGROUND = example("grid-background")
SIGNAL = {
    "name": "a_signal",
    "data": [1, 2, 3, 4],
    "modifiers": [
        modifier("mu", "normfactor"),
        modifier("a_new", "histosys", {"hi_data": [2, 3, 4, 5], "lo_data": [1, 1, 1, 1]}),
        modifier("zjets_cross_section", "histosys", {"hi_data": [2] * 4, "lo_data": [1] * 4}),
        modifier("staterror_SR", "staterror", [0.5] * 4),
    ],
}
PATCHES = {
    "own_systematics": [{"op": "add", "path": "/channels/1/samples/0", "value": SIGNAL}],
    "changed_yield": [{"op": "replace", "path": "/channels/1/samples/1/data/2", "value": 1}],
    "removed_channel": [{"op": "remove", "path": "/channels/0"}],
    "removed_modifier": [{"op": "remove", "path": "/channels/1/samples/0/modifiers/1"}],
    "renamed_channel": [
        {"op": "replace", "path": f"/{key}/0/name", "value": "Z"}
        for key in ("channels", "observations")
    ],
    "empty": [],
}


def assert_points_equal_jsonpatch(grid, background, points):
    for point in points:
        expected = flatten(read_workspace(jsonpatch.apply_patch(background, point.patch)))
        assert_same_flat(grid.background.with_signal(point)[1], expected)


def test_points_may_change_anything():
    grid = read_grid(BACKGROUND, patchset_for(BACKGROUND, **PATCHES))
    assert_points_equal_jsonpatch(grid, BACKGROUND, grid.points * 2)


@pytest.mark.parametrize("name", ["1lbb-simplified", "sbottom-a", "3l-offshell"])
def test_published_grids(shared, name):
    folder = shared / "workspaces" / name
    grid = read_grid(folder / "BkgOnly.json", folder / "patchset.json")
    background = json.loads((folder / "BkgOnly.json").read_text())
    assert_points_equal_jsonpatch(grid, background, grid.points[::50])


def test_after_pickling_only_the_signal_is_flattened():
    grid = read_grid(EXAMPLES / "grid-background.json", EXAMPLES / "grid-patchset.json")
    assert grid.labels == ("m_stop", "m_neutralino")
    background, point = (pickle.loads(pickle.dumps(x)) for x in (grid.background, grid.points[1]))
    assert (point.name, point.values) == ("stop_400_100", (400, 100))
    workspace, flat = background.with_signal(point)
    samples = [sample for channel in workspace.channels for sample in channel.samples]
    assert [one.name for one in samples if one not in background.flat_samples] == ["signal"]
    assert_same_flat(pickle.loads(pickle.dumps(flat)), flatten(workspace))


def test_a_bad_point_fails_alone():
    short = [{"op": "add", "path": "/channels/0/samples/-", "value": SIGNAL}]
    patches = {"short": short, "lost": [{"op": "remove", "path": "/x"}], "junk": 3, "good": []}
    grid = read_grid(BACKGROUND, patchset_for(BACKGROUND, **patches))
    for point, message in zip(grid.points, ["length 4", "'lost'", "'junk'"], strict=False):
        with pytest.raises(hl.InputError, match=message):
            grid.background.with_signal(point)
    assert_points_equal_jsonpatch(grid, BACKGROUND, grid.points[3:])


def test_a_point_may_mend_the_background():
    path = "/channels/1/samples/0/modifiers/1/data/lo"
    broken = jsonpatch.apply_patch(BACKGROUND, [{"op": "replace", "path": path, "value": 0}])
    mend = [{"op": "replace", "path": path, "value": 0.9}]
    grid = read_grid(broken, patchset_for(broken, mended=mend, unchanged=[]))
    assert_points_equal_jsonpatch(grid, broken, grid.points[:1])
    with pytest.raises(hl.InputError, match="ttbar_extrapolation"):
        grid.background.with_signal(grid.points[1])


def test_a_patch_applies_to_every_point():
    grid = read_grid(BACKGROUND, example("grid-patchset"), patch=PATCHES["removed_channel"])
    assert list(grid.background.with_signal(grid.points[0])[1].channels) == ["SR"]


def test_mistakes_of_the_whole_grid_are_refused_at_once():
    with pytest.raises(hl.InputError, match="needs a patchset"):
        read_grid(BACKGROUND)
    with pytest.raises(hl.InputError, match="no measurement"):
        read_grid(BACKGROUND, example("grid-patchset"), measurement="other")
