"""The commands for grids, diagnostics and the report."""

import csv
import gzip
import inspect
import json

import pytest
from click.testing import CliRunner
from support.analyses import GRID, counting_grid, hostile, linear
from support.workspace_specs import EXAMPLES, archive_of, example

import heplimits as hl
from heplimits.cli.main import main

SHAPE = EXAMPLES / "shape.json"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, document=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=json.dumps(document))


def answer(*arguments, document=None):
    finished = run(*arguments, "--json", document=document)
    assert finished.exit_code == 0, finished.output
    return json.loads(finished.stdout)


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        (["inspect"], {}),
        (["pulls"], {}),
        (["correlations", "--threshold", "0.5"], {"threshold": 0.5}),
        (["impacts", "--method", "covariance"], {"method": "covariance"}),
        (["breakdown", "--group", "a=jet*, wjets*"], {"groups": {"a": ["jet*", "wjets*"]}}),
        (["yields", "--control-channel", "CR"], {"control_channels": ["CR"]}),
    ],
)
def test_a_command_gives_what_its_function_does(arguments, options):
    result = getattr(hl, arguments[0])(hl.load(SHAPE), **options)
    assert answer(*arguments, SHAPE) == result.to_dict()
    assert run(*arguments, SHAPE).stdout == f"{result}\n"


@pytest.mark.parametrize(
    "name", ["grid", "report", "pulls", "correlations", "impacts", "breakdown", "yields"]
)
def test_every_keyword_is_an_option(name):
    keywords = inspect.signature(hl.analyse if name == "report" else getattr(hl, name)).parameters
    wanted = {key for key, item in keywords.items() if item.kind is item.KEYWORD_ONLY}
    flags = {flag for option in main.get_command(None, name).params for flag in option.opts}
    missing = {key for key in wanted if "--" + key.replace("_", "-") not in flags}
    assert missing <= {"client", "inputs", "context", "fit_channels"}


def test_a_grid_as_json_csv_and_a_plot(tmp_path):
    found = answer("grid", *GRID, "--limits", "--csv", "grid.csv", "--plot", "grid.svg")
    assert found == hl.grid(*GRID, limits=True, contour=True).to_dict()
    assert {"name", "values", "CLs_obs", "CLs_exp", "calculator"} <= set(found["points"][0])
    rows = csv.DictReader((tmp_path / "grid.csv").read_text().splitlines())
    assert [float(row["CLs_obs"]) for row in rows] == [one["CLs_obs"] for one in found["points"]]
    assert "<svg" in (tmp_path / "grid.svg").read_text()


def test_a_grid_from_an_archive_with_a_selection(tmp_path):
    files = {"BkgOnly.json": example("grid-background"), "patchset.json": example("grid-patchset")}
    (tmp_path / "record.tar.gz").write_bytes(gzip.compress(archive_of(files)))
    points = answer("grid", "record.tar.gz", "--select", "m_stop-m_neutralino=200")["points"]
    assert [one["values"][0] - one["values"][1] for one in points] == [200] * 5
    assert [path.name for path in tmp_path.iterdir()] == ["record.tar.gz"]


def test_a_grid_with_a_failed_point_succeeds_and_says_so(tmp_path):
    background, patchset = counting_grid(100, 100.0, {(1, 1): 5.0, (2, 1): 9.0})
    patchset["patches"][0]["patch"] = []
    (tmp_path / "patchset.json").write_text(json.dumps(patchset))
    finished = run("grid", "-", "patchset.json", "--json", document=background)
    assert (finished.exit_code, finished.stderr) == (0, "heplimits: 1 of 2 points failed\n")
    assert ["error" in point for point in json.loads(finished.stdout)["points"]] == [True, False]


@pytest.mark.parametrize("name", ["pulls", "correlations", "impacts", "yields"])
def test_odd_names_are_drawn_and_exported(name, tmp_path):
    answer(name, "--plot", "a.svg", "--latex", "a.tex", "--csv", "a.csv", document=hostile())
    assert all((tmp_path / f"a.{ending}").stat().st_size for ending in ("svg", "tex", "csv"))


def test_a_limit_is_exported(tmp_path):
    found = answer("limit", SHAPE, "--csv", "limit.csv")
    (row,) = csv.DictReader((tmp_path / "limit.csv").read_text().splitlines())
    assert (row["parameter"], float(row["limit_obs"])) == ("mu", found["observed"])


def test_a_blind_report_shows_no_observation(tmp_path):
    (tmp_path / "search.json").write_text(json.dumps(linear(987654, 10.0, 100.0, a=5.0)))
    found = answer("report", "search.json", "--asimov", "--method", "cls", "-o", "blind.html")
    page = (tmp_path / "blind.html").read_text(encoding="utf-8")
    assert found["settings"]["asimov"] == 0
    assert found["inputs"][0]["sha256"] in page
    assert "for Asimov data" in page
    assert "987654" not in page + json.dumps(found)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["grid", GRID[0]], "needs a patchset"),
        (["grid", *GRID, "--select", "m_stop"], "LABEL=VALUE"),
        (["grid", *GRID, "--select", "m_stop=1"], "no point has m_stop = 1"),
        (["grid", *GRID, "--x", "mass"], "no label 'mass'"),
        (["grid", *GRID, "--csv", "missing/grid.csv"], "cannot write"),
        (["grid", SHAPE, GRID[1]], "digest"),
        (["breakdown", SHAPE, "--group", "jets"], "NAME=PATTERN"),
        (["yields", SHAPE, "--control-channel", "cr"], "no channel 'cr'"),
        (["impacts", GRID[0]], "background-only"),
        (["report", SHAPE, "-o", "."], "it is a folder"),
        (["report", SHAPE, "--method", "fc"], "no method 'fc'"),
    ],
)
def test_bad_input(arguments, message, tmp_path):
    finished = run(*arguments)
    assert (finished.exit_code, finished.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert message in finished.stderr
