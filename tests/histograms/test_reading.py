import boost_histogram as bh
import hist
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from uhi.numpy_plottable import ensure_plottable_histogram

import heplimits as hl
from heplimits.histograms.record import MOST_BINS

EVENTS = [-5, 0.5, 0.5, 1.5, 3, 3, 3, 9, 9]
EDGES = [0.0, 1.0, 2.0, 4.0]


def filled(weight=None, **axis):
    return hist.Hist.new.Var(EDGES, label="m [GeV]", **axis).Weight().fill(EVENTS, weight=weight)


@pytest.mark.parametrize(
    "source",
    [
        filled(),
        bh.Histogram(bh.axis.Variable(EDGES), storage=bh.storage.Int64()).fill(EVENTS),
        np.histogram(EVENTS, EDGES),
        np.histogram(EVENTS, [-np.inf, *EDGES, np.inf]),
        [[2, 1, 3], EDGES, [2, 1, 3]],
        ensure_plottable_histogram(np.histogram(EVENTS, EDGES)),
    ],
)
def test_every_kind_of_object_gives_the_same_histogram(source):
    found = hl.histogram(source)
    assert_array_equal(found.edges, EDGES)
    assert_array_equal(found.counts, [2, 1, 3])
    assert_array_equal(found.variances, [2, 1, 3])
    assert not found.is_weighted


@pytest.mark.parametrize(
    ("axis", "expected"),
    [({}, [3, 1, 5]), ({"underflow": False}, [2, 1, 5]), ({"overflow": False}, [3, 1, 3])],
)
def test_folding_adds_sums_and_variances_and_leaves_the_input_alone(axis, expected):
    source = filled(weight=2.0, **axis)
    before = source.copy()
    found = hl.histogram(source, flow="fold")
    assert_array_equal(found.counts, 2 * np.array(expected))
    assert_array_equal(found.variances, 4 * np.array(expected))
    assert source == before
    assert found.label == "m [GeV]"


def test_the_histogram_is_a_read_only_copy():
    counts = np.array([1.0, 2.0, 3.0])
    found = hl.histogram((counts, EDGES))
    counts[0] = 7
    assert found.counts[0] == 1
    with pytest.raises(ValueError, match="read-only"):
        found.counts[0] = 7


def test_discrete_axes():
    jets = hl.histogram(hist.Hist.new.Int(2, 5).Double().fill([2, 4, 4]))
    assert_array_equal(jets.centres, [2, 3, 4])
    flavours = hist.Hist.new.StrCat(["ee", "mm"]).Double().fill(["mm", "tt"])
    assert hl.histogram(flavours).categories == ("ee", "mm")
    assert_array_equal(hl.histogram(flavours).counts, [0, 1])


def test_a_range_keeps_whole_bins_and_a_mask_erases_all_that_it_touches():
    source = np.arange(1, 11), np.linspace(0, 1, 11)
    found = hl.histogram(source, range=(0.15, 0.7), mask=[(0.3, 0.41), (0.9, np.inf)])
    assert found.edges == pytest.approx([0.2, 0.3, 0.4, 0.5, 0.6, 0.7])
    assert_array_equal(found.masked, [False, True, True, False, False])
    assert_array_equal(found.counts, [3, 0, 0, 6, 7])


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ((EDGES, [1, 2, 3]), {}, r"the order is \(counts, edges\)"),
        (([1, 2], [0, 2, 1]), {}, "bin 1 is from 2 to 1"),
        (([1, -2], [0, 1, 2]), {}, "count of bin 1 is -2"),
        (([1, np.nan], [0, 1, 2]), {}, "finite"),
        (([1, 2], [0, 1, 2], [1, -1]), {}, "variance of bin 1"),
        ((np.ma.masked_less([1, 2], 2), [0, 1, 2]), {}, "masked array"),
        (np.ones(5), {}, "expected a histogram"),
        (hist.Hist.new.Reg(2, 0, 1).Reg(2, 0, 1).Double(), {}, "2 axes"),
        (hist.Hist.new.Reg(2, 0, 1).Mean(), {}, "profile"),
        (hist.Hist.new.Reg(2, 0, 1).Double().fill([0.2], weight=3), {}, "Weight storage"),
        (filled(), {"range": (0.2, 0.8)}, "no whole bin"),
        (filled(), {"range": (3, 1)}, "lower and then a higher"),
        (filled(), {"mask": (120, 130)}, "covers no bin"),
        (filled(), {"mask": (0, 4)}, "leaves no bin"),
        (filled(), {"flow": "sum"}, "'fold'"),
        ("missing.csv", {}, "cannot read missing.csv"),
    ],
)
def test_bad_input_is_named(source, options, message):
    with pytest.raises(hl.InputError, match=message):
        hl.histogram(source, **options)


def test_the_size_limit():
    with pytest.raises(hl.InputError, match="too many bins"):
        hl.histogram((np.zeros(MOST_BINS + 1), np.arange(MOST_BINS + 2)))


ANYTHING = st.recursive(
    st.floats() | st.integers() | st.none() | st.just("x"), lambda part: st.lists(part, max_size=4)
)


@st.composite
def nearly_histograms(draw):
    bins = draw(st.integers(1, 4))
    column = st.lists(st.floats() | st.integers(0, 9), min_size=bins, max_size=bins)
    edges = st.lists(st.floats(), min_size=bins + 1, max_size=bins + 1).map(sorted)
    return draw(column), draw(edges), draw(st.none() | column)


@given(nearly_histograms() | st.tuples(ANYTHING, ANYTHING), ANYTHING, st.booleans())
def test_any_arrays_give_a_sound_histogram_or_an_input_error(source, window, is_range):
    for options in ({}, {"range" if is_range else "mask": window}):
        try:
            found = hl.histogram(source, flow="fold", **options)
        except hl.InputError:
            continue
        assert np.isfinite([found.counts, found.variances, found.scales, found.widths]).all()
        assert (found.widths > 0).all()
        assert (found.scales > 0).all()
