"""Signal grids."""

import csv
import gzip
import json
import math
import tracemalloc

import pyhf
import pytest
from scipy.stats import poisson
from support.analyses import GRID, counting_grid
from support.workspace_specs import archive_of, example

import heplimits as hl
from heplimits.inference.grid import run

SIZES = {(1, 1): 0.01, (1, 2): 2.0, (2, 1): 3.0, (2, 2): 4.5, (3, 1): 80.0}


@pytest.fixture(scope="module")
def result():
    return hl.grid(*GRID, limits=True, contour=True)


def test_a_point_equals_pyhf(result):
    background = pyhf.Workspace(example("grid-background"))
    patched = pyhf.PatchSet(example("grid-patchset")).apply(background, "stop_900_100")
    pdf = patched.model()
    observed, expected = pyhf.infer.hypotest(1, patched.data(pdf), pdf, return_expected_set=True)
    theirs = list(map(float, [observed, *expected]))
    assert result["stop_900_100"].cls_values == pytest.approx(theirs, rel=1e-3)


def test_each_point_equals_its_own_model(result):
    assert (len(result.points), result.calculator, result.failed) == (46, "asymptotic", ())
    for point in result.points[::5]:
        model = hl.load(GRID[0], patchset=GRID[1], signal=point.name)
        assert point.cls.observed == hl.cls(model).observed
        assert point.limit.expected == hl.upper_limit(model).expected


def test_the_contour_runs_between_excluded_and_allowed_points(result):
    assert result["stop_800_100"].cls.observed < 0.05 < result["stop_900_100"].cls.observed
    (crossing,) = [x for x, y in result.contour.curves["observed"][0] if y == 100]
    assert 800 < crossing < 900


@pytest.mark.parametrize("name", ["1lbb-simplified", "sbottom-a", "3l-offshell"])
def test_every_row_of_a_published_grid(shared, name):
    folder = shared / "workspaces" / name
    found = hl.grid(folder / "BkgOnly.json", folder / "patchset.json", calculator="asymptotic")
    rows = list(csv.DictReader((folder / "grid.csv").read_text().splitlines()))
    assert len(rows) == len(found.points) - len(found.failed)
    for row in rows:
        cls = found[row["name"]].cls
        for ours, theirs in ((cls.observed, "CLs_obs"), (cls.expected[2], "CLs_exp_median")):
            if float(row[theirs]) > 1e-12:
                assert ours == pytest.approx(float(row[theirs]), rel=1e-3, abs=0)
            else:
                assert 0 <= ours < 2e-12


def test_an_archive_and_more_workers_give_the_same(result, tmp_path):
    files = {"BkgOnly.json": example("grid-background"), "patchset.json": example("grid-patchset")}
    (tmp_path / "record.tar.gz").write_bytes(gzip.compress(archive_of(files)))
    assert hl.grid(tmp_path / "record.tar.gz", limits=True, workers=3).points == result.points


def test_a_bad_point_is_reported_in_its_row_and_left_out_of_the_contour():
    background, patchset = counting_grid(100, 100.0, SIZES | {(3, 2): 1.0}, error=0.1)
    patchset["patches"][-1]["patch"] = []
    found = hl.grid(background, patchset, contour=True)
    assert [point.name for point in found.failed] == ["point_3_2"]
    assert set(found.to_dict()["points"][-1]) == {"name", "values", "error"}
    assert "patch is empty" in found.failed[0].error
    assert "1 of 6 points failed" in repr(found)
    assert len(found.contour.places) == 5


def test_a_mistake_that_fails_every_point_is_an_error():
    with pytest.raises(hl.InputError, match=r"no point could be computed.*no parameter 'nu'"):
        hl.grid(*GRID, poi="nu")
    with pytest.raises(hl.InputError, match="test_poi must be"):
        hl.grid(*GRID, test_poi=-1)


def test_points_are_chosen_by_name_or_by_value():
    assert len(hl.grid(*GRID, select={"m_stop-m_neutralino": 200}).points) == 5
    assert [p.values for p in hl.grid(*GRID, signal="stop_500_0").points] == [(500, 0)]
    with pytest.raises(hl.InputError, match="the nearest are 'stop_500_0'"):
        hl.grid(*GRID, signal="stop_500_O")


