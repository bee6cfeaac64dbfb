"""Few nuisance parameters: against closed forms and direct numerical integration."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import counting_posterior, small_workspaces
from support.published import published

import heplimits as hl

METHODS = ("bayes", "bayes-central", "bayes-upper")


@given(
    n=st.integers(0, 300),
    background=st.floats(0, 200),
    signal=st.floats(1e-6, 1e6),
    method=st.sampled_from(METHODS),
    cl=st.sampled_from([0.5, hl.ONE_SIGMA, 0.9, 0.999]),
)
def test_without_nuisance_parameters_it_is_the_closed_form(n, background, signal, method, cl):
    found = hl.interval(hl.counting(n, signal, background), method=method, cl=cl)
    exact = hl.poisson.interval(n, background=background, method=method, cl=cl)
    assert [found.lower * signal, found.upper * signal] == pytest.approx(
        [exact.lower, exact.upper], abs=1e-4 * (exact.upper - exact.lower)
    )
    assert (found.calculator, found.seed) == ("quadrature", None)


@pytest.mark.parametrize("end", [30, 300, 1e12, np.inf])
def test_a_distant_cut_off_changes_nothing(end):
    found = hl.upper_limit(hl.counting(2, 1.0, 1.5), method="bayes", cl=0.9, prior_range=(0, end))
    assert found.observed == pytest.approx(4.1262, abs=5e-5)


@pytest.mark.parametrize(
    ("n", "background", "error", "limit"), [(1, 4.1, 0.3, 2.7387), (21, 16, 2, 13.071)]
)
def test_the_counts_of_exo_200(n, background, error, limit):
    model = hl.counting(n, background=background, background_error=error)
    assert hl.upper_limit(model, method="bayes", cl=0.9).observed == pytest.approx(limit, rel=4e-5)


@pytest.mark.parametrize(
    ("n", "s", "b", "s_error", "b_error", "lognormal"),
    [
        (5, 2.0, 3.0, 0.2, 0.5, False),
        (5, 2.0, 3.0, 0.6, 1.5, True),
        (50, 1.0, 45.0, 0.1, 5.0, False),
        (0, 1.0, 1.0, 0.1, 0.5, False),
        (1, 1.0, 1.7, 0.0, 1.7, False),
        (30, 0.1, 4.0, 0.015, 1.0, False),
    ],
)
def test_against_direct_integration(n, s, b, s_error, b_error, lognormal):
    constraint = "lognormal" if lognormal else "gaussian"
    model = hl.counting(
        n, s, b, signal_error=s_error, background_error=b_error, constraint=constraint
    )
    limit = hl.upper_limit(model, method="bayes")
    central = hl.interval(model, method="bayes-central", cl=0.8)
    experiment = dict(n=n, s=s, b=b, s_error=s_error, b_error=b_error, lognormal=lognormal)  # noqa: C408
    upper, *ends = counting_posterior.quantiles(
        [0.95, 0.1, 0.9], reach=10 * limit.observed, **experiment
    )
    assert limit.observed == pytest.approx(upper, rel=1e-3)
    assert limit.observed == pytest.approx(upper, abs=3 * limit.observed_error + 2e-5 * upper)
    assert [central.lower, central.upper] == pytest.approx(ends, abs=1e-3 * ends[1])


def test_a_control_region_against_its_sum_of_gamma_distributions():
    n, control, transfer = 3, 5, 0.5
    # The background's count in the signal region is negative binomial.
    counts = np.arange(n + 1)
    weights = stats.nbinom.pmf(n - counts, control + 1, 1 / (1 + transfer))
    model = hl.counting(n, control_count=control, transfer_factor=transfer)
    limit = hl.upper_limit(model, method="bayes").observed
    assert weights @ stats.gamma.cdf(limit, counts + 1) / weights.sum() == pytest.approx(
        0.95, abs=2e-4
    )


@pytest.mark.parametrize("name", ["two-bin", "sbottom-a"])
def test_published(shared, name):
    model, expected = published(shared, name)
    found, reference = hl.upper_limit(model, method="bayes"), expected["bayes_limit"]
    error = np.hypot(found.observed_error, reference["error"])
    assert found.observed == pytest.approx(reference["value"], abs=3 * error)
    assert found.observed_error < 0.01 * found.observed


def test_the_workspaces_range_does_not_cut_the_posterior():
    model = hl.load(small_workspaces.one_channel(0.2, 15, 14, bounds=(0, 10)))
    found = hl.upper_limit(model, method="bayes")
    exact = hl.poisson.interval(14, background=15, method="bayes-upper", cl=0.95).upper / 0.2
    assert found.observed == pytest.approx(exact, rel=1e-5)
    assert "past its upper bound" in found.notes[0]


def test_a_hard_bound_ends_the_prior_and_is_named():
    model = hl.counting(0).with_parameters(bounds={"mu": (0, 2)})
    found = hl.upper_limit(model, method="bayes")
    assert found.observed == pytest.approx(stats.truncexpon(2).ppf(0.95), rel=1e-5)
    assert found.prior == "flat on [0, 2]"
    assert "hard bound" in found.notes[0]


def line():
    """A straight line through Gaussian points, and the means and sigmas of its parameters."""
    x = np.linspace(0, 1, 10)
    model = hl.function_model(
        lambda a, b: a + b * x, 2 * x - 3, errors=np.ones(10), initial={"a": 1, "b": 1}
    )
    design = np.column_stack([np.ones(10), x])
    return model, (-3, 2), np.sqrt(np.linalg.inv(design.T @ design).diagonal())


def test_a_prior_may_reach_below_zero():
    model, (a, _), (sigma, _) = line()
    found = hl.interval(model, method="bayes", prior_range=(-np.inf, np.inf))
    assert [found.lower, found.mode, found.upper] == pytest.approx(
        [a - sigma, a, a + sigma], abs=1e-3 * sigma
    )


def test_the_default_prior_says_when_it_shuts_out_the_best_fit():
    model, (a, _), (sigma, _) = line()
    found = hl.upper_limit(model, method="bayes")
    exact = stats.truncnorm(-a / sigma, np.inf, a, sigma).ppf(0.95)
    assert found.observed == pytest.approx(exact, rel=1e-3)
    assert "favour a <= 0" in found.notes[0]
    assert "prior of a" in hl.interval(model, method="bayes", parameter="b").notes[0]


def test_a_shortest_region_in_two_pieces():
    model = hl.function_model(lambda g: g**2, 9.0, errors=2.0, initial={"g": 1})
    found = hl.interval(model, method="bayes", cl=0.9, prior_range=(-10, 10))
    g = np.linspace(0, 10, 200_001)
    density = stats.norm.pdf(g**2, 9, 2)
    order = np.argsort(-density)
    inside = g[order[density[order].cumsum() < 0.9 * density.sum()]]
    low, high = inside.min(), inside.max()
    assert found.pieces == pytest.approx(np.array([[-high, -low], [low, high]]), abs=1e-3)
    assert list(found.contains([-3, 0, 3])) == [True, False, True]


@pytest.mark.parametrize("start", [-1.0, 1.0])
def test_two_wells_in_a_nuisance_parameter(start):
    model = hl.function_model(
        lambda s, t: [t**2, s + t],
        [4.0, 3.0],
        errors=[0.5, 1.0],
        initial={"s": 1, "t": start},
    )
    s, t = np.meshgrid(np.linspace(0, 14, 2801), np.linspace(-4, 4, 401))
    density = (stats.norm.pdf(t**2, 4, 0.5) * stats.norm.pdf(s + t, 3, 1)).sum(axis=0)
    below = np.append(0, (density[1:] + density[:-1]).cumsum())
    exact = np.interp([0.05, 0.95], below / below[-1], s[0])
    found = hl.interval(model, method="bayes-central", cl=0.9)
    assert [found.lower, found.upper] == pytest.approx(exact, abs=3e-3)


@pytest.mark.parametrize("unbinned", [False, True])
def test_a_peak_against_a_sum_over_a_grid(unbinned):
    rng = np.random.default_rng(1)
    events = np.append(rng.normal(5, 0.3, 8), rng.uniform(0, 10, 60))
    data = events if unbinned else np.histogram(events, 200, (0, 10))
    model = hl.peak_model(
        data, background="constant", fixed={"mean": 5, "sigma": 0.3}, range=(0, 10)
    )
    shape = stats.norm.pdf(events, 5, 0.3)
    if not unbinned:
        shape = np.repeat(np.diff(stats.norm.cdf(data[1], 5, 0.3)) / 0.05, data[0])
    s, b = np.meshgrid(np.linspace(0, 45, 451), np.linspace(15, 130, 60))
    logs = np.log(s[..., None] * shape + b[..., None] / 10).sum(axis=-1) - s - b
    density = np.exp(logs - logs.max()).sum(axis=0)
    below = np.append(0, (density[1:] + density[:-1]).cumsum())
    exact = np.interp(0.95, below / below[-1], s[0])
    assert hl.upper_limit(model, method="bayes").observed == pytest.approx(exact, rel=1e-3)


def test_a_flat_top_in_squared_couplings_is_one_piece():
    def counts(a, b):
        return np.array([20, 20, 30]) + (a * a + b * b) * np.array([8, 3, 9])

    model = hl.function_model(counts, [20, 19, 28], initial={"a": 0.5, "b": 0.5})
    a, b = np.linspace(0, 3, 601), np.linspace(-3, 3, 201)
    density = stats.poisson.pmf([20, 19, 28], counts(a[:, None, None], b[:, None])).prod(2).sum(1)
    below = np.cumsum(density) - density / 2 - density[0] / 2
    end = np.interp(hl.ONE_SIGMA * below[-1], below, a)
    found = hl.interval(model, method="bayes", prior_range=(-np.inf, np.inf))
    assert found.pieces == pytest.approx(np.array([[-end, end]]), rel=2e-3)
