"""The commands region, coverage and gof give what their functions do."""

import json

import pytest
from click.testing import CliRunner
from support.small_workspaces import two_bin

import heplimits as hl
from heplimits.cli.main import main


def run(line):
    return CliRunner().invoke(main, line.split(), input=json.dumps(two_bin()))


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("region - -y uncorr[0]", lambda model: hl.region(model, "mu", "uncorr[0]")),
        (
            "region - -x uncorr[1] -y mu --cl 0.9 --calculator toys --toys 200 --points 8 --seed 3",
            lambda model: hl.region(
                model, "uncorr[1]", "mu", cl=0.9, calculator="toys", toys=200, points=8, seed=3
            ),
        ),
        (
            "region - -y uncorr[0] --method bayes --prior sqrt",
            lambda model: hl.region(model, "mu", "uncorr[0]", method="bayes", prior="sqrt"),
        ),
        (
            "coverage - --values 0,1 --delta 0.8 --toys 300 --truth uncorr[0]=1.1",
            lambda model: hl.coverage(model, [0, 1], delta=0.8, toys=300, truth={"uncorr[0]": 1.1}),
        ),
        (
            "gof - --fixed mu=0 --calculator asymptotic",
            lambda model: hl.goodness_of_fit(
                model.with_parameters(fixed={"mu": 0}), calculator="asymptotic"
            ),
        ),
        ("gof -", hl.goodness_of_fit),
    ],
)
def test_json_and_table(line, call):
    expected = call(hl.load(two_bin()))
    assert json.loads(run(f"{line} --json").stdout) == expected.to_dict()
    assert run(line).stdout == f"{expected}\n"


@pytest.mark.parametrize("line", ["region - -y uncorr[0]", "coverage - --values 0,1 --toys 50"])
def test_plot(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(f"{line} --plot plot.png").exit_code == 0
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("region - -y uncorr", "one value to a bin"),
        ("region - -y uncorr[0] --cl 68,95", "probability"),
        ("coverage - --values 0:1", "numbers with commas"),
        ("coverage - --values 1 --method cls --delta 1", "delta"),
        ("gof - --toys 0", "toys must be"),
    ],
)
def test_bad_input_exits_with_2(line, message):
    finished = run(line)
    assert finished.exit_code == 2
    assert message in finished.stderr
