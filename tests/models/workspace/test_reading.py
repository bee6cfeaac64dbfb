"""Every way in which a workspace, a patch or a patchset can be given."""

import codecs
import gzip
import io
import json

import jsonpatch
import numpy as np
import pyhf
import pytest
from support.workspace_specs import EXAMPLES, example, patchset_for

import heplimits as hl
from heplimits.models.workspace import sizes
from heplimits.models.workspace.flatten import flatten
from heplimits.models.workspace.patchsets import digest
from heplimits.models.workspace.reading import read_workspace
from heplimits.models.workspace.saving import to_dict

CONTENT = (EXAMPLES / "shape.json").read_bytes()
BACKGROUND, PATCHSET = EXAMPLES / "grid-background.json", EXAMPLES / "grid-patchset.json"


@pytest.mark.parametrize(
    "content",
    [
        CONTENT,
        codecs.BOM_UTF8 + CONTENT,
        CONTENT.replace(b"\n", b"\r\n"),
        CONTENT.decode().encode("utf-16"),
        gzip.compress(codecs.BOM_UTF8 + CONTENT),
    ],
    ids=["plain", "bom", "crlf", "utf-16", "gzip"],
)
def test_files_and_standard_input(content, tmp_path, monkeypatch):
    path = tmp_path / "workspace"
    path.write_bytes(content)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    for source in (path, str(path), "-"):
        assert to_dict(read_workspace(source)) == example("shape")


def test_objects_are_copied_and_may_hold_arrays():
    spec = example("shape")
    assert to_dict(read_workspace(pyhf.Workspace(spec))) == spec
    spec["observations"][0]["data"] = np.array(spec["observations"][0]["data"])
    spec["channels"][0]["samples"][0]["data"][0] = np.float64(820)
    workspace = read_workspace(spec)
    spec["channels"][0]["samples"][0]["data"][1] = 0
    assert to_dict(workspace) == example("shape")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is empty"),
        (b'{\n"channels": [],\n}', "not valid JSON: .*line [23]"),
        (b"[" * 100_000, "nested too deeply"),
        (b"[]", "expected `object`, got `array`"),
        (gzip.compress(CONTENT)[:-20], "cannot read"),
        (CONTENT.replace(b'"CR"', rb'"\ud800"'), "not valid JSON"),
        (CONTENT.replace(b"820.0", b"NaN"), "channel 'CR', sample 'ttbar', bin 0: found nan"),
        (CONTENT.replace(b"820.0", b"1e999"), "channel 'CR', sample 'ttbar', bin 0: found inf"),
        (PATCHSET.read_bytes(), "is a patchset"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(content, message, tmp_path):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(hl.InputError, match=message):
        flatten(read_workspace(tmp_path / "bad.json"))


@pytest.mark.parametrize("source", ["absent.json", EXAMPLES, "a\0b", 3, None, {"a": object()}])
def test_bad_sources(source):
    with pytest.raises(hl.InputError):
        read_workspace(source)


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_CONTAINERS", "MOST_VALUES"])
def test_size_limits_count_decompressed_content(limit, tmp_path, monkeypatch):
    monkeypatch.setattr(sizes, "MOST_CONTAINERS", 50_000)
    monkeypatch.setattr(sizes, limit, 10_000)
    (tmp_path / "large.gz").write_bytes(gzip.compress(b"[" + b"[]," * 20_000 + b"[]]"))
    with pytest.raises(hl.InputError, match="the limit is 10,000"):
        read_workspace(tmp_path / "large.gz")


def test_patches_in_every_form_apply_in_order(tmp_path):
    first = [{"op": "replace", "path": "/observations/0/data/0", "value": 7}]
    second = [{"op": "copy", "from": "/observations/0/data/0", "path": "/observations/0/data/-"}]
    (tmp_path / "first.json").write_text(json.dumps(first))

    def counts(patch):
        return read_workspace(example("counting"), patch=patch).observations[0].data

    for one in (first, jsonpatch.JsonPatch(first), tmp_path / "first.json"):
        assert counts(one) == counts([one]) == [7]
        assert counts((one, second)) == [7, 7]
        assert counts([second, one]) == [7, 53]
    assert counts([]) == [53]


@pytest.mark.parametrize("measurement", [None, "fixed_lumi"])
def test_a_patch_reaches_the_settings_as_in_pyhf(measurement):
    spec = example("all-modifiers")
    patch = [
        {"op": "add", "path": "/parameters/-", "value": {"name": "mu", "inits": [2.5]}},
        {"op": "copy", "from": "/parameters/0/bounds/0/1", "path": "/parameters/0/inits/0"},
        {"op": "remove", "path": "/parameters/0/inits/1"},
    ]
    workspace = read_workspace(spec, patch=patch, measurement=measurement)
    model = pyhf.Workspace(spec).model(measurement_name=measurement, patches=[patch])
    initial = flatten(workspace, measurement=measurement).parameters.initial
    assert initial.tolist() == model.config.suggested_init()


def test_patchsets_in_every_form_equal_pyhf():
    theirs = pyhf.PatchSet(example("grid-patchset"))
    expected = dict(theirs.apply(example("grid-background"), "stop_600_100"))
    for background in (BACKGROUND, pyhf.Workspace(example("grid-background"))):
        for patchset in (PATCHSET, example("grid-patchset"), theirs):
            workspace = read_workspace(background, patchset=patchset, signal="stop_600_100")
            assert to_dict(workspace) == expected


@pytest.mark.parametrize("algorithm", ["md5", "sha256"])
def test_the_digest_is_that_of_pyhf(algorithm):
    document = {"b": [1, 1.0, 1e-7, 1e22], "a": "τ"}
    assert digest(document, algorithm) == pyhf.utils.digest(document, algorithm)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (EXAMPLES / "shape.json", {"patchset": PATCHSET, "signal": "stop_400_0"}, "another back"),
        (BACKGROUND, {"patchset": PATCHSET, "signal": "stp_600_100"}, "nearest are 'stop_600_100'"),
        (BACKGROUND, {"patchset": PATCHSET}, "needs the name of a signal"),
        (BACKGROUND, {"signal": "stop_400_0"}, "no patchset"),
        (BACKGROUND, {"region": "A"}, "not an archive"),
        (BACKGROUND, {"patch": PATCHSET}, "is a patchset"),
    ],
)
def test_options_that_do_not_go_together(source, options, message):
    with pytest.raises(hl.InputError, match=message):
        read_workspace(source, **options)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"name": "a"}, "two signals have the name 'a'"),
        ({"values": [0]}, "two signals have the values"),
        ({"values": [1, 2]}, "'b' has 2 values for 1 labels"),
        ({"values": [float("nan")]}, "not finite"),
    ],
)
def test_bad_patchsets(metadata, message):
    patchset = patchset_for(example("counting"), a=[], b=[])
    patchset["patches"][1]["metadata"] |= metadata
    with pytest.raises(hl.InputError, match=message):
        read_workspace(example("counting"), patchset=patchset, signal="a")
