"""Models from Python functions, against closed forms and general-purpose optimisers."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import heplimits as hl

TIMES = np.linspace(0.25, 4.75, 10)


def called_back(function):
    """The same function, in a form that cannot be recorded."""
    return lambda **values: function(**{name: float(x) for name, x in values.items()})


@pytest.fixture(params=[True, False], ids=["compiled", "called"])
def build(request):
    def build(function, *arguments, **options):
        function = function if request.param else called_back(function)
        model = hl.function_model(function, *arguments, **options)
        assert model.compiled == request.param
        return model

    return build


def decay(size, life, flat):
    return size * np.exp(-TIMES / life) + flat


DECAY_COUNTS = [95, 71, 52, 41, 25, 24, 17, 9, 12, 7]
DECAY = {
    "initial": {"size": 50, "life": 1},
    "constraints": {"flat": (4, 1.5)},
    "bounds": {"life": (0.01, None)},
}


def test_likelihood_and_fit_match_scipy(build):
    def twice_nll(x):
        counts = stats.poisson.logpmf(DECAY_COUNTS, decay(*x)).sum()
        return -2 * (counts + stats.norm.logpdf(4, x[2], 1.5))

    found = hl.fit(build(decay, DECAY_COUNTS, **DECAY))
    settings = {"xatol": 1e-8, "fatol": 1e-12}
    reference = optimize.minimize(twice_nll, [100, 1.5, 4], method="Nelder-Mead", options=settings)
    assert found.twice_nll == pytest.approx(reference.fun, abs=1e-8)
    assert found.values.array == pytest.approx(reference.x, rel=1e-5)


def test_gaussian_measurements_give_least_squares(build):
    measured, errors = np.sin(TIMES), np.linspace(0.1, 0.5, 10)
    model = build(lambda a, b: a * TIMES + b, measured, errors=errors, initial={"a": 0, "b": 0})
    values, covariance = np.polyfit(TIMES, measured, 1, w=1 / errors, cov="unscaled")
    found = hl.fit(model)
    assert found.values.array == pytest.approx(values, rel=1e-6)
    assert found.covariance == pytest.approx(covariance, rel=1e-4)


@pytest.mark.parametrize("signal", [6e-12, 6.0, 6e12])
def test_the_limit_is_that_of_a_counting_experiment_in_any_units(build, signal):
    model = build(lambda mu: signal * mu + 15, 14, initial={"mu": 0}, bounds={"mu": (0, None)})
    limit = hl.upper_limit(model, calculator="asymptotic")
    assert limit.observed * signal / 6 == pytest.approx(1.35590, rel=1e-5)


@pytest.mark.parametrize("unit", [1e-13, 1e9])
def test_units_of_a_nonlinear_parameter_do_not_matter(build, unit):
    def rescaled(size, rate):
        return size * np.exp(-TIMES * rate / unit)

    found = hl.fit(build(rescaled, DECAY_COUNTS, initial={"size": 1, "rate": 0}))
    mean_time = np.average(TIMES, weights=DECAY_COUNTS)
    rate = optimize.brentq(
        lambda r: np.average(TIMES, weights=np.exp(-TIMES * r)) - mean_time, 0, 9
    )
    assert found.values["rate"] / unit == pytest.approx(rate, rel=1e-6)


def test_the_lowest_of_many_minima_is_found(build):
    times = np.linspace(0, 10, 40)

    def wave(frequency):
        return 100 + 30 * np.cos(frequency * times)

    options = {"initial": {"frequency": 1}, "bounds": {"frequency": (0, 8)}}
    assert hl.fit(build(wave, wave(5.3), **options)).values["frequency"] == pytest.approx(5.3)
    assert hl.fit(build(wave, wave(5.3), starts=1, **options)).values["frequency"] < 2


def test_each_toy_is_fitted_in_its_own_lowest_well(build):
    def tilted(x):
        return np.array([x**2, 0.1 * x])

    model = build(tilted, [9, 0.1], errors=1.0, initial={"x": 3})
    toys = model.draw(np.array([3.0]), 50, np.random.default_rng(1))
    found = model.minimise_many(toys, np.array([3.0]), *model.parameters.bounds)
    grid = np.linspace(-5, 5, 20001)
    lowest = ((toys[:, :, None] - tilted(grid)) ** 2).sum(axis=1).min(axis=1)
    assert found.deviance == pytest.approx(lowest, abs=1e-4)
    assert 5 < (found.values < 0).sum() < 45


def test_a_start_where_the_slope_vanishes_is_left(build):
    model = build(lambda x: 10 + x**2, 8, initial={"x": 0}, bounds={"x": (0, None)})
    found = model.minimise_many(np.array([[19.0]]), np.zeros(1), *model.parameters.bounds)
    assert found.values.item() == pytest.approx(3, rel=1e-4)


@pytest.mark.parametrize(("initial", "expected"), [(0.003, 0.003), (0, None)])
def test_the_expected_significance_is_for_the_initial_poi(initial, expected):
    model = hl.function_model(lambda rate: 1e4 * rate + 100, 120, initial={"rate": initial})
    assert hl.significance(model).expected_poi == expected


@pytest.mark.parametrize(
    ("function", "lowest", "highest"),
    [(lambda x: 2 + x * x, 2, np.inf), (lambda x: 10 + 5 * np.cos(x), 5, 15)],
)
def test_data_beyond_an_extremum_of_the_yield_are_fitted_there(build, function, lowest, highest):
    model = build(function, 9, initial={"x": 1}, bounds={"x": (-8, 8)}, starts=1)
    counts = np.array([0.0, 1, 3, 20, 40])
    found = model.minimise_many(counts[:, None], np.ones(1), *model.parameters.bounds)
    assert function(found.values[:, 0]) == pytest.approx(counts.clip(lowest, highest), rel=1e-5)
    assert np.isfinite(found.deviance).all()


def test_channels_shapes_and_fixed_values(build):
    def expected(mu, b, tau):
        return {"CR": tau * b * np.ones((2, 2)), "SR": mu + b}

    observed = {"SR": 12, "CR": [[8, 9], [11, 12]]}
    model = build(expected, observed, initial={"mu": 1, "b": 1}, fixed={"tau": 2})
    assert dict(hl.fit(model).values) == pytest.approx({"mu": 7, "b": 5, "tau": 2})
    assert hl.fit(model.with_data({"SR": 20})).values["mu"] == pytest.approx(15)


OPERATIONS = [
    lambda a, b: np.cosh(a * TIMES / 9) - np.sinh(b / TIMES / 9) + np.tan(a / 3),
    lambda a, b: a * TIMES - b / TIMES + (-a) ** 3 + 2**b + a**b,
    lambda a, b: np.sin(a * TIMES) * np.cos(b) + np.tanh(a - TIMES) / np.arctan(b),
    lambda a, b: np.log(a + TIMES) + np.sqrt(b * TIMES) + np.log10(a) + abs(b - 7) + 1 / a,
    lambda a, b: np.diff(np.exp(-np.arange(11) / a)) + np.outer(TIMES, TIMES) @ (b * TIMES),
    lambda a, b: np.where(TIMES > 2, a, np.float64(3) * b) * np.square(TIMES - a).sum(),
]


@given(st.sampled_from(OPERATIONS), st.floats(0.2, 3), st.floats(0.2, 3))
def test_a_recording_has_the_functions_values_and_derivatives(function, a, b):
    model = hl.function_model(function, np.zeros(10), errors=1.0, initial={"a": 1, "b": 2})
    assert model.compiled
    assert model.yields(np.array([a, b])) == pytest.approx(function(a, b))
    slopes = optimize.approx_fprime([a, b], lambda x: function(*x), 1e-7)
    assert model.jacobian(np.array([a, b])) == pytest.approx(slopes, rel=1e-4, abs=1e-3)


def forgiving(x):
    try:
        return 5 + math.exp(x)
    except TypeError:
        return 6.0


@pytest.mark.parametrize(
    "function",
    [
        lambda x: 6 + x if x > -1e6 else 0.0,
        lambda x: 6 + x if x != 12345 else 0.0,
        lambda x: 6 + np.maximum(x, -1e6),
        lambda x: 6 + (x if isinstance(x, float) else 2 * x),
        forgiving,
    ],
)
def test_a_function_that_looks_at_values_is_never_recorded(function):
    model = hl.function_model(function, 9, initial={"x": 0})
    assert not model.compiled
    assert function(hl.fit(model).values["x"]) == pytest.approx(9)


def test_a_model_survives_pickling():
    model = hl.function_model(decay, DECAY_COUNTS, **DECAY)
    assert pickle.loads(pickle.dumps(model.likelihood)).engine.predict(
        model.parameters.initial
    ) == pytest.approx(decay(50, 1, 4))


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda a: [a, a, a], {}, r"shape \(2,\), but found \(3,\)"),
        (lambda a: a, {}, r"shape \(2,\), but found \(\)"),
        (lambda a: None, {}, "expected real numbers, found None"),
        (lambda a: [a, 1j], {}, "expected real numbers"),
        (lambda a: {"SR": [a, a]}, {}, "expected the channels"),
        (lambda a: [a, np.nan], {}, "nan in bin 1 at a=1"),
        (lambda a: [a, {}[a]], {}, "at a=1: it raised KeyError"),
        (lambda a, b: [a, b], {}, "missing 1 required positional argument: 'b'"),
        (lambda a: [a, a], {"bounds": {"A": (0, 1)}}, "no parameter 'A'"),
        (lambda a: [a, a], {"bounds": {"a": (2, 3)}}, "outside its bounds"),
        (lambda a: [a, a], {"bounds": {"a": (3, 0)}}, "must increase"),
        (lambda a: [a, a], {"bounds": {"a": 3}}, r"expected \(lower, upper\)"),
        (lambda a: [a, a], {"constraints": {"a": 3}}, "a pair"),
        (lambda a: [a, a], {"constraints": {"a": (3, -1)}}, "negative"),
        (lambda a: [a, a], {"errors": [1, 0]}, "bin 1 has 0"),
        (lambda a: [a, a], {"errors": [1, 2, 3]}, "errors: the data have shape"),
        (lambda a: [a, a], {"initial": ["a"]}, "must be a dict"),
        (lambda a: [a, a], {"initial": {}}, "no parameters"),
        (lambda a: [a, a], {"poi": "b"}, "no parameter 'b'"),
        (lambda a: [a, a], {"starts": 0}, "starts"),
        ([1, 2], {}, "must be a function"),
    ],
)
def test_faults_are_named(function, options, message):
    with pytest.raises(hl.InputError, match=message):
        hl.function_model(function, [3, 4], **{"initial": {"a": 1}} | options)


@pytest.mark.parametrize("observed", [[3, -1], [3, np.nan], [], "many"])
def test_bad_observations_are_refused(observed):
    with pytest.raises(hl.InputError):
        hl.function_model(lambda a: [a, a], observed, initial={"a": 1})


def test_a_function_need_only_be_defined_as_far_as_the_limit():
    def expected(mu):
        return 6000 * mu + 15 + 0 * math.sqrt(0.01 - mu)

    model = hl.function_model(expected, 14, initial={"mu": 0}, bounds={"mu": (0, None)})
    limit = hl.upper_limit(model, calculator="asymptotic")
    assert limit.observed == pytest.approx(1.35590e-3, rel=1e-5)


def test_where_the_function_gives_up_is_never_taken_for_a_limit():
    def raising(mu):
        if mu > 2:
            raise ValueError("beyond the table")
        return mu + 15

    def undefined(mu):
        return mu + 15 if mu <= 2 else np.nan

    for function, message in [(raising, "beyond the table"), (undefined, "gives nan")]:
        model = hl.function_model(function, 14, initial={"mu": 1}, bounds={"mu": (0, None)})
        with pytest.raises(hl.InputError, match=message):
            hl.upper_limit(model, calculator="asymptotic")
