"""Contours and planes, on grids whose significance is a known function."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm

import heplimits as hl
from heplimits.inference.grid.contours import trace_contours
from heplimits.inference.grid.planes import Coordinates, Plane

LEVEL = norm.isf(0.05)


def contours(places, significance, is_log=(False, False)):
    """The expected curves lie 0.1 sigma apart."""
    values = norm.sf(significance[:, None] + [0, 0.2, 0.1, 0, -0.1, -0.2])
    return trace_contours(places, values, axes=("x", "y"), is_log=is_log, cl=0.95)


def lattice(x, y):
    return np.array(np.meshgrid(x, y), dtype=float).reshape(2, -1).T


@given(seed=st.integers(0, 1000), angle=st.floats(0, 6.28), unit=st.sampled_from([1e-18, 1, 1e6]))
def test_a_linear_significance_gives_an_exact_line(seed, angle, unit):
    places = np.random.default_rng(seed).uniform(-1, 1, (40, 2))
    slope = np.array([np.cos(angle), np.sin(angle)])
    curves = contours(places * (unit, 1), LEVEL + places @ slope).curves
    for name, offset in (("observed", 0), ("expected -2 sigma", -0.2), ("expected +1 sigma", 0.1)):
        assert_allclose(np.concatenate(curves[name]) / (unit, 1) @ slope, offset, atol=1e-9)


def test_islands_are_separate_closed_curves_in_order():
    places = lattice(np.linspace(-4, 4, 41), np.linspace(-2, 2, 21))
    distance = np.hypot(np.abs(places[:, 0]) - 2, places[:, 1])
    pieces = contours(places, LEVEL + 1.03 - distance).curves["observed"]
    assert len(pieces) == 2
    for piece in pieces:
        assert_allclose(piece[0], piece[-1])
        assert np.hypot(*np.diff(piece, axis=0).T).sum() == pytest.approx(2.06 * np.pi, rel=0.01)


def test_a_contour_that_follows_a_mass_splitting_has_no_teeth():
    mass, splitting = lattice(range(100, 401, 50), [3, 5, 10, 20, 40, 60, 80]).T
    places = np.column_stack([mass, mass - splitting])
    (line,) = contours(places, LEVEL + np.log(splitting / 7)).curves["observed"]
    assert_allclose(line[:, 0] - line[:, 1], 5 + 5 * np.log2(7 / 5))


def test_a_logarithmic_axis_is_interpolated_in_its_logarithm():
    places = lattice([1e-3, 1e-1, 10], [0, 1])
    result = contours(places, LEVEL + 2 + np.log10(places[:, 0]), is_log=(True, False))
    assert_allclose(result.curves["observed"][0][:, 0], 1e-2)


def test_values_that_underflow_do_not_drag_the_contour():
    places = lattice([0, 1], [0, 1])
    (line,) = contours(places, np.where(places[:, 0], 0.0, 60.0)).curves["observed"]
    assert_allclose(line[:, 0], 1 - LEVEL / 5)


def test_no_contour_is_drawn_across_a_dent_in_the_edge_of_the_grid():
    places = lattice(range(7), range(3))
    places[:, 1] -= (places[:, 1] == 2) * 0.3 * np.sin(places[:, 0] * np.pi / 6)
    is_excluded = (places[:, 1] == 2) & (places[:, 0] == 0)
    (line,) = contours(places, np.where(is_excluded, 5.0, 0.0)).curves["observed"]
    assert line[:, 0].max() < 1


@pytest.mark.parametrize(("significance", "word"), [(3.0, "Every"), (0.0, "No")])
def test_a_missing_contour_is_explained(significance, word):
    result = contours(lattice([0, 1], [0, 1]), np.full(4, significance))
    assert result.curves["observed"] == ()
    assert f"{word} point is excluded" in repr(result)


TWO_PLANES = Coordinates(
    ("a", "b", "c"),
    [(a, b, c) for a in (5, 6, 7) for b, c in ((20, 1), (30, 1), (40, 1), (23, 10), (33, 20))],
)


def test_a_mixture_of_planes_is_refused_and_each_is_offered():
    with pytest.raises(hl.InputError, match=r"such as c=1 \(9 points\) or b-c=13 \(6 points\)"):
        TWO_PLANES.plane(Plane("a", "b"))


def test_a_plane_is_selected_by_a_value_or_by_a_difference():
    tilted = TWO_PLANES.subset(TWO_PLANES.matching({"b - c": "13"}))
    assert tilted.plane(Plane())[:2] == ("a", "b")
    _, _, places = TWO_PLANES.subset(TWO_PLANES.matching({"c": 1.0})).plane(Plane(y="b-a"))
    assert places[:3].tolist() == [[5, 15], [5, 25], [5, 35]]


def test_a_third_label_that_follows_from_the_others_needs_no_selection():
    values = [(a, b, a * b * b) for a in (1, 2, 3) for b in (1, 2, 3)]
    assert Coordinates(("a", "b", "width"), values).plane(Plane())[:2] == ("a", "b")


def test_labels_of_words_select_planes_too():
    values = [(hand, a, b) for hand in ("left", "right") for a, b in ((1, 1), (1, 2), (2, 1))]
    grid = Coordinates(("hand", "a", "b"), values)
    with pytest.raises(hl.InputError, match="such as hand=left"):
        grid.plane(Plane())
    assert grid.subset(grid.matching({"hand": "right"})).plane(Plane())[:2] == ("a", "b")


@pytest.mark.parametrize(
    ("values", "plane", "message"),
    [
        ([(1, 1), (2, 2), (3, 3)], Plane(), "on one line"),
        ([(1, 1), (2, 1)], Plane(), "two labels that vary"),
        ([(1, 0), (2, 1), (1, 1)], Plane(log_y=True), "b has values of 0 or less"),
        ([(1, 0), (2, 1), (1, 1)], Plane("mass"), "no label 'mass'"),
        ([(1, 0), (2, 1), (1, 1)], Plane("a", "a"), "2 points have a = 1"),
        ([(1, "x"), (2, "y"), (1, "y")], Plane(), "not numbers"),
    ],
)
def test_planes_that_make_no_sense(values, plane, message):
    with pytest.raises(hl.InputError, match=message):
        Coordinates(("a", "b"), values).plane(plane)


def test_a_selection_of_nothing_lists_the_values():
    with pytest.raises(hl.InputError, match="no point has c = 2; it takes 1, 10, 20"):
        TWO_PLANES.matching({"c": 2})
