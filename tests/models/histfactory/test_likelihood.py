"""The compiled likelihood against pyhf, and its derivatives against finite differences."""

import numpy as np
import pyhf
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support.published import NAMES, published
from support.workspace_strategies import workspaces

import heplimits as hl
from heplimits.fitting import batches, hessian
from heplimits.fitting.structure import block_entry

seeds = st.integers(0, 2**32 - 1)


def random_point(model, seed, spread=1.2):
    """Systematics on both sides of +-1, where their interpolation changes form."""
    initial, rng = model.parameters.initial, np.random.default_rng(seed)
    factors = initial * rng.uniform(0.7, 1.3, len(initial))
    return np.where(initial == 0, rng.normal(0, spread, len(initial)), factors)


def pyhf_twice_nll(spec, values):
    workspace = pyhf.Workspace(spec)
    pdf = workspace.model()
    return -2 * pdf.logpdf(values, workspace.data(pdf))[0]


def differences(function, values, step=1e-6):
    moves = step * np.eye(len(values))
    return np.array([(function(values + h) - function(values - h)) / (2 * step) for h in moves])


def gradient(model, values):
    return model.evaluate(model.data, values, gradient=True).gradient[0]


def exact_hessian(model, values):
    """Of the deviance. The kernels run as plain Python here, so numpy checks their indices."""
    engine = model.likelihood.engine
    gradient(model, values)
    state, structure = engine.state, engine.state.structure
    state.diagonal[:] = state.constraint_stiffness
    hessian.assemble(engine.model, state, True)
    shared, lower = structure.shared, np.zeros((len(values), len(values)))
    lower[:, :shared] = np.tril(state.hessian)
    for i, first in enumerate(structure.block_first.tolist()):
        for j in range(first, i + 1):
            lower[shared + i, shared + j] = state.blocks[block_entry(structure, i, j)]
    position = np.argsort(structure.order)
    return 2 * (lower + np.tril(lower, -1).T)[np.ix_(position, position)]


@given(workspaces(), seeds)
def test_twice_nll_equals_pyhf(spec, seed):
    model = hl.load(spec)
    values = random_point(model, seed)
    assume(model.yields(values).min() > 0)
    assert model.twice_nll(values) == pytest.approx(pyhf_twice_nll(spec, values), rel=1e-11)


@given(workspaces(), seeds)
def test_derivatives_equal_finite_differences(spec, seed):
    model = hl.load(spec)
    values = random_point(model, seed)
    assume(model.yields(values).min() > 0.5)
    for exact, function in [
        (model.jacobian(values).T, model.yields),
        (gradient(model, values), model.twice_nll),
        (exact_hessian(model, values), lambda x: gradient(model, x)),
    ]:
        scale = np.abs(exact).max() + model.twice_nll(values)
        np.testing.assert_allclose(exact, differences(function, values), atol=1e-7 * scale)


@given(workspaces())
def test_covariance_inverts_the_hessian(spec):
    result = hl.fit(hl.load(spec).asimov(poi=1.0))
    assume(result.curvature.kind == "hessian" and not result.on_boundary)
    free = np.ix_(*[~result.model.parameters.fixed] * 2)
    expected = np.zeros_like(result.covariance)
    expected[free] = np.linalg.inv(exact_hessian(result.model, result.values.array)[free] / 2)
    scale = np.outer(result.errors.array, result.errors.array)
    assert (np.abs(result.covariance - expected) <= 1e-5 * scale).all()
    np.testing.assert_allclose(result.errors.array**2, np.diag(result.covariance), rtol=1e-10)
    vectors = np.random.default_rng(0).normal(size=(2, len(scale)))
    np.testing.assert_allclose(
        result.curvature.times(vectors), vectors @ result.covariance, atol=1e-9 * scale.max()
    )


@given(workspaces())
def test_compiled_fit_equals_the_same_code_run_as_python(spec):
    """Compiled kernels check no indices, so this is what shows them to be in range."""
    model = hl.load(spec)
    assume(len(model.parameters) < 15)
    engine, initial = model.likelihood.engine, model.parameters.initial
    compiled = engine.minimise(model.data, initial, *model.parameters.bounds, 1e-10)
    engine.batch.values[0] = initial
    with np.errstate(all="ignore"):
        assert batches.fit_rows(engine.batch, 1, 1e-10) == pytest.approx(
            compiled.deviance, abs=1e-7
        )
        batches.invert_first_row(engine.batch, 1, 0.0)


@pytest.mark.parametrize("name", NAMES[:3])
def test_published_likelihood_equals_pyhf(shared, name):
    model, _ = published(shared, name)
    values = random_point(model, 1, spread=0.7)
    assert model.twice_nll(values) == pytest.approx(
        pyhf_twice_nll(model.to_dict(), values), rel=1e-11
    )
