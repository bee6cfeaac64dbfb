"""The searches that the one-parameter methods stand on."""

import numpy as np
import pytest

from heplimits.onedim.search import find_root, last_integer, positive_stretches


def test_roots_of_very_different_sizes_are_all_precise():
    cubes = np.logspace(-20, 20, 9)
    roots = find_root(lambda x: x**3 - cubes, np.zeros(9), 1e7)
    assert roots == pytest.approx(np.cbrt(cubes), rel=1e-14, abs=0)


def test_a_root_outside_the_range_is_clipped():
    assert find_root(lambda x: x - np.array([-1, 0.5, 2]), np.zeros(3), 1).tolist() == [0, 0.5, 1]


def test_steps_and_infinite_values():
    assert find_root(lambda x: np.where(x < np.pi, -np.inf, 1.0), 0, 10) == pytest.approx(np.pi)


def test_last_integer_in_both_directions():
    found = last_integer(lambda k: k**2 < 50, np.zeros(3), np.array([100.0, -100.0, 1.0]))
    assert found.tolist() == [7, -7, 0]


def test_positive_stretches():
    found = positive_stretches(lambda x: np.maximum(np.cos(x), 0), np.linspace(0, 7, 8))
    assert found == pytest.approx(np.array([[0, np.pi / 2], [3 * np.pi / 2, 7]]))
