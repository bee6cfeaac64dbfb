"""What all the workspace commands share: sources, blinding, JSON and exit statuses."""

import json

import pytest
from click.testing import CliRunner
from conftest import ROOT
from support.small_workspaces import one_channel, two_bin

import heplimits as hl
from heplimits.cli.main import main

ASYMPTOTIC = ["--calculator", "asymptotic"]
EXAMPLES = ROOT / "workspaces"


def run(*arguments, spec=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=json.dumps(spec or two_bin()))


def answer(*arguments, spec=None):
    finished = run(*arguments, "--json", spec=spec)
    assert finished.exit_code == 0, finished.output
    return json.loads(finished.stdout)


def test_json_of_each_command():
    """The values are those of pyhf's documentation, and of its fits at a tight tolerance."""
    fit = answer("fit", "-", "--minos", "mu")
    assert fit["twice_nll"] == pytest.approx(24.98393521)
    assert fit["mle_parameters"]["uncorr"] == pytest.approx([1.0030512, 0.96266961], abs=1e-4)
    assert fit["minos"]["mu"]["at_lower_bound"]
    assert fit["valid"]
    cls = answer("cls", "-", *ASYMPTOTIC)
    assert [cls["CLs_obs"], cls["CLs_exp"][2]] == pytest.approx([0.052515, 0.064455], rel=1e-4)
    assert answer("limit", "-", *ASYMPTOTIC)["observed"] == pytest.approx(1.011572)
    assert answer("significance", "-", *ASYMPTOTIC)["p_value"] == 0.5
    assert answer("interval", "-")["upper"] == pytest.approx(fit["minos"]["mu"]["upper"])
    assert answer("scan", "-", "--values", "0,1")["delta_twice_nll"] == pytest.approx([0, 3.938245])


@pytest.mark.parametrize("command", ["fit", "cls", "limit", "significance", "interval", "scan"])
def test_tables_name_the_poi(command):
    finished = run(command, "-")
    assert finished.exit_code == 0
    assert "mu" in finished.stdout


def test_patchset_and_blinding():
    background, patchset = EXAMPLES / "grid-background.json", EXAMPLES / "grid-patchset.json"
    signal = json.loads(patchset.read_text())["patches"][5]["metadata"]["name"]
    source = [background, "--patchset", patchset, "--signal", signal]
    blind = answer("limit", *source, "--asimov", *ASYMPTOTIC)
    assert blind["observed"] == pytest.approx(blind["expected"][2])
    model = hl.load(background, patchset=patchset, signal=signal)
    injected = answer("fit", *source, "--asimov", 1.5, "--fit-channel", next(iter(model.channels)))
    assert injected["mle_parameters"][model.poi] == pytest.approx([1.5])


def test_fixed():
    assert answer("fit", "-", "--fixed", "mu=1")["twice_nll"] == pytest.approx(28.92218013)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["limit", "missing.json"], 2, "missing.json"),
        (["limit", "-", "--cl", "95"], 2, "probability"),
        (["fit", "-", "--minos", "nu"], 2, "no parameter 'nu'"),
        (["fit", "-", "--fixed", "mu"], 2, "NAME=VALUE"),
        (["fit", "-", "--fit-channel", "SR"], 2, "--asimov"),
        (["cls", "-", "--test-poi", "nan"], 2, "test_poi"),
        (["limit", "-", "--hard-bound", *ASYMPTOTIC], 1, "hard bound"),
    ],
)
def test_failures_are_messages(arguments, status, message):
    finished = run(*arguments, spec=one_channel(0.2, 15, 14))
    assert (finished.exit_code, finished.stdout) == (status, "")
    assert message in finished.stderr


def test_minos_without_a_name_covers_every_free_parameter():
    assert set(answer("fit", "-", "--minos")["minos"]) == {"mu", "uncorr[0]", "uncorr[1]"}
