"""The plots of limits, intervals and diagnostics show the numbers of their results."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from support.figures import assert_tidy, legend_texts, shown_ticks

import heplimits as hl

EXAMPLES = Path(__file__).parents[2] / "workspaces"


def limit(signal):
    model = hl.counting(observed=14, signal=signal, background=15)
    return hl.upper_limit(model, calculator="asymptotic")


def extent(collection, axis):
    values = np.concatenate([path.vertices[:, axis] for path in collection.get_paths()])
    return values.min(), values.max()


@pytest.fixture(scope="module")
def model():
    return hl.load(EXAMPLES / "all-modifiers.json")


@pytest.mark.parametrize("scale", [1e-6, 1, 1e8])
def test_the_cls_curve_crosses_the_level_at_the_limit(scale):
    drawing = hl.plot.cls(limit(6 * scale), log=scale < 1)
    x, y = drawing.artists["observed"].get_data()
    assert np.interp(1.35590 / scale, x, y) == pytest.approx(0.05, rel=1e-2)
    assert_tidy(drawing.figure)


def test_limits_are_sorted_by_mass_and_fill_their_bands():
    results = {300: limit(600), 100: limit(6), 200: limit(60)}
    drawing = hl.plot.limits(results)
    expected = [[100, 200, 300], [1.35590, 0.135590, 0.0135590]]
    assert_allclose(drawing.artists["observed"].get_data(), expected, rtol=1e-4)
    ends = results[300].expected[1], results[100].expected[3]
    assert_allclose(extent(drawing.artists["1 sigma"], 1), ends)
    assert drawing.axes.get_yscale() == "log"


def test_named_limits_stand_side_by_side_and_need_one_level():
    counted = hl.counting(observed=0, signal=1, background=0.8)
    results = {method: hl.upper_limit(counted, method=method) for method in ("cls", "bayes")}
    drawing = hl.plot.limits(results)
    assert_allclose(drawing.artists["observed"].get_ydata(), 2.9957, rtol=1e-3)
    assert [label.get_text() for label in shown_ticks(drawing.axes.xaxis)] == ["cls", "bayes"]
    with pytest.raises(hl.InputError, match="one level"):
        hl.plot.limits(results | {"loose": hl.upper_limit(counted, cl=0.9)})


@pytest.mark.parametrize("observed", [12, 40, 900])
def test_p_values_with_their_lines_of_sigmas(observed):
    results = {
        mass: hl.significance(
            hl.counting(observed=n, signal=1, background=12), calculator="asymptotic"
        )
        for mass, n in enumerate([10, observed, 14])
    }
    drawing = hl.plot.p_values(results)
    assert drawing.artists["observed"].get_ydata()[2] == results[2].p_value
    sigmas = stats.norm.isf([line.get_ydata()[0] for line in drawing.artists["levels"]])
    assert_allclose(sigmas, sigmas.round(), atol=1e-9)
    assert_tidy(drawing.figure)


def test_a_scan_of_a_count_is_its_deviance():
    found = hl.scan(hl.counting(observed=9, signal=1, background=2))
    x, y = hl.plot.scan(found).artists["curves"][""].get_data()
    assert_allclose(y, 2 * (x + 2 - 9 + 9 * np.log(9 / (x + 2))), atol=1e-6)


def test_a_posterior_is_shaded_over_its_interval():
    drawing = hl.plot.posterior(hl.poisson.posterior(3))
    assert_allclose(extent(drawing.artists["intervals"][""], 0), [0.93730, 6.9461], rtol=1e-4)
    x, y = drawing.artists["curves"][""].get_data()
    assert_allclose(y, stats.gamma.pdf(x, 4), atol=1e-4)


def test_a_pole_does_not_flatten_a_posterior():
    drawing = hl.plot.posterior(hl.poisson.posterior(0, prior=-0.5))
    assert drawing.axes.get_ylim()[1] < 20


def test_a_belt_gives_the_published_interval():
    belt = hl.poisson.belt(np.linspace(0, 10, 1001), background=3)
    signals = hl.plot.belt(belt, observed=6).artists["interval"].get_ydata()
    assert_allclose([np.nanmin(signals), np.nanmax(signals)], [0.15, 8.47], atol=0.015)


def test_an_interval_is_shaded_under_its_curve():
    counted = hl.counting(observed=6, signal=1, background=3)
    drawing = hl.plot.draw(hl.interval(counted, method="feldman-cousins", cl=0.9))
    assert_allclose(extent(drawing.artists["interval"], 0), [0.15, 8.47], atol=0.015)


def test_empty_and_open_intervals_are_drawn():
    methods = {
        name: hl.poisson.interval(0, background=3, method=name) for name in ("upper", "lower")
    }
    drawing = hl.plot.intervals(methods)
    assert drawing.artists["intervals"]["upper"].get_text() == "empty"
    assert ">" in [line.get_marker() for line in drawing.axes.lines]


def test_a_region_is_filled_inside_its_ellipse():
    pair = hl.function_model(
        lambda a, b: np.array([1, 0]) * a + np.array([0, 1]) * b,
        [1, 2],
        errors=[1, 3],
        initial={"a": 0, "b": 0},
    )
    drawing = hl.plot.region(hl.region(pair, "a", "b", cl=0.9, calculator="asymptotic"))
    path, radius = drawing.artists["regions"][0.9].get_path(), stats.chi2.ppf(0.9, 2) ** 0.5
    assert path.contains_point((1, 2 + 3 * radius * 0.98))
    assert not path.contains_point((1 + radius * 1.02, 2))


def test_pulls_keep_the_most_changed(model):
    result = hl.pulls(model)
    drawing = hl.plot.pulls(result)
    pulls = np.array([row.pull for row in result.parameters.values()], dtype=float)
    assert_allclose(np.array(drawing.artists["pulls"].lines[0].get_xdata(), dtype=float), pulls)
    assert_tidy(drawing.figure)
    assert hl.plot.pulls(result, top=2).axes.get_title("right").startswith("The 2 most changed")


def test_the_ranking_has_each_impact_beside_its_name(model):
    result = hl.impacts(model)
    (first, impact), *_ = result.impacts.items()
    drawing = hl.plot.ranking(result, top=3, labels={first: "$x$"})
    assert shown_ticks(drawing.axes.yaxis)[0].get_text() == "$x$"
    assert drawing.artists["postfit_down"][0].get_width() == impact.postfit_down
    assert len(drawing.artists["postfit_up"]) == 3


def test_correlations_and_the_breakdown(model):
    found, parts = hl.correlations(model), hl.breakdown(model)
    matrix, bars = hl.plot.correlations(found), hl.plot.breakdown(parts)
    assert_allclose(matrix.artists["matrix"].get_array(), found.matrix)
    assert_allclose(bars.artists["bars"][1].get_bbox().intervalx * (-1, 1), parts.statistical)
    assert_tidy(matrix.figure)
    assert_tidy(bars.figure)


def test_the_exclusion_separates_the_points():
    files = (EXAMPLES / f"grid-{part}.json" for part in ("background", "patchset"))
    result = hl.grid(*files, calculator="asymptotic")
    drawing = hl.plot.exclusion(result)
    excluded = {tuple(point.values) for point in result.points if point.cls.observed < 0.05}
    assert set(map(tuple, drawing.artists["excluded"].get_xydata())) == excluded
    assert legend_texts(drawing)[:2] == ["95% CL", "Observed"]


@pytest.mark.parametrize("name", sorted(set(hl.plot.__all__) - {"Drawing"}))
def test_every_plot_refuses_what_it_cannot_draw(name):
    with pytest.raises(hl.InputError):
        getattr(hl.plot, name)(object())
