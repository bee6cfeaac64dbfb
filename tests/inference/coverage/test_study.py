"""Coverage studies, against exact sums over the counts."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats
from support.function_models import branching_fraction, measured
from support.small_workspaces import two_bin

import heplimits as hl

COUNTS = np.arange(60)


def counting():
    return hl.counting(observed=3, signal=1.0, background=3.0)


def assert_near(found, expected):
    assert (np.abs(found.coverage - expected) < 3.5 * found.error).all()


def profile_coverage(mean, delta):
    drop = mean - COUNTS + special.xlogy(COUNTS, COUNTS / mean)
    return stats.poisson.pmf(COUNTS, mean)[drop <= delta].sum()


@pytest.mark.parametrize(("b", "delta"), [(1.0, 0.5), (0.81, 0.8)])
def test_a_branching_fraction_with_known_background(b, delta):
    found = hl.coverage(branching_fraction(b), [0, 1, 2.5], delta=delta, toys=40_000, pulls=0)
    sums = [profile_coverage(b + value, delta) for value in found.values]
    assert_near(found, sums)
    assert found.coverage[0] < 0.57
    assert found.cl == pytest.approx(stats.chi2.cdf(2 * delta, 1))


@pytest.mark.parametrize(("value", "b", "sigma_b", "sigma_f"), [(0, 0.5, 0.1, 0.1), (1, 2, 0, 0.3)])
@pytest.mark.parametrize("delta", [0.5, 2.0])
def test_a_branching_fraction_with_measured_nuisances(value, b, sigma_b, sigma_f, delta):
    """At fixed B the estimate of the mean is Gaussian, and the fitted mean solves a quadratic."""
    mean, variance = value + b, sigma_b**2 + (value * sigma_f) ** 2
    estimate = mean + variance**0.5 * stats.norm.ppf((np.arange(4000) + 0.5) / 4000)[:, None]
    half = (estimate - variance) / 2
    fitted = np.maximum(half + np.sqrt(half**2 + COUNTS * variance), 1e-300)
    drop = fitted - COUNTS + special.xlogy(COUNTS, COUNTS) - special.xlogy(COUNTS, fitted)
    drop += (fitted - estimate) ** 2 / (2 * variance)
    expected = (drop <= delta).mean(axis=0) @ stats.poisson.pmf(COUNTS, mean)

    model, truth = branching_fraction(b, sigma_b, 1, sigma_f), {"f": 1, "b": b}
    found = hl.coverage(model, value, truth=truth, delta=delta, toys=40_000, pulls=0)
    assert_near(found, expected)
    assert found.failed_toys.tolist() == [0]


def test_a_linear_gaussian_model_has_no_bias_and_unit_pulls():
    model = measured(lambda a, b, c: [a + b + c, b], [1, 2], constraints={"c": (0, 2)})
    found = hl.coverage(model, [-3, 4], cl=0.9, pulls=2000)
    assert_near(found, 0.9)
    assert found.error == pytest.approx(0.003, rel=0.05)
    assert found.bias_error == pytest.approx(6**0.5 / 100, rel=0.03)
    assert (np.abs(found.bias) < 3.5 * found.bias_error).all()
    assert found.pull_mean == pytest.approx([0, 0], abs=0.08)
    assert found.pull_width == pytest.approx([1, 1], abs=0.055)
    assert list(map(len, found.pulls)) == [2000, 2000]


def test_a_boundary_biases_the_fit():
    found = hl.coverage(counting(), 0)
    expected = stats.poisson.pmf(COUNTS, 3) @ np.maximum(COUNTS - 3, 0)
    assert found.bias == pytest.approx(expected, abs=3.5 * found.bias_error[0])


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("cls", {}),
        ("cls", {"calculator": "toys", "inner_toys": 4000}),
        ("feldman-cousins", {}),
        ("feldman-cousins", {"calculator": "toys", "inner_toys": 4000}),
        ("bayes", {}),
        ("bayes-central", {}),
        ("bayes-upper", {"prior": lambda mu: np.exp(-mu / 2)}),
    ],
)
def test_each_method_covers_as_the_exact_sum_says(method, options):
    values, prior = np.array([1.2, 5.5]), {"prior": options["prior"]} if "prior" in options else {}
    ends = hl.poisson.interval(COUNTS, background=3.0, method=method, cl=0.9, **prior)
    expected = [stats.poisson.pmf(COUNTS, 3 + value) @ ends.contains(value) for value in values]
    found = hl.coverage(counting(), values, method=method, cl=0.9, toys=5000, pulls=0, **options)
    assert_near(found, expected)


@pytest.mark.parametrize(
    ("method", "rule"),
    [
        ("profile", lambda model: hl.interval(model, cl=0.8)),
        ("cls", lambda model: hl.upper_limit(model, cl=0.8, calculator="asymptotic")),
        ("clsb", lambda model: hl.upper_limit(model, cl=0.8, method="clsb")),
    ],
)
def test_judging_whole_batches_equals_applying_the_method_to_each_toy(method, rule):
    model, options = hl.load(two_bin()), {"cl": 0.8, "toys": 150, "pulls": 0}
    batched = hl.coverage(model, [0, 0.3, 1.5], method=method, **options)
    assert batched.calculator == "asymptotic"
    singly = hl.coverage(model, [0, 0.3, 1.5], method=rule, **options)
    assert batched.coverage.tolist() == singly.coverage.tolist()


def test_a_parameter_of_an_unbinned_peak():
    rng = np.random.default_rng(1)
    model = hl.peak_model(np.append(rng.normal(5, 0.3, 200), rng.uniform(0, 10, 200)))
    assert_near(hl.coverage(model, 5, parameter="mean", toys=300, pulls=0), hl.ONE_SIGMA)


@pytest.mark.parametrize(
    ("rule", "counts"),
    [
        (lambda model: (model.data[0] - 4, model.data[0] - 2), slice(4, 7)),
        (lambda model: model.data[0] - 4, slice(6, None)),
        (lambda model: [(-1, 0), (model.data[0], 9)], slice(3)),
        (lambda model: hl.poisson.interval(model.data[0], method="upper", cl=0.9), slice(None)),
    ],
)
def test_a_rule_may_give_a_pair_a_limit_pieces_or_a_result(rule, counts):
    found = hl.coverage(counting(), 2, method=rule, toys=5000, pulls=0)
    assert_near(found, stats.poisson.pmf(COUNTS, 5)[counts].sum())


def test_failures_count_as_not_covering_and_are_reported():
    def fragile(model):
        if model.data[0] < 3:
            raise hl.ComputationError("too few events")
        return np.inf

    found = hl.coverage(counting(), 0, method=fragile, pulls=0)
    assert_near(found, stats.poisson.sf(2, 3))
    assert found.failed_toys[0] == round(1000 * (1 - found.coverage[0]))
    assert "too few events" in found.notes[0]
    with pytest.raises(hl.ComputationError, match="every toy failed"):
        hl.coverage(counting(), 0, method=lambda model: fragile(replace(model, data=[0])))


def study(**options):
    options = {"toys": 1200, "pulls": 20} | options
    return hl.coverage(hl.load(two_bin()), [0.5, 1], **options).to_dict()


NESTED = {"method": "feldman-cousins", "calculator": "toys", "toys": 20, "inner_toys": 200}


@pytest.mark.parametrize("options", [{}, NESTED])
def test_the_seed_matters_and_the_workers_do_not(options):
    assert study(workers=1, **options) == study(workers=3, **options)
    assert study(**options)["bias"] != study(seed=1, **options)["bias"]


@pytest.mark.parametrize("options", [{}, NESTED])
def test_a_checkpoint_resumes_and_refuses_other_jobs(tmp_path, options):
    path = tmp_path / "coverage.checkpoint"
    whole = study(checkpoint=path, **options)
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-3]))
    assert study(checkpoint=path, **options) == whole == study(**options)
    with pytest.raises(hl.InputError, match="other settings"):
        study(checkpoint=path, cl=0.9, **options)


def test_a_checkpoint_tells_rules_apart_that_share_their_code(tmp_path):
    def limit_at(scale):
        return lambda model: scale * model.data[0]

    options = {"checkpoint": tmp_path / "rule.checkpoint", "toys": 50}
    assert study(method=limit_at(0.02), **options) == study(method=limit_at(0.02), **options)
    with pytest.raises(hl.InputError, match="other settings"):
        study(method=limit_at(0.03), **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"values": []}, "true values"),
        ({"values": [np.nan]}, "true values"),
        ({"values": [-1]}, "outside its bounds"),
        ({"method": "wald"}, "no method 'wald'"),
        ({"method": lambda model: None}, "returned None"),
        ({"method": lambda model: (0, np.nan)}, "must return"),
        ({"method": "cls", "parameter": "uncorr[0]"}, "parameter of interest"),
        ({"method": "cls", "calculator": "exact"}, "no exact sum"),
        ({"method": "bayes", "calculator": "toys"}, "frequentist"),
        ({"prior": "flat"}, "has no prior"),
        ({"delta": 0.5, "cl": 0.9}, "in place of cl"),
        ({"delta": -1}, "drop in ln L"),
        ({"truth": {"mu": 1}}, "other than"),
        ({"truth": {"uncor": 1}}, "no parameter 'uncor'"),
        ({"toys": 1}, "toys"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(hl.InputError, match=message):
        hl.coverage(hl.load(two_bin()), **{"values": [1], "toys": 10} | options)


def test_truth_cannot_move_a_fixed_parameter():
    with pytest.raises(hl.InputError, match="'b' is fixed"):
        hl.coverage(branching_fraction(1.0), 0, truth={"b": 2})
