from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

import heplimits as hl
from heplimits.cli.main import main

EXAMPLES = Path(__file__).parents[2] / "workspaces"
SIGNATURES = {"pdf": b"%PDF", "png": b"\x89PNG", "svg": b"<?xml"}
QUICK = "--calculator asymptotic"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    edges = np.linspace(0, 10, 21)
    counts = np.round(30 + 100 * np.diff(stats.norm.cdf(edges, 5, 0.8)))
    np.savetxt("peak.csv", np.column_stack([edges[:-1], edges[1:], counts]), delimiter=",")

    def run(line):
        words = [str(EXAMPLES / word) if word.endswith(".json") else word for word in line.split()]
        return CliRunner().invoke(main, words, catch_exceptions=False)

    return run


@pytest.mark.parametrize("kind", SIGNATURES)
def test_the_same_plot_gives_the_same_file(tmp_path, kind):
    paths = tmp_path / f"a.{kind}", tmp_path / f"b.{kind.upper()}"
    for path in paths:
        hl.plot.errorbars(([1, 2], range(3))).save(path)
    first, second = (path.read_bytes() for path in paths)
    assert first.startswith(SIGNATURES[kind])
    assert first == second
    assert b"/Type3" not in first


@pytest.mark.parametrize(
    "line",
    [
        "count 3 -b 2",
        "count 3 --method cls --plot-style cms",
        "fit shape.json",
        "cls counting.json --calculator toys --toys 200",
        f"limit counting.json {QUICK}",
        "limit counting.json --method bayes",
        f"significance counting.json {QUICK}",
        f"interval counting.json {QUICK}",
        "scan counting.json",
        f"coverage counting.json --values 1,2 --toys 100 {QUICK}",
        f"gof shape.json {QUICK}",
        "yields shape.json",
        "impacts counting.json",
        "peak peak.csv",
        f"peak peak.csv --masses 4,5,6 --fixed sigma=0.8 --global-toys 20 {QUICK}",
        f"peak peak.csv --masses 4,5,6 --fixed sigma=0.8 --global-toys 20 --no-limits {QUICK}",
    ],
)
def test_commands_draw_their_result_and_still_print_it(run, line):
    done = run(f"{line} --json --plot figure.svg")
    assert done.exit_code == 0, done.stderr
    assert done.stdout.startswith("{")
    assert Path("figure.svg").read_bytes().startswith(SIGNATURES["svg"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--plot figure.jpg", ".pdf, .png or .svg"),
        ("--plot nowhere/figure.pdf", "missing or read-only"),
        ("--plot-style CMS", "goes with --plot"),
    ],
)
def test_a_bad_file_is_refused_before_the_work(run, options, message):
    done = run(f"count 3 {options}")
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr
