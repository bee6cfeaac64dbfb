"""Impacts and yields, against cabinetry on pyhf."""

import numpy as np
import pyhf
import pytest
from iminuit import Minuit
from iminuit.util import Matrix
from numpy.testing import assert_allclose
from support.workspace_specs import example

import heplimits as hl

cabinetry = pytest.importorskip("cabinetry")


class Peer:
    """cabinetry's fit to the data of one of our models, with the POI free to go negative."""

    def __init__(self, model):
        self.pdf, self.data = model.to_pyhf().model(), model.data.tolist()
        bounds = self.pdf.config.suggested_bounds()
        bounds[self.pdf.config.poi_index] = (-1, 10)
        self.options = {"par_bounds": bounds, "tolerance": 1e-4, "strategy": 2}
        fit = cabinetry.fit.fit(self.pdf, self.data, **self.options)
        # Minuit passes its errors through the sine with which it keeps bounds, so that an error
        # of 1 within [-5, 5] reads 5 sin(1/5) = 0.993. This undoes that.
        low, high = np.array(bounds).T
        room = np.sqrt((fit.bestfit - low) * (high - fit.bestfit))
        self.fit = fit._replace(uncertainty=room * np.arcsin(np.minimum(fit.uncertainty / room, 1)))


@pytest.fixture(autouse=True)
def restore_what_cabinetry_changes():
    before = pyhf.get_backend()
    yield
    pyhf.set_backend(*before)
    Minuit(lambda x: x * x, x=0).print_level = 0  # This is one setting for the whole process.


def assert_impacts_agree(model, peer, tolerance):
    options = peer.options | {"strategy": 0, "fit_results": peer.fit}
    with pytest.MonkeyPatch.context() as patch:  # The refits' own errors take minutes, unused.
        patch.setattr(Minuit, "hesse", lambda self: self)
        patch.setattr(Matrix, "correlation", lambda self: np.eye(1))
        theirs = cabinetry.fit.ranking(peer.pdf, peer.data, **options)
    ours = hl.impacts(model)
    rows = [ours.impacts[name] for name in theirs.labels]
    for kind in ("prefit_up", "prefit_down", "postfit_up", "postfit_down"):
        shifts = [getattr(row, kind) or 0.0 for row in rows]
        assert_allclose(shifts, getattr(theirs, kind), atol=tolerance * ours.error)


def assert_yields_agree(found, theirs, error_tolerance):
    """cabinetry moves each parameter by a whole error, where we take the derivative."""
    config = theirs.model.config
    for c, channel in enumerate(config.channels):
        parts = [*map(found.samples[channel].get, config.samples), found.totals[channel]]
        values = [*theirs.model_yields[c], np.sum(theirs.model_yields[c], axis=0)]
        for s, part in enumerate(parts):
            if part is not None:
                assert_allclose(part.values, values[s], rtol=1e-3, atol=1e-3)
                errors = [*theirs.total_stdev_model_bins[c][s]]
                errors.append(theirs.total_stdev_model_channels[c][s])
                assert_allclose([*part.errors, part.sum_error], errors, rtol=error_tolerance)


def test_a_small_model():
    document = example("shape")
    for channel in document["channels"]:  # Without its per-bin factors, cabinetry takes seconds.
        for sample in channel["samples"]:
            sample["modifiers"] = [m for m in sample["modifiers"] if m["type"] != "staterror"]
    model = hl.load(document)
    peer, ours = Peer(model), hl.yields(model)
    assert_impacts_agree(model, peer, 5e-4)
    predict = cabinetry.model_utils.prediction
    assert_yields_agree(ours.before, predict(peer.pdf), 0.02)
    assert_yields_agree(ours.after, predict(peer.pdf, fit_results=peer.fit), 0.02)


@pytest.mark.validation
def test_a_published_model_on_asimov_data(shared, monkeypatch):
    pytest.importorskip("jax")
    from pyhf.optimize import opt_jax

    def compiled_once(values, data, *rest, compiled=opt_jax._jitted_objective_and_grad):
        """pyhf compiles anew for each choice of fixed parameters, which Minuit handles alone."""
        return compiled(np.asarray(values), np.asarray(data), [], (), (), *rest[3:])

    monkeypatch.setattr(opt_jax, "_jitted_objective_and_grad", compiled_once)
    pyhf.set_backend("jax")
    folder = shared / "workspaces/sbottom-a"
    signal = {"patchset": folder / "patchset.json", "signal": "sbottom_1300_850_60"}
    model = hl.load(folder / "BkgOnly.json", **signal).asimov(poi=1.0)
    peer = Peer(model)
    assert_impacts_agree(model, peer, 5e-3)
    theirs = cabinetry.model_utils.prediction(peer.pdf, fit_results=peer.fit)
    assert_yields_agree(hl.yields(model).after, theirs, 0.02)
