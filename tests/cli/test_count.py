"""``heplimits count``."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from heplimits.cli.main import main


def run(line):
    return CliRunner().invoke(main, ["count", *line.split()])


def test_the_main_methods_side_by_side():
    printed = run("3 --background 3").stdout
    rows = {line.split()[0]: line for line in printed.splitlines()}
    assert "[0, 4.425]" in rows["feldman-cousins"]
    assert "[0, 4.754]" in rows["central"]
    assert "[0, 4.362]" in rows["bayes"]
    assert "degree of belief" in rows["bayes"]


def test_json_has_the_default_method_on_top_and_the_others_beside_it():
    found = json.loads(run("0 --background 3 --json").stdout)
    top = [found[key] for key in ("lower", "upper", "empty", "cl", "method")]
    assert top == [0, pytest.approx(1.0783, abs=1e-4), False, 0.9, "feldman-cousins"]
    assert found["methods"]["central"]["empty"] is True


@pytest.mark.parametrize(
    ("line", "lower", "upper"),
    [
        ("1 -b 4.1 --efficiency 0.68 --method bayes", 0, 4.0169),
        ("0 --method upper --cl 0.95", 0, 2.9957),
        ("2 -b 4 --method profile --delta 0.5", 0, 0.90993),
        ("1 --method bayes-upper --prior -1", 0, 2.3026),
        ("0 --method bayes-upper --prior jeffreys", 0, 1.35277),
        ("3 --method randomized-upper --uniform 1", 0, 6.6808),
    ],
)
def test_one_method(line, lower, upper):
    found = json.loads(run(f"{line} --json").stdout)
    assert [found["lower"], found["upper"]] == pytest.approx([lower, upper], rel=5e-5)


def test_an_open_end_is_null():
    found = json.loads(run("2 --method lower --json").stdout)
    assert (found["lower"], found["upper"]) == (pytest.approx(0.53181, abs=1e-5), None)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-1", "count must be zero or more"),
        ("2.5", "count must be a whole number"),
        ("3 --cl 90", "cl is a probability"),
        ("3 --background -1", "background must be zero or more"),
        ("3 --method magic", "feldman-cousins"),
        ("3 --prior magic", "jeffreys"),
        ("3 --delta 0.5", "need the --method"),
        ("3 --backgrond 1", "--backgrond"),
    ],
)
def test_bad_input_exits_with_2(line, message):
    result = run(line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_no_heavy_library_is_imported():
    script = (
        "import sys, heplimits as hl; from heplimits.cli.main import main;"
        "main(['count', '3'], standalone_mode=False);"
        "hl.gaussian.interval; hl.distribution.interval; print(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    heavy = {"numba", "pyhf", "scipy.stats", "scipy.optimize", "matplotlib", "rich"}
    assert heavy.isdisjoint(done.stdout.split())
