"""The other methods of ``interval``, its handling of arrays, and its refusals."""

import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import heplimits as hl
from heplimits.poisson import METHODS, interval

FIVE_SIGMA = 1 - 2 * stats.norm.sf(5)


@pytest.mark.parametrize(
    ("count", "options", "lower", "upper"),
    [
        (3, {"method": "central"}, 0.81769, 7.7537),
        (0, {"method": "central"}, 0, 2.9957),
        (0, {"method": "central", "cl": 0.95}, 0, 3.6889),
        (0, {"method": "upper", "cl": 0.95}, 0, 2.9957),
        (3, {"method": "central", "background": 3}, 0, 4.7537),
        (0, {"method": "cls", "background": 0.8, "cl": 0.95}, 0, 2.9957),
        (2, {"method": "profile", "background": 4, "delta": 0.5}, 0, 0.90993),
        (0, {"method": "profile-unbounded", "background": 3, "delta": 0.5}, -3, -2.5),
    ],
)
def test_known_values(count, options, lower, upper):
    found = interval(count, **options)
    assert (found.lower, found.upper) == pytest.approx((lower, upper), rel=5e-5)


def test_classical_limits():
    upper, lower = (interval([0, 1, 2, 3], method=side) for side in ("upper", "lower"))
    assert upper.upper == pytest.approx([2.3026, 3.8897, 5.3223, 6.6808], rel=5e-5)
    assert lower.lower == pytest.approx([0, 0.10536, 0.53181, 1.1021], rel=5e-5)
    assert (upper.lower == 0).all()
    assert (lower.upper == math.inf).all()


def test_an_empty_interval_says_so():
    found = interval(0, background=[2.9957, 2.9958], method="central")
    assert found.empty.tolist() == [False, True]
    assert found.contains(0).tolist() == [True, False]
    assert "empty" in repr(found)


def test_exo_200_limits_with_their_efficiency():
    def upper(method):
        return interval(1, background=4.1, efficiency=0.68, method=method).upper

    methods = ["feldman-cousins", "feldman-cousins-raw", "bayes"]
    assert [upper(name) for name in methods] == pytest.approx([2.0422, 1.8849, 4.0169], rel=5e-5)
    half_lives = [1.6e25 * 2.8 / upper(name) for name in methods]
    assert half_lives == pytest.approx([2.1937e25, 2.3768e25, 1.1153e25], rel=5e-5)


@given(st.integers(0, 3000), st.floats(0, 3000), st.sampled_from([0.2, 0.95, FIVE_SIGMA]))
def test_cls_solves_its_equation(count, background, cl):
    limit = interval(count, background=background, method="cls", cl=cl).upper
    tails = [
        np.logaddexp.reduce(stats.poisson.logpmf(np.arange(count + 1), mean))
        for mean in (background + limit, background)
    ]
    assert tails[0] - tails[1] == pytest.approx(math.log(1 - cl), abs=1e-8)


@given(st.integers(0, 500), st.floats(0, 500), st.floats(0.01, 13))
def test_profile_ends_are_delta_below_the_maximum(count, background, delta):
    found = interval(count, background=background, method="profile", delta=delta)
    best = stats.poisson.logpmf(count, max(count, background))
    lower, upper = best - stats.poisson.logpmf(
        count, background + np.array([found.lower, found.upper])
    )
    assert upper == pytest.approx(delta)
    assert lower == pytest.approx(delta) if found.lower > 0 else lower <= delta
    assert found.cl == pytest.approx(stats.chi2.cdf(2 * delta, 1))


def test_randomized_limits_run_between_the_classical_ones():
    counts = np.arange(1, 6)
    central = interval(np.arange(7), method="central")
    least, most = (interval(counts, method="randomized", uniform=end) for end in (0, 1))
    assert (least.lower, most.lower) == (
        pytest.approx(central.lower[1:6]),
        pytest.approx(central.lower[2:]),
    )
    assert (least.upper, most.upper) == (
        pytest.approx(central.upper[:5]),
        pytest.approx(central.upper[1:6]),
    )


