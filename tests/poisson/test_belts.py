"""Acceptance sets, rank tables and belts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import heplimits as hl
from heplimits.poisson import acceptance, belt

# For a total mean of 10/3 and counts from 0 up; the ratios are for a background of 3.
PROBABILITY = [0.035674, 0.11891, 0.19819, 0.22021, 0.18351, 0.12234, 0.067966, 0.032365]
PROBABILITY += [0.013485, 0.0049946, 0.0016649, 0.0005045, 0.00014014]
TAIL = [0.97916, 0.99265, 0.99764, 0.99931, 0.99981, 0.99995]
IN_ORDER = [0.035674, 0.15459, 0.35278, 0.57299, 0.75649, 0.87883, 0.9468, *TAIL]
BY_PROBABILITY = [0.9468, 0.84316, 0.4184, 0.22021, 0.60191, 0.72425, 0.91112, *TAIL]
BY_RATIO = [0.75649, 0.72082, 0.60191, 0.22021, 0.40372, 0.87883, 0.9468, *TAIL]
AT_BEST = [0.049787, 0.14936, 0.22404, 0.22404, 0.19537, 0.17547, 0.16062, 0.149, 0.13959]
AT_BEST += [0.13176, 0.12511, 0.11938]
RATIO = [0.71653, 0.79615, 0.88461, 0.9829, 0.9393, 0.69722, 0.42314, 0.21721, 0.096609]
RATIO += [0.037908, 0.013307, 0.0042261]


@pytest.mark.parametrize(
    ("method", "first", "last", "content"),
    [("central", 1, 7, 0.94349), ("smallest", 1, 6, 0.91112), ("feldman-cousins", 0, 6, 0.94680)],
)
def test_acceptance_sets(method, first, last, content):
    found = acceptance(1 / 3, background=3, method=method)
    assert (found.first, found.last) == (first, last)
    assert found.counts[found.accepted].tolist() == list(range(first, last + 1))
    assert found.content == pytest.approx(content, abs=1e-5)
    assert f"{first} to {last}" in repr(found)


@pytest.mark.parametrize(
    ("method", "column", "values"),
    [
        ("smallest", "probability", PROBABILITY),
        ("lower", "cumulative", IN_ORDER),
        ("smallest", "cumulative", BY_PROBABILITY),
        ("smallest", "rank", [7, 5, 2, 1, 3, 4, 6, 8, 9, 10, 11, 12, 13]),
        ("feldman-cousins", "best_probability", AT_BEST),
        ("feldman-cousins", "ratio", RATIO),
        ("feldman-cousins", "cumulative", BY_RATIO),
        ("feldman-cousins", "rank", [5, 4, 3, 1, 2, 6, 7, 8, 9, 10, 11, 12]),
    ],
)
def test_rank_tables(method, column, values):
    found = getattr(acceptance(1 / 3, background=3, method=method), column)
    assert found[: len(values)] == pytest.approx(values, rel=5e-5)


def test_tied_counts_enter_together():
    at_zero = acceptance(0, background=4, cl=0.1)
    assert (at_zero.first, at_zero.last, at_zero.rank[:6].tolist()) == (0, 4, [1] * 5 + [6])
    at_integer = acceptance(7, method="smallest", cl=0.1)
    assert (at_integer.first, at_integer.last) == (6, 7)


@pytest.mark.parametrize("method", ["feldman-cousins", "smallest", "central", "upper", "lower"])
@given(st.floats(0.01, 40), st.floats(0, 20) | st.just(1000.0), st.floats(0.05, 0.999))
def test_the_belt_inverts_to_the_intervals(method, signal, background, cl):
    signal += 1e-3 * np.pi  # away from the ties at round numbers
    options = {"background": background, "efficiency": 0.7, "method": method, "cl": cl}
    found = belt([signal], **options)
    ranked = method in ("feldman-cousins", "smallest")
    invert = hl.poisson.confidence_set if ranked else hl.poisson.interval
    first, last = found.first[0], found.last[0]
    assert found.content[0] >= cl
    for count, inside in [(first - 1, False), (first, True), (last, True), (last + 1, False)]:
        if 0 <= count < np.inf:
            assert invert(count, **options).contains(signal) == inside


def test_the_belt_keeps_counts_too_improbable_for_the_table():
    assert belt([0.5], background=1000).first.tolist() == [0]
