"""Models with other data or settings, blinding, and saving."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyhf
import pytest
from conftest import ROOT
from support.small_workspaces import one_channel, two_bin

import heplimits as hl


@pytest.fixture
def model():
    return hl.load(ROOT / "workspaces/all-modifiers.json")


def test_with_data_takes_channels_counts_or_a_whole_data_set(model):
    counts = np.arange(10.0, 16.0)
    by_channel = model.with_data({"CR": counts[:3], "SR": counts[3:]})
    np.testing.assert_array_equal(by_channel.data, model.with_data(counts).data)
    np.testing.assert_array_equal(by_channel.data[6:], model.data[6:])
    np.testing.assert_array_equal(model.with_data(model.data + 1).data, model.data + 1)
    np.testing.assert_array_equal(model.with_data({"SR": [1, 2, 3]}).data[:3], model.data[:3])
    assert hl.counting(5, 1, 3).with_data(7).data.tolist() == [7]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"SR": [1, 2]}, "channel 'SR': expected 3 numbers"),
        ({"SR": 1}, "channel 'SR': expected 3 numbers"),
        ({"SR": [1, -2, 3]}, "channel 'SR', bin 1: the count -2.0 is negative"),
        ({"RS": [1, 2, 3]}, "no channel 'RS'"),
        ([1, 2, 3, 4, 5, np.nan], "finite"),
        ("many", "expected numbers"),
    ],
)
def test_with_data_refuses_bad_data(model, data, message):
    with pytest.raises(hl.InputError, match=message):
        model.with_data(data)


def test_nominal_asimov_data_equal_pyhf(model):
    pdf = model.to_pyhf().model()
    values = pdf.config.suggested_init()
    values[pdf.config.poi_index] = 2.0
    np.testing.assert_allclose(model.asimov(poi=2.0).data, pdf.expected_data(values), rtol=1e-12)


def test_asimov_data_from_a_control_region_are_blind_to_the_rest():
    def blinded(observed):
        model = hl.counting(observed, 2.0, control_count=200, transfer_factor=0.05)
        return model.asimov(poi=1.0, fit_channels=["CR"]).observed

    assert blinded(0)["SR"] == blinded(500)["SR"] == pytest.approx([12.0])
    assert blinded(0)["CR"] == pytest.approx([200.0])


def test_saved_model_is_the_same_likelihood_in_pyhf(model, tmp_path):
    changed = model.asimov(poi=0.5, fit_channels=["CR"]).with_parameters(
        fixed={"jet_energy_scale": 0.4}, bounds={"diboson_cross_section": (-2, 2)}
    )
    changed.save(tmp_path / "saved.json.gz")
    again = hl.load(tmp_path / "saved.json.gz")
    assert again.digest() == changed.digest() != model.digest()
    workspace, best = changed.to_pyhf(), hl.fit(changed)
    pdf = workspace.model()
    assert -2 * pdf.logpdf(best.values.array, workspace.data(pdf))[0] == pytest.approx(
        best.twice_nll, abs=1e-9
    )
    assert pdf.config.suggested_fixed() == changed.parameters.fixed.tolist()


def test_loads_pyhf_objects():
    assert hl.load(pyhf.Workspace(two_bin())).digest() == hl.load(two_bin()).digest()


def test_drawn_data_have_the_moments_of_the_likelihood(model):
    values = model.parameters.initial
    data, means = model.draw(values, 20_000, np.random.default_rng(0)), model.expected_data(values)
    gaussian = np.append(np.zeros(model.bins, bool), ~model.constraints.is_poisson)
    variances = means.copy()
    variances[gaussian] = model.constraints.width[~model.constraints.is_poisson] ** 2
    assert (np.abs(data.mean(axis=0) - means) < 4 * np.sqrt(variances / len(data))).all()
    np.testing.assert_allclose(data.var(axis=0), variances, rtol=0.05)


def test_sample_yields_add_up(model):
    best = hl.fit(model).values
    totals = [sum(samples.values()) for samples in model.sample_yields(best).values()]
    np.testing.assert_allclose(np.concatenate(totals), model.yields(best.array))


def test_threads_and_pickles_give_the_same_fits(model):
    initial, bounds = model.parameters.initial, model.parameters.bounds
    data = model.draw(initial, 3000, np.random.default_rng(0))
    alone = pickle.loads(pickle.dumps(model)).minimise_many(data, initial, *bounds).deviance
    with ThreadPoolExecutor(3) as pool:
        parts = pool.map(
            lambda rows: model.minimise_many(rows, initial, *bounds), np.split(data, 30)
        )
    np.testing.assert_array_equal(np.concatenate([part.deviance for part in parts]), alone)


def test_background_only_workspace_fits_but_has_no_limit():
    model = hl.load(ROOT / "workspaces/grid-background.json")
    assert hl.fit(model).valid
    with pytest.raises(hl.InputError, match=r"parameter of interest is missing.*patch"):
        hl.upper_limit(model)


def test_fixed_poi_is_refused():
    model = hl.load(one_channel(1, 4, 2, settings=[{"name": "mu", "fixed": True}]))
    with pytest.raises(hl.InputError, match="'mu' is fixed"):
        hl.cls(model, 1.0)