def test_randomized_limits_with_no_events():
    uniform = np.array([0.05, 0.5, 0.95])
    lower = interval(0, method="randomized-lower", uniform=uniform)
    assert lower.lower == pytest.approx([0, 0, math.log(0.95 / 0.9)])
    upper = interval(0, method="randomized-upper", uniform=uniform)
    assert upper.empty.tolist() == [True, False, False]
    assert upper.upper[1:] == pytest.approx(np.log(uniform[1:] / 0.1))


def test_the_random_number_is_recorded_and_differs_between_elements():
    first, again = (interval([4, 4], method="randomized", seed=7) for _ in range(2))
    replayed = interval([4, 4], method="randomized", uniform=first.options["uniform"])
    assert first.upper.tolist() == again.upper.tolist() == replayed.upper.tolist()
    assert first.upper[0] != first.upper[1]
    assert first.to_dict()["seed"] == 7


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("cl", [1e-3, 0.3, 0.9, FIVE_SIGMA])
def test_every_corner_gives_an_ordered_interval(method, cl):
    counts = np.array([0, 1, 7, 1000, 999_000, 10**6, 10**9])[:, None]
    backgrounds = [0, 1e-300, 1e-9, 1, 7, 800, 1e6, 1e9]
    found = interval(counts, background=backgrounds, method=method, cl=cl)
    assert found.lower.shape == found.upper.shape == found.empty.shape == (7, 8)
    assert np.isfinite(found.lower).all()
    assert (found.lower <= found.upper).all()
    assert np.isfinite(found.upper).all() or method.endswith("lower")
    json.dumps(found.to_dict(), allow_nan=False)


@pytest.mark.parametrize("method", [name for name in METHODS if "randomized" not in name])
def test_arrays_give_what_scalars_give_and_efficiency_divides(method):
    counts = np.array([[9.0, 0.0], [9.0, 2.0]], dtype=np.float32)
    together = interval(counts, background=1.5, efficiency=0.25, method=method)
    for at in np.ndindex(2, 2):
        alone = interval(int(counts[at]), background=1.5, method=method)
        assert (type(alone.lower), type(alone.empty)) == (float, bool)
        ends = together.lower[at], together.upper[at]
        assert ends == pytest.approx((4 * alone.lower, 4 * alone.upper))
    assert interval([], method=method).upper.shape == (0,)


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (-1, {}, "count must be zero or more, but is -1"),
        ([[1, 2], [2.5, 3]], {}, r"count\[1, 0\] must be a whole number, but is 2.5"),
        (math.nan, {}, "count must be finite"),
        ("3", {}, "count must be numeric"),
        (1e10, {}, "at most 1e"),
        (1, {"background": -0.1}, "background must be zero or more"),
        (1, {"efficiency": 0}, "efficiency must be positive"),
        (1, {"cl": 90}, "cl is a probability"),
        (1, {"cl": 1e-18}, "cl must be at least"),
        (1, {"efficiency": 1e-320}, "efficiency must be at least"),
        (1, {"cl": 0}, "cl is a probability"),
        (1, {"method": "feldman"}, "feldman-cousins"),
        ([1, 2], {"background": [1, 2, 3]}, "do not broadcast"),
        (1, {"prior": "jeffreys"}, "Bayesian methods only"),
        (1, {"delta": 0.5}, "profile method only"),
        (1, {"method": "profile", "delta": 0.5, "cl": 0.9}, "either cl or delta"),
        (1, {"seed": 1}, "randomized methods"),
        (1, {"method": "randomized", "uniform": 1.5}, "uniform must be at most 1"),
        (1, {"method": "randomized", "seed": -1}, "seed must be"),
    ],
)
def test_bad_input_is_refused(count, options, message):
    with pytest.raises(hl.InputError, match=message):
        interval(count, **options)
