"""Results as HEPData submissions, checked by HEPData's own validator."""

import sys
import tarfile
import warnings
from pathlib import Path

import pytest
from support.analyses import GRID, counting_grid, hostile
from support.workspace_specs import example

import heplimits as hl

pytest.importorskip("hepdata_lib")
yaml = pytest.importorskip("yaml")
validation = pytest.importorskip("hepdata_validator.full_submission_validator")


def submitted(results, folder):
    """The tables of a valid archive, by name; each is its variables by name."""
    path = folder / "record.tar.gz"
    hl.report.hepdata(results, path)
    assert [item.name for item in folder.iterdir()] == [path.name]
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        assert validation.FullSubmissionValidator().validate(archive=str(path))
    tables = {}
    with tarfile.open(path) as archive:
        for entry in list(yaml.safe_load_all(archive.extractfile("submission.yaml")))[1:]:
            kinds = yaml.safe_load(archive.extractfile(entry["data_file"])).values()
            tables[entry["name"]] = {v["header"]["name"]: v["values"] for k in kinds for v in k}
    return tables


def numbers(variable):
    return [entry["value"] for entry in variable]


def test_a_grid_with_its_limits_and_contours(tmp_path):
    result, before = hl.grid(*GRID, limits=True, contour=True), Path.cwd()
    tables = submitted(result, tmp_path)
    assert Path.cwd() == before
    assert len(tables) == 1 + sum(map(len, result.contour.curves.values()))
    for column, kind in (("CLs_obs", "cls"), ("limit_obs", "limit")):
        ours = [getattr(point, kind).observed for point in result.points]
        assert numbers(tables["Signal grid"][column]) == pytest.approx(ours, rel=1e-6, abs=0)
    masses = numbers(tables["Contour observed"]["m_stop"])
    assert masses == pytest.approx(result.contour.curves["observed"][0][:, 0])


def test_limits_yields_and_diagnostics_together(tmp_path):
    model = hl.load(example("shape"))
    limits = [hl.upper_limit(model), hl.upper_limit(model, calculator="toys", toys=200)]
    found = hl.yields(model)
    others = [hl.pulls(model), hl.impacts(model), hl.breakdown(model), hl.correlations(model)]
    tables = submitted([*limits, found, *others], tmp_path)
    assert numbers(tables["Upper limit"]["limit_obs"]) == pytest.approx([limits[0].observed])
    ((error,),) = [entry["errors"] for entry in tables["Upper limit 2"]["limit_obs"]]
    assert error["symerror"] == pytest.approx(limits[1].observed_error)
    after = tables["Yields after the fit"]
    assert numbers(after["signal"])[0] == "-"
    assert after["total"][1]["errors"][0]["symerror"] == pytest.approx(
        found.after.totals["SR"].sum_error
    )


def test_failed_points_and_a_mix_of_calculators(tmp_path):
    sizes = {(1, 1): 1.0, (1, 2): 3.0, (2, 1): 80.0}
    background, patchset = counting_grid(1, 0.8, sizes, error=0.1)
    patchset["patches"][0]["patch"] = []
    cls = submitted(hl.grid(background, patchset, toys=200), tmp_path)["Signal grid"]["CLs_obs"]
    assert cls[0] == {"value": "-"}
    assert ["errors" in entry for entry in cls] == [False, True, False]


def test_names_stay_text(tmp_path):
    table = submitted(hl.yields(hl.load(hostile())), tmp_path)["Yields after the fit"]
    (channel,) = numbers(table["channel"])
    assert channel.startswith(r"=1+&lt;script&gt;alert('x')&lt;/script&gt;\$")


def test_refusals(tmp_path, monkeypatch):
    with pytest.raises(hl.InputError, match="nothing to submit"):
        hl.report.hepdata([], tmp_path / "record.tar.gz")
    monkeypatch.setitem(sys.modules, "hepdata_lib", None)
    with pytest.raises(hl.InputError, match="pip install hepdata-lib"):
        hl.report.hepdata([], tmp_path / "record.tar.gz")