def test_a_blind_grid_observes_what_it_expects():
    for point in hl.grid(*GRID, asimov=0.0, fit_channels=["CR"], select={"m_stop": 900}).points:
        assert point.cls.observed == pytest.approx(point.cls.expected[2], rel=1e-4)


def test_auto_sums_exactly_where_it_can():
    found = hl.grid(*counting_grid(0, 0.8, SIZES), limits=True)
    assert found.calculator == "exact"
    for point in found.points:
        size = SIZES[point.values]
        assert point.calculator == "exact"
        assert point.cls.observed == pytest.approx(math.exp(-size), rel=1e-6)
        assert point.limit.observed == pytest.approx(-math.log(0.05) / size, rel=1e-3)


def test_auto_spends_toys_only_near_a_contour(capsys):
    found = hl.grid(*counting_grid(1, 0.8, SIZES, error=0.01))
    used = [point.calculator for point in found.points]
    assert used == ["asymptotic", "toys", "toys", "toys", "asymptotic"]
    assert "3 points near a contour get toys" in capsys.readouterr().err
    assert "3 of 5 points use 'toys'" in repr(found)
    for point in found.points[1:4]:
        exact = poisson.cdf(1, 0.8 + SIZES[point.values]) / poisson.cdf(1, 0.8)
        # The background's uncertainty breaks the ties of a count, which lowers CLs.
        assert 0.5 * exact < point.cls.observed < exact + 4 * point.cls.observed_error


def test_auto_draws_no_toys_if_no_point_is_near_a_contour():
    found = hl.grid(*counting_grid(1, 0.8, {(1, 1): 100.0, (2, 1): 200.0}, error=0.1))
    assert {found.calculator, *(point.calculator for point in found.points)} == {"asymptotic"}
    assert "too few events" in repr(found)


def test_the_precision_is_met_near_the_level():
    files = counting_grid(1, 0.8, {(1, 1): 4.5}, error=0.1)
    (point,) = hl.grid(*files, precision=0.02).points
    assert 0.02 < point.cls.observed < 0.08
    assert 0.005 < point.cls.observed_error / point.cls.observed < 0.025


def test_toys_do_not_depend_on_the_workers():
    files, options = counting_grid(1, 0.8, SIZES, error=0.1), {"calculator": "toys", "toys": 300}
    one, two = (hl.grid(*files, workers=count, **options) for count in (1, 2))
    assert one.points == two.points
    assert {point.calculator for point in one.points} == {"toys"}
    assert hl.grid(*files, seed=1, **options).points != one.points


def test_an_interrupted_grid_resumes_from_its_checkpoint(result, tmp_path, monkeypatch):
    options = {"limits": True, "workers": 1, "checkpoint": tmp_path / "grid.checkpoint"}
    compute, seen = run.compute_point, []

    def interrupted_once(shared, point):
        seen.append(point.name)
        if len(seen) == 20:
            raise KeyboardInterrupt
        return compute(shared, point)

    monkeypatch.setattr(run, "compute_point", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        hl.grid(*GRID, **options)
    assert hl.grid(*GRID, **options).points == result.points
    assert len(seen) == 46 + 1
    with pytest.raises(hl.InputError, match="checkpoint"):
        hl.grid(*GRID, cl=0.9, **options)


@pytest.mark.validation
def test_dask_gives_the_same(result):
    distributed = pytest.importorskip("distributed")
    with distributed.Client(processes=False, n_workers=2, dashboard_address=None) as client:
        assert hl.grid(*GRID, limits=True, client=client).points == result.points


def test_memory_grows_by_no_more_than_a_row_for_each_point():
    def peak(copies):
        patchset = example("grid-patchset")
        patch = patchset["patches"][0]["patch"]
        patchset["patches"] = [
            {"metadata": {"name": f"p{k}", "values": [k, 0]}, "patch": patch} for k in range(copies)
        ]
        tracemalloc.start()
        try:
            hl.grid(GRID[0], patchset, calculator="asymptotic", workers=1)
            return tracemalloc.get_traced_memory()[1], len(json.dumps(patch))
        finally:
            tracemalloc.stop()

    (few, patch_size), (many, _) = peak(30), peak(300)
    assert (many - few) / 270 < 2000 + 10 * patch_size
