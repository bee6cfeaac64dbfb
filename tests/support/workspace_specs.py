"""Small workspaces and patchsets to start a test from, and a comparison of flat workspaces."""

import io
import json
import tarfile
from pathlib import Path

import pyhf
from numpy.testing import assert_array_equal

EXAMPLES = Path(__file__).parents[2] / "workspaces"


def example(name):
    return json.loads((EXAMPLES / f"{name}.json").read_text())


def patchset_for(background, **patches):
    """A patchset with one label, and a point for each keyword."""
    return {
        "metadata": {
            "description": "",
            "digests": {"sha256": pyhf.utils.digest(background)},
            "labels": ["mass"],
            "references": {"hepdata": "ins0000000"},
        },
        "patches": [
            {"metadata": {"name": name, "values": [mass]}, "patch": patch}
            for mass, (name, patch) in enumerate(patches.items())
        ],
        "version": "1.0.0",
    }


def _arrays(flat):
    parameters, constraints = flat.parameters, flat.constraints
    return [
        *(parameters.initial, parameters.lower, parameters.upper, parameters.fixed),
        *(constraints.parameter, constraints.is_poisson, constraints.width, flat.data),
        *(*flat.cells, *flat.shifts, *flat.scalings, *flat.factors),
    ]


def assert_same_flat(one, other):
    assert (one.channels, one.samples, one.poi) == (other.channels, other.samples, other.poi)
    assert one.parameters.names == other.parameters.names
    for mine, theirs in zip(_arrays(one), _arrays(other), strict=True):
        assert_array_equal(mine, theirs)


def places(document, path=""):
    """The JSON pointer of every value within a document."""
    if not isinstance(document, dict | list):
        return []
    items = document.items() if isinstance(document, dict) else enumerate(document)
    return [
        place for key, item in items for place in (f"{path}/{key}", *places(item, f"{path}/{key}"))
    ]


def archive_of(files):
    """The bytes of a tar archive, from the name and the JSON document or bytes of each file."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, document in files.items():
            content = document if isinstance(document, bytes) else json.dumps(document).encode()
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()
