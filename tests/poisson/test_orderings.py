"""Feldman-Cousins and probability ordering, against the published tables and brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support.neyman_oracle import accepts

import heplimits as hl

FIVE_SIGMA = 1 - 2 * stats.norm.sf(5)
LEVELS = st.sampled_from([0.1, 0.4, 0.6, hl.ONE_SIGMA, 0.9, 0.95, 0.99, FIVE_SIGMA])
RAW = "feldman-cousins-raw"


@pytest.mark.parametrize(
    ("count", "background", "lower", "upper"),
    [  # Feldman and Cousins, Phys. Rev. D 57 (1998) 3873, at 90%
        (0, 0.0, 0.00, 2.44),
        (0, 2.0, 0.00, 1.26),
        (0, 3.0, 0.00, 1.08),
        (0, 5.0, 0.00, 0.98),
        (1, 0.0, 0.11, 4.36),
        (2, 0.5, 0.03, 5.41),
        (20, 5.0, 8.55, 23.52),
    ],
)
def test_published_values(count, background, lower, upper):
    found = hl.poisson.interval(count, background=background)
    assert (found.lower, found.upper) == pytest.approx((lower, upper), abs=0.007)


def test_whole_published_table(shared):
    path = shared / "reference" / "feldman-cousins-poisson-90.csv"
    _, count, background, lower, upper = np.loadtxt(path, delimiter=",", skiprows=1).T
    found = hl.poisson.interval(count, background=background, cl=0.9)
    assert found.lower == pytest.approx(lower, abs=0.007)
    assert found.upper == pytest.approx(upper, abs=0.007)


@pytest.mark.parametrize(
    ("count", "background", "cl", "raw", "monotonic"),
    [
        (3, 3.0, 0.9, 4.4250, 4.4250),
        (0, 3.0, 0.9, 0.95303, 1.0783),
        (0, 3.0, 0.95, 1.6208, 1.6282),
        (0, 2.0, 0.9, 1.0805, 1.2652),
        (1, 4.1, 0.9, 1.2817, 1.3887),
        (21, 16.0, 0.9, 13.996, 13.996),
    ],
)
def test_raw_and_monotonic_upper_ends(count, background, cl, raw, monotonic):
    for method, upper in [(RAW, raw), ("feldman-cousins", monotonic)]:
        found = hl.poisson.interval(count, background=background, cl=cl, method=method)
        assert (found.lower, found.upper) == pytest.approx((0, upper), rel=5e-5)


def test_there_is_no_fixed_range():
    assert hl.poisson.interval(60, background=60).upper == pytest.approx(14.0, abs=0.05)


def test_a_set_with_a_gap():
    found = hl.poisson.confidence_set(0, background=2.5)
    assert found.pieces == pytest.approx(np.array([[0, 0.84821], [1.0891, 1.1805]]), rel=5e-5)
    assert found.contains([0.5, 1.0, 1.1]).tolist() == [True, False, True]
    assert "gaps" in repr(found)


def test_zero_signal_is_accepted_through_a_tie():
    pieces = hl.poisson.confidence_set(0, background=4, cl=0.6).pieces
    assert pieces == pytest.approx(np.array([[0, 0], [0.059257, 0.093654]]), rel=1e-5)


@pytest.mark.parametrize("ordering", ["feldman-cousins", "smallest"])
@given(st.integers(0, 40), st.just(0.0) | st.floats(0, 30), LEVELS)
def test_the_set_is_that_of_brute_force(ordering, count, background, cl):
    found = hl.poisson.confidence_set(count, background=background, method=ordering, cl=cl)
    beside_edges = np.add.outer(found.pieces.ravel(), [-1e-7, 1e-7]).ravel()
    signals = np.append(np.linspace(1e-3, found.upper * 1.3 + np.pi, 300), beside_edges)
    signals = signals[signals > 0]
    assert (found.contains(signals) == accepts(count, signals, background, ordering, cl)).all()

    method = RAW if ordering == "feldman-cousins" else ordering
    hull = hl.poisson.interval(count, background=background, method=method, cl=cl)
    assert (hull.upper, hull.empty) == (pytest.approx(found.upper), found.empty)
    if found.lower > 0 and count > background:
        assert hull.lower == pytest.approx(found.lower)


@pytest.mark.parametrize("cl", [0.3, 0.6, 0.9, FIVE_SIGMA])
@pytest.mark.parametrize("count", [0, 2, 9])
def test_the_upper_end_is_the_supremum_over_larger_backgrounds(count, cl):
    step = 0.004
    backgrounds = np.arange(0, 25, step)
    raw = hl.poisson.interval(count, background=backgrounds, cl=cl, method=RAW).upper
    on_grid = np.maximum.accumulate(raw[::-1])[::-1][:5000:13]
    excess = hl.poisson.interval(count, background=backgrounds[:5000:13], cl=cl).upper - on_grid
    assert -1e-9 < excess.min() <= excess.max() < step


@pytest.mark.parametrize("cl", [hl.ONE_SIGMA, 0.9, FIVE_SIGMA])
@pytest.mark.parametrize("background", [1e6, 9e8])
def test_large_counts_tend_to_the_gaussian_interval(background, cl):
    sigma = np.sqrt(background)
    pulls = np.array([-3.0, 0.0, 1.0, 8.0])
    found = hl.poisson.interval(background + pulls * sigma, background=background, cl=cl)
    gaussian = hl.gaussian.interval(pulls, method="feldman-cousins", cl=cl)
    assert found.lower / sigma == pytest.approx(gaussian.lower, abs=40 / sigma)
    assert found.upper / sigma == pytest.approx(gaussian.upper, abs=40 / sigma)


@pytest.mark.parametrize("excess", [-9e8, 0, 30_000, 45_000])
def test_the_set_over_a_huge_background_spans_the_raw_interval(excess):
    found = hl.poisson.confidence_set(9e8 + excess, background=9e8)
    hull = hl.poisson.interval(9e8 + excess, background=9e8, method=RAW)
    assert (found.lower, found.upper) == pytest.approx((hull.lower, hull.upper))


def test_no_events_over_a_huge_background():
    # The rivals are then all counts above background + sqrt(2 * signal * background).
    limit = stats.norm.ppf(0.9) ** 2 / 2
    assert hl.poisson.interval(0, background=1e6).upper == pytest.approx(limit, rel=2e-3)
