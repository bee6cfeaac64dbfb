from pathlib import Path

import pytest
from click.testing import CliRunner

import heplimits as hl
from heplimits.cli.main import main

EXAMPLES = Path(__file__).parents[1] / "workspaces"


def test_the_installed_examples_are_those_of_the_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    listed = CliRunner().invoke(main, ["examples"]).output.split()
    copied = {Path(path).name: Path(path).read_bytes() for path in listed}
    assert copied == {path.name: path.read_bytes() for path in EXAMPLES.iterdir()}


def test_an_edited_example_is_kept(tmp_path):
    (tmp_path / "shape.json").write_text("mine")
    hl.copy_examples(tmp_path)
    assert (tmp_path / "shape.json").read_text() == "mine"


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(hl.InputError, match="cannot write the examples"):
        hl.copy_examples(tmp_path / "taken")
