import hist
import numpy as np
import pyhf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import heplimits as hl

EDGES = [0.0, 1.0, 2.0, 4.0]


def bins(*counts, variances=None):
    return counts, EDGES, variances


DATA, SIGNAL, TOP = bins(30, 22, 9), bins(1, 4, 2), bins(20, 10, 5)


@pytest.fixture(scope="module")
def two_channels():
    return hl.from_histograms(
        {"SR": DATA, "CR": ([410], [0, 1])},
        signal={"SR": bins(1, 4, 2, variances=[0.01, 0.04, 0.02])},
        backgrounds={
            "top": {"SR": bins(20, 10, 5, variances=[4, 1, 1]), "CR": ([400], [0, 1])},
            "W": {"SR": bins(8, 6, 0, variances=[5, 3, 0])},
        },
        variations={
            "jes": {"top": {"SR": (bins(25, 11, 4), bins(17, 9, 5))}},
            "model": {"W": {"SR": (bins(7, 14, 0), None)}},
        },
        normalisations={"lumi": 0.02, "xsec": {"W": (1.3, 0.8), "top": {"SR": 0.1}}},
        free=["top"],
    )


def test_pyhf_accepts_the_workspace_and_finds_the_same_cls(two_channels):
    workspace = two_channels.to_pyhf()
    oracle = workspace.model()
    observed = pyhf.infer.hypotest(2.0, workspace.data(oracle), oracle)
    ours = hl.cls(two_channels, 2.0, calculator="asymptotic")
    assert ours.observed == pytest.approx(float(observed), rel=2e-3)


@pytest.mark.parametrize(
    ("values", "sample", "expected"),
    [
        ({"jes": 1}, "top", [25, 11, 4]),
        ({"jes": -1}, "top", [17, 9, 5]),
        ({"model": 1}, "W", [7, 14, 0]),
        ({"model": -1}, "W", [9, 0, 0]),
        ({"xsec": -1}, "W", [6.4, 4.8, 0]),
        ({"xsec": 1, "lumi": 1, "mu_top": 2}, "top", [44, 22, 11]),
        ({"lumi": -1, "mu": 3}, "signal", [2.94, 11.76, 5.88]),
    ],
)
def test_one_sigma_gives_back_the_input(two_channels, values, sample, expected):
    assert two_channels.sample_yields(values)["SR"][sample] == pytest.approx(expected)


def test_mc_statistics_are_the_samples_variances(two_channels):
    others = {"jes": 0, "model": 0, "lumi": 0, "xsec": 0}
    totals = hl.prediction(two_channels.with_parameters(fixed=others)).totals
    assert totals["SR"].errors ** 2 == pytest.approx([9.01, 4.04, 1.02])
    assert totals["CR"].errors == pytest.approx([0])


def test_scaling_the_signal_divides_the_limit():
    def limit(k):
        signal = bins(k, 4 * k, 2 * k, variances=np.array([0.1, 0.4, 0.2]) * k**2)
        backgrounds = {"top": bins(28, 20, 9, variances=[9, 9, 4])}
        model = hl.from_histograms(DATA, signal=signal, backgrounds=backgrounds)
        return hl.upper_limit(model, calculator="asymptotic").observed

    assert 1000 * limit(1000) == pytest.approx(limit(1), rel=1e-5)


def test_yields_that_were_written_into_a_histogram_have_no_mc_statistics():
    written = hist.Hist.new.Var(EDGES).Double()
    written[...] = [20.5, 10.5, 5.5]
    assert hl.from_histograms(DATA, signal=SIGNAL, backgrounds={"b": written}).parameters.names == (
        "mu",
    )
    scaled = {"b": written * 2}
    with pytest.raises(hl.InputError, match=r"sample 'b'.*Weight storage"):
        hl.from_histograms(DATA, signal=SIGNAL, backgrounds=scaled)
    model = hl.from_histograms(DATA, signal=SIGNAL, backgrounds=scaled, mc_statistics=False)
    assert model.parameters.names == ("mu",)


def test_range_mask_and_flow_apply_to_every_histogram():
    def filled(events):
        return hist.Hist.new.Reg(4, 0, 4).Weight().fill(events)

    model = hl.from_histograms(
        filled([0.5, 1.5, 2.5, 7, 7]),
        backgrounds={"b": filled([1.5, 2.5, 3.5, 7, 7])},
        range=(1, 4),
        mask=(2, 3),
        flow="fold",
    )
    assert model.observed["SR"].tolist() == [1, 2]
    assert model.sample_yields()["SR"]["b"].tolist() == [1, 3]
    assert model.histograms["SR"].masked.tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"signal": ([1, 2], [0, 1, 2])}, "sample 'signal': there are 2 bins, but the data have 3"),
        ({"signal": ([1, 2, 3], [0, 1, 2, 3])}, r"bin 2 \(2 to 3\) is not the data's"),
        ({"signal": {"SR": SIGNAL}}, "the data must be one too"),
        ({"data": {"SR": DATA, "CR": DATA}}, "expected a dict by channel"),
        ({"data": {"SR": DATA}, "signal": {"sr": SIGNAL}}, "'sr'; choose from 'SR'"),
        ({"data": bins(3, 2, 1, variances=[9, 4, 1])}, "the events are weighted"),
        ({"backgrounds": {"top": bins(5, -1, 2)}}, r"sum to -1 in bin 1 \(1 to 2\)"),
        ({"backgrounds": [TOP]}, "expected a dict"),
        ({"backgrounds": {"signal": TOP}}, "give the background another"),
        ({"variations": {"jes": {"tpo": (TOP, TOP)}}}, "'tpo'; choose from"),
        ({"variations": {"jes": {"top": TOP}}}, "variation 'jes': expected two histograms"),
        ({"normalisations": {"xsec": {"top": 10}}}, "normalisation 'xsec': expected a fraction"),
        ({"normalisations": {"xsec": {"top": (0.1, -0.1)}}}, "two positive factors"),
        ({"normalisations": {"mu": 0.1}}, "'mu'"),
        ({"free": ["W"]}, "no background 'W'"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(hl.InputError, match=message):
        hl.from_histograms(
            **{"data": DATA, "signal": SIGNAL, "backgrounds": {"top": TOP}} | options
        )


YIELDS = st.lists(st.just(0.0) | st.floats(1e-3, 1e6), min_size=3, max_size=3)


@settings(max_examples=30)
@given(YIELDS, YIELDS, YIELDS)
def test_any_variation_is_reproduced(nominal, up, down):
    variations = {"a": {"b": (bins(*up), bins(*down))}}
    model = hl.from_histograms(DATA, backgrounds={"b": bins(*nominal)}, variations=variations)
    for alpha, expected in ((1, up), (0, nominal), (-1, down)):
        found = model.sample_yields({"a": alpha})["SR"]["b"]
        assert found == pytest.approx(expected, rel=1e-6, abs=1e-9 * max(*nominal, *up, *down))


def test_histograms_with_nothing_to_vary_are_explained():
    with pytest.raises(hl.InputError, match="give a signal, a free background"):
        hl.from_histograms(([1], [0, 1]), backgrounds={"b": ([1.5], [0, 1])})
