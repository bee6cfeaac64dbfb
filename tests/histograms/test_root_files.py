import hist
import numpy as np
import pytest
import uproot
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import heplimits as hl
from heplimits.histograms import root_files


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("with:colon") / "spectra.root"
    mass = hist.Hist.new.Var([0, 1, 3], label="m").Weight().fill([-1, 0.5, 2, 2, 8], weight=2.0)
    with uproot.recreate(path) as file:
        file["sr/mass"] = mass
        file["plain"] = np.histogram([1, 1, 2], [0.5, 1.5, 2.5])
        file["map"] = np.histogram2d([1], [1])
    return path


def test_a_name_in_a_file_and_uproots_own_object_agree(path):
    with uproot.open(path) as file:
        sources = [f"{path}:sr/mass", f"{path}:sr/mass;1", file["sr/mass"]]
        for found in map(hl.histogram, sources):
            assert_array_equal([found.counts, found.variances], [[2, 4], [4, 8]])
            assert_array_equal(found.edges, [0, 1, 3])
            assert found.label == "m"
    assert_array_equal(hl.histogram(f"{path}:sr/mass", flow="fold").counts, [4, 6])


def test_the_only_histogram_needs_no_name(tmp_path):
    with uproot.recreate(tmp_path / "one.root") as file:
        file["h"] = np.histogram([1, 1, 2], [0.5, 1.5, 2.5])
    assert_array_equal(hl.histogram(tmp_path / "one.root").counts, [2, 1])


@pytest.mark.parametrize(
    ("name", "message"),
    [("", "holds 2 histograms"), (":mas", "'sr/mass'"), (":map", "TH2D"), (":sr", "TDirectory")],
)
def test_a_wrong_name_is_explained(path, name, message):
    with pytest.raises(hl.InputError, match=message):
        hl.histogram(f"{path}{name}")


def test_only_paths_are_read(path):
    with pytest.raises(hl.InputError, match="only local files"):
        hl.histogram(f"file://{path}:plain")


@pytest.mark.parametrize("kept", [0, 3, 90, 300])
def test_a_file_that_was_cut_short_is_refused(path, tmp_path, kept):
    (tmp_path / "cut.root").write_bytes(path.read_bytes()[:kept])
    with pytest.raises(hl.InputError, match=r"cut\.root"):
        hl.histogram(f"{tmp_path}/cut.root:plain")


def test_a_histogram_past_the_limit_is_refused_before_it_is_unpacked(path, monkeypatch):
    monkeypatch.setattr(root_files, "_MOST_OBJECT_BYTES", 100)
    with pytest.raises(hl.InputError, match="too large"):
        hl.histogram(f"{path}:plain")


@given(st.dictionaries(st.integers(0, 2500), st.integers(0, 255), min_size=1, max_size=20))
def test_a_damaged_file_gives_a_sound_histogram_or_an_input_error(path, damage):
    content = bytearray(path.read_bytes())
    for place, byte in damage.items():
        content[place] = byte
    path.with_name("damaged.root").write_bytes(content)
    try:
        found = hl.histogram(f"{path.with_name('damaged.root')}:sr/mass")
    except hl.InputError:
        return
    assert np.isfinite([found.counts, found.variances, found.widths]).all()
