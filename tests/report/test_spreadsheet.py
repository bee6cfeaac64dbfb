"""Results as CSV."""

import csv
from dataclasses import replace

import pytest
from support.analyses import GRID, HOSTILE, counting_grid, hostile, linear
from support.workspace_specs import example

import heplimits as hl


def rows_of(result):
    return list(csv.DictReader(hl.report.csv(result).splitlines()))


def test_a_grid_keeps_every_digit(tmp_path):
    result = hl.grid(*GRID, limits=True, contour=True)
    text = hl.report.csv(result, tmp_path / "grid.csv")
    assert (tmp_path / "grid.csv").read_bytes() == text.encode()
    for row, point in zip(rows_of(result), result.points, strict=True):
        assert (row["name"], row["calculator"]) == (point.name, "asymptotic")
        assert (float(row["m_stop"]), float(row["m_neutralino"])) == point.values
        assert float(row["CLs_obs"]) == point.cls.observed
        assert float(row["CLs_exp_minus2"]) == point.cls.expected[0]
        assert float(row["limit_exp_median"]) == point.limit.expected[2]


def test_a_failed_point_has_its_reason_and_no_numbers():
    background, patchset = counting_grid(100, 100.0, {(1, 1): 5.0, (2, 1): 9.0})
    patchset["patches"][0]["patch"] = []
    failed, good = rows_of(hl.grid(background, patchset))
    assert (failed["CLs_obs"], good["error"]) == ("", "")
    assert "no parameter" in failed["error"]


def test_a_bound_is_marked_as_one_in_every_form():
    result = hl.grid(*GRID, signal="stop_500_0")
    (point,) = result.points
    result = replace(result, points=[point._replace(cls=point.cls._replace(is_bound=True))])
    assert rows_of(result)[0]["CLs_obs_is_bound"] == "yes"
    assert result.to_dict()["points"][0]["CLs_obs_is_bound"] is True
    assert "below" in repr(result)


def test_a_contour_names_the_curve_of_each_row():
    contour = hl.grid(*GRID).exclusion()
    rows = [row for row in rows_of(contour) if row["table"] == "Contour observed"]
    places = [[float(row["m_stop"]), float(row["m_neutralino"])] for row in rows]
    assert places == contour.curves["observed"][0].tolist()


def test_yields_have_errors_and_both_stages():
    before, after = rows_of(hl.yields(hl.load(linear(130, 10.0, 100.0, a=5.0))))
    assert (before["table"], after["table"]) == ("Yields before the fit", "Yields after the fit")
    assert [float(before[key]) for key in ("total", "total_error")] == pytest.approx([110, 5])
    assert [float(after[key]) for key in ("signal", "observed")] == pytest.approx([30, 130])
    assert len(rows_of(hl.yields(hl.load(example("shape")), per_bin=True))) == 2 * 9


@pytest.mark.parametrize("compute", [hl.yields, hl.pulls, hl.impacts, hl.correlations])
def test_names_are_never_formulas(compute):
    text = hl.report.csv(compute(hl.load(hostile())))
    cells = [cell for row in csv.reader(text.splitlines()) for cell in row]
    assert f"'{HOSTILE}" in cells
    assert not [cell for cell in cells if cell.startswith("=")]


def test_negative_numbers_stay_numbers():
    (row,) = rows_of(hl.impacts(hl.load(linear(150, 10.0, 100.0, a=5.0))))
    assert float(row["postfit_up"]) == pytest.approx(-0.5, abs=1e-3)


def test_a_result_without_columns_is_refused():
    with pytest.raises(hl.InputError, match="InspectionResult cannot be exported"):
        hl.report.csv(hl.inspect(hl.load(example("shape"))))
