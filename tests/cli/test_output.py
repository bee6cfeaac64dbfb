"""Where a command's result goes: closed pipes, narrow encodings, and files that must survive."""

import os
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner
from conftest import ROOT

import heplimits as hl
from heplimits.cli.main import main


@pytest.fixture
def workspace(tmp_path):
    return str(shutil.copy(ROOT / "workspaces" / "counting.json", tmp_path))


def test_files_are_written_after_the_reader_has_left(workspace, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "heplimits", "pulls", workspace, "--csv", tmp_path / "a.csv"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert done.returncode == 0, done.stderr
    assert "efficiency" in (tmp_path / "a.csv").read_text()


def test_a_name_that_the_terminal_cannot_show_is_spelt_out():
    text = (ROOT / "workspaces" / "counting.json").read_text().replace("efficiency", r"\u03b5")
    finished = CliRunner(charset="latin-1").invoke(main, ["fit", "-"], input=text)
    assert r"\u03b5" in finished.stdout


def test_a_failed_export_loses_neither_the_result_nor_the_old_file(
    workspace, tmp_path, monkeypatch
):
    def fail(*_):
        raise hl.ComputationError("no export")

    monkeypatch.setattr(hl.report, "csv", fail)
    (old := tmp_path / "old.csv").write_text("old")
    finished = CliRunner().invoke(main, ["pulls", workspace, "--csv", str(old)])
    assert (finished.exit_code, old.read_text()) == (1, "old")
    assert "efficiency" in finished.stdout


@pytest.mark.parametrize(("command", "option"), [("pulls", "--csv"), ("report", "-o")])
def test_an_input_is_never_overwritten(workspace, command, option):
    finished = CliRunner().invoke(main, [command, workspace, option, workspace])
    assert finished.exit_code == 2
    assert "an input" in finished.stderr


def test_help_cuts_no_summary_short():
    assert "...\n" not in CliRunner().invoke(main, ["--help"]).stdout.partition("Commands:")[2]
