"""The Bayesian options of ``heplimits limit`` and ``heplimits interval``."""

import json

import pytest
from click.testing import CliRunner
from support import small_workspaces

import heplimits as hl
from heplimits.cli.main import main

WORKSPACE = small_workspaces.one_channel(1, 1.5, 2)


def run(command, options):
    arguments = [command, "-", "--json", *options.split()]
    return CliRunner().invoke(main, arguments, input=json.dumps(WORKSPACE))


def test_limit():
    found = json.loads(run("limit", "--method bayes --cl 0.9 --prior-range 0 30").stdout)
    assert found["observed"] == pytest.approx(4.1262, abs=5e-5)
    assert (found["prior"], len(found["expected"])) == ("flat on [0, 30]", 5)


def test_interval():
    found = json.loads(run("interval", "--method bayes-central --prior 0.5").stdout)
    exact = hl.poisson.interval(
        2, background=1.5, method="bayes-central", prior=0.5, cl=found["cl"]
    )
    assert [found["lower"], found["upper"]] == pytest.approx([exact.lower, exact.upper], rel=1e-4)


def test_across_priors():
    found = json.loads(run("limit", "--method bayes --across-priors").stdout)["results"]
    exact = [
        hl.poisson.interval(2, background=1.5, method="bayes-upper", prior=power, cl=0.95).upper
        for power in (0, -0.5, 0.5)
    ]
    assert [one["observed"] for one in found] == pytest.approx(exact, rel=1e-4)


@pytest.mark.parametrize(("prior", "status"), [("log-uniform", 2), ("-1", 1)])
def test_a_prior_without_a_posterior(prior, status):
    done = run("limit", f"--method bayes --prior {prior}")
    assert (done.exit_code, done.stdout) == (status, "")
    assert "prior" in done.stderr
