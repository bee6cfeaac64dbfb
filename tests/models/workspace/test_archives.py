"""Archives laid out in the ways that experiments publish them."""

import gzip
import tarfile

import pytest
from support.workspace_specs import archive_of, example, patchset_for

import heplimits as hl
from heplimits.models.workspace.grids import read_grid
from heplimits.models.workspace.reading import read_workspace
from heplimits.models.workspace.saving import to_dict

A, B = example("counting"), example("shape")
FOR_A, FOR_B = patchset_for(A, a=[]), patchset_for(B, b=[])


@pytest.fixture
def pack(tmp_path):
    def write(content):
        path = tmp_path / "likelihoods.tar.gz"
        path.write_bytes(gzip.compress(content))
        return path

    return write


def test_one_region_needs_no_name(pack):
    files = {"README.md": b"#", "._patchset.json": b"\0", "patchset.json": FOR_A, "BkgOnly.json": A}
    path = pack(archive_of(files))
    assert [point.name for point in read_grid(path).points] == ["a"]
    assert to_dict(read_workspace(path, signal="a")) == A


@pytest.mark.parametrize(
    "names",
    [
        ["./x/A/BkgOnly.json", "./x/A/patchset.json", "./x/B/BkgOnly.json", "./x/B/patchset.json"],
        ["A_bkgonly.json", "A_patchset.json", "B_bkgonly.json", "B_patchset.json"],
        ["x/on.json", "x/patchset_A.json", "y/off.json", "x/patchset_B.json"],
    ],
)
def test_regions_are_chosen_by_name_and_backgrounds_by_digest(pack, names):
    path = pack(archive_of(dict(zip(names, [A, FOR_A, B, FOR_B], strict=True))))
    assert to_dict(read_grid(path, region="A").background.workspace) == A
    assert to_dict(read_workspace(path, region="B", signal="b")) == B
    for region in (None, "C"):
        with pytest.raises(hl.InputError, match="from 'A', 'B'"):
            read_grid(path, region=region)


def header(size, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo("patchset.json")
    member.size, member.type = size, kind
    return member.tobuf(tarfile.GNU_FORMAT)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (archive_of({"BkgOnly.json": A}), "no JSON file with 'patchset'"),
        (archive_of({"BkgOnly.json": B, "patchset.json": FOR_A}), "not hold the background"),
        (archive_of({"BkgOnly.json": B, "patchset.json": FOR_A})[:1000], "damaged"),
        (header(10**10), "too many bytes"),
        (header(10**9, tarfile.GNUTYPE_LONGNAME), "too many bytes in one entry"),
        (header(0) * 10_001, "too many files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_archives(pack, content, message):
    with pytest.raises(hl.InputError, match=message):
        read_grid(pack(content))
