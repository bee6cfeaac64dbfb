"""The calculators and methods, as options of cls, limit, significance and interval."""

import inspect
import json

import pytest
from click.testing import CliRunner

import heplimits as hl
from heplimits.cli.main import main

CALLS = {
    "cls": hl.cls,
    "limit": hl.upper_limit,
    "significance": hl.significance,
    "interval": hl.interval,
}
MODEL = hl.counting(5, 2.0, 1.5, background_error=0.3)


def run(*arguments, model=MODEL):
    return CliRunner().invoke(main, list(arguments), input=json.dumps(model.to_dict()))


def answer(*arguments, model=MODEL):
    finished = run(*arguments, "--json", model=model)
    assert finished.exit_code == 0, finished.output
    return json.loads(finished.stdout)


@pytest.mark.parametrize("command", CALLS)
def test_every_keyword_is_an_option(command):
    keywords = set(inspect.signature(CALLS[command]).parameters) - {"model", "client"}
    shown = run(command, "--help").stdout
    assert [name for name in keywords if f"--{name.replace('_', '-')} " not in shown] == []


@pytest.mark.parametrize("command", CALLS)
def test_the_command_gives_what_the_function_does(command):
    found = answer(command, "--calculator=hybrid", "--toys=200", "--seed=3", "--progress")
    assert found == CALLS[command](MODEL, calculator="hybrid", toys=200, seed=3).to_dict()
    assert (found["calculator"], found["seed"]) == ("hybrid", 3)


def test_the_default_says_what_ran_and_why():
    found = answer("cls", "--test-poi=4")
    assert found["calculator"] == "toys"
    assert 0 < found["CLs_obs_error"] <= 0.02 * found["CLs_obs"]
    assert "events" in found["reason"]


def test_bayesian_methods():
    model, options = hl.counting(2, 1.0, 1.5), ["--method=bayes", "--cl=0.9"]
    limit = answer("limit", *options, "--prior-range", "0", "300", model=model)
    assert limit["observed"] == pytest.approx(4.1262, abs=1e-3)
    interval = answer("interval", *options, "--prior=sqrt", model=model)
    truth = hl.poisson.interval(2, background=1.5, method="bayes", prior=0.5, cl=0.9)
    assert interval["upper"] == pytest.approx(truth.upper, rel=1e-3)
    assert "1/sqrt" in run("limit", *options, "--across-priors", model=model).stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--calculator=exact"], "nuisance parameter"),
        (["--toys=-5"], "toys must be"),
        (["--prior=sqrt"], "has no prior"),
        (["--across-priors"], "--method bayes"),
        (["--checkpoint=."], "not a plain file"),
    ],
)
def test_bad_input(options, cause):
    finished = run("limit", *options)
    assert finished.exit_code == 2
    assert cause in finished.stderr
