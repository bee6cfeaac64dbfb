"""Goodness of fit, against scipy's G-test, exact sums and pyhf."""

import numpy as np
import pytest
from scipy import special, stats
from support.small_workspaces import modifier, one_channel, two_bin

import heplimits as hl


def flat(counts, **options):
    shape = np.ones(len(counts))
    return hl.function_model(lambda level: level * shape, counts, initial={"level": 1}, **options)


def test_large_counts_give_the_g_test():
    counts = [210, 180, 231, 195, 204, 170]
    found, expected = hl.goodness_of_fit(flat(counts)), stats.power_divergence(counts, lambda_=0)
    assert (found.calculator, found.degrees_of_freedom) == ("asymptotic", 5)
    assert (found.statistic, found.p_value) == pytest.approx(tuple(expected))


def test_small_counts_give_the_exact_sum_with_its_ties():
    outcomes = np.indices((16, 16, 16)).reshape(3, -1).T
    means = np.maximum(outcomes.mean(axis=1, keepdims=True), 1e-300)
    statistics = 2 * special.xlogy(outcomes, outcomes / means).sum(axis=1)
    found = hl.goodness_of_fit(flat([0, 0, 3]), toys=40_000)
    probabilities = stats.poisson.pmf(outcomes, 1.0).prod(axis=1)
    expected = probabilities[statistics > found.statistic - 1e-6].sum()
    assert found.calculator == "toys"
    assert found.p_value == pytest.approx(expected, abs=3.5 * found.p_value_error)


def test_toys_agree_with_chi_square_for_gaussian_data_with_constraints():
    model = hl.function_model(
        lambda a, b, c: a + b * np.arange(5) + c * np.arange(5) ** 2,
        [0, 2, 1, 5, 3],
        errors=1.0,
        initial={"a": 0},
        constraints={"b": (0, 0.5), "c": (0.3, 0.1)},
    )
    for tested, freedom in (model, 4), (model.with_parameters(fixed={"b": 0.4}), 5):
        formula = hl.goodness_of_fit(tested)
        toys = hl.goodness_of_fit(tested, calculator="toys", precision=0.01)
        assert formula.degrees_of_freedom == freedom
        assert toys.p_value == pytest.approx(formula.p_value, abs=3.5 * toys.p_value_error)
        assert toys.p_value_error < 0.01 * toys.p_value * -np.log(toys.p_value)


def test_the_statistic_is_pyhfs_with_a_free_factor_in_each_bin():
    pyhf = pytest.importorskip("pyhf")
    systematic = modifier("shape", "shapesys", [5.0, 4.0, 6.0])
    spec = one_channel([9, 5, 1], [50, 60, 70], [66, 52, 85], modifiers=[systematic])
    found = hl.goodness_of_fit(hl.load(spec), calculator="asymptotic")

    def twice_nll():
        workspace = pyhf.Workspace(spec)
        model = workspace.model()
        return pyhf.infer.mle.fit(workspace.data(model), model, return_fitted_val=True)[1]

    fitted = twice_nll()
    spec["channels"][0]["samples"][1]["modifiers"].append(modifier("free", "shapefactor"))
    assert found.statistic == pytest.approx(fitted - twice_nll(), abs=1e-4)
    assert found.degrees_of_freedom == 2


def test_dead_bins_and_redundant_parameters_are_not_counted():
    model = hl.function_model(
        lambda a, b: (a + b) * np.array([1, 1, 1, 0]), [90, 100, 115, 0], initial={"a": 1, "b": 1}
    )
    assert hl.goodness_of_fit(model, calculator="asymptotic").degrees_of_freedom == 2


def test_a_fit_on_a_boundary_takes_toys():
    assert "boundary" in hl.goodness_of_fit(hl.load(two_bin())).reason


def test_one_bound_among_hundreds_of_bins_takes_no_toys():
    counts = np.random.default_rng(1).poisson(400, 300)
    model = flat(counts, bounds={"level": (0, 397)})
    found, by_toys = hl.goodness_of_fit(model), hl.goodness_of_fit(model, calculator="toys")
    assert hl.fit(model).at_bound
    assert found.calculator == "asymptotic"
    assert found.p_value == pytest.approx(by_toys.p_value, abs=0.06)


def test_a_p_value_beyond_the_toys_is_a_bound():
    found = hl.goodness_of_fit(flat([0, 40, 0]), calculator="toys", toys=300)
    assert found.is_bound
    assert found.p_value == pytest.approx(1 - 0.05 ** (1 / 300))
    assert "below 0.0099" in repr(found)


def test_workers_and_checkpoints_change_nothing(tmp_path):
    def test(**options):
        return hl.goodness_of_fit(flat([1, 7, 2, 3]), **options).to_dict()

    path = tmp_path / "gof.checkpoint"
    whole = test(workers=1, checkpoint=path)
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:3]))
    assert test(workers=3, checkpoint=path) == whole == test(workers=2) != test(seed=1)
    with pytest.raises(hl.InputError, match="other settings"):
        test(checkpoint=path, seed=1)


def test_models_without_a_test_are_refused():
    with pytest.raises(hl.InputError, match="nothing to test"):
        hl.goodness_of_fit(flat([5]))
    with pytest.raises(hl.InputError, match="unbinned"):
        hl.goodness_of_fit(hl.peak_model(np.random.default_rng(0).normal(size=50)))
    with pytest.raises(hl.InputError, match="no calculator 'hybrid'"):
        hl.goodness_of_fit(flat([5, 6]), calculator="hybrid")
