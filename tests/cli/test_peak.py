"""``heplimits peak``."""

import json
from pathlib import Path

import numpy as np
import pytest
import uproot
from click.testing import CliRunner

import heplimits as hl
from heplimits.cli.main import main

SPECTRUM = Path(__file__).parents[2] / "workspaces" / "spectrum.csv"
FIXED = "--fixed mean=125 --fixed sigma=1.7"


def run(options, source=SPECTRUM):
    return CliRunner().invoke(main, ["peak", str(source), *options.split()])


def as_json(options, source=SPECTRUM):
    done = run(f"{options} --json", source)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def test_the_options_are_those_of_the_model():
    found = as_json(
        "--signal voigt --background polynomial --degree 3 --range 105 155 --mask 140 144 "
        "--fixed gamma=0.5 --bounds sigma=,4 --constraints mean=125,0.3 --minos yield --cl 0.9"
    )
    model = hl.peak_model(
        SPECTRUM,
        signal="voigt",
        background="polynomial",
        degree=3,
        range=(105, 155),
        mask=(140, 144),
        fixed={"gamma": 0.5},
        bounds={"sigma": (None, 4)},
        constraints={"mean": (125, 0.3)},
    )
    assert found == hl.fit(model, minos=["yield"], cl=0.9).to_dict()


def test_one_command_fits_tests_and_draws(tmp_path):
    plot = tmp_path / "fit.svg"
    options = f"{FIXED} --minos yield --limit --interval --significance --cl 0.9"
    found = as_json(f"{options} --plot {plot}")
    model = hl.peak_model(SPECTRUM, fixed={"mean": 125, "sigma": 1.7})
    assert found["limit"] == hl.upper_limit(model, cl=0.9).to_dict()
    assert found["interval"] == hl.interval(model, cl=0.9).to_dict()
    assert found["significance"] == hl.significance(model).to_dict()
    assert found["minos"]["yield"]["cl"] == hl.ONE_SIGMA
    assert "<svg" in plot.read_text(encoding="utf-8")
    assert all(
        title in run(options).stdout for title in ("Fit:", "90% upper limit", "Significance")
    )


def test_a_scan_takes_a_relative_resolution():
    found = as_json("--masses 110,125 --resolution 0.014 --global-toys 20 --seed 3")
    shape = {"sigma": lambda mass: 0.014 * mass}
    same = hl.mass_scan(hl.peak_model(SPECTRUM), [110, 125], fixed=shape, global_toys=20, seed=3)
    assert found == same.to_dict()


def test_data_and_templates_come_from_root_files(tmp_path):
    data, path = hl.histogram(SPECTRUM), tmp_path / "spectra.root"
    template = np.exp(-0.5 * ((data.centres - 125) / 1.7) ** 2), data.edges.copy()
    with uproot.recreate(path) as file:
        file["data"], file["signal"] = (data.counts.copy(), data.edges.copy()), template
    found = as_json(f"--signal {path}:signal", f"{path}:data")
    assert found == hl.fit(hl.peak_model(SPECTRUM, signal=template)).to_dict()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--limit", "--scan"),
        ("--significance", "local significance"),
        ("--scan", "'sigma' can float"),
        (f"{FIXED} --scan --limit", "a scan goes with no"),
        ("--toys 100", "--toys goes with --limit"),
        (f"{FIXED} --limit --expected-poi 3", "--expected-poi goes with --significance"),
        ("--bounds sigma=3", "NAME=A,B"),
        ("--signal gauss", "no signal shape"),
        ("--range 0 1", "range"),
    ],
)
def test_bad_input_exits_with_2(options, message):
    done = run(options)
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr
