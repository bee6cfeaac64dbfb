import hist
import mplhep
import numpy as np
import pytest
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from support.figures import assert_tidy, bar_ends, legend_texts, points, shown_ticks

import heplimits as hl

EDGES = np.linspace(0, 10, 21)
PEAK = 10 + 200 * np.diff(stats.norm.cdf(EDGES, 5, 0.8))
SHAPE = {"mean": 5, "sigma": 0.8}


def search(observed, backgrounds, **options):
    edges = range(len(observed) + 1)
    samples = {name: (yields, edges) for name, yields in backgrounds.items()}
    options = options or {"free": list(samples)}
    return hl.from_histograms((observed, edges), backgrounds=samples, **options)


def peak_fit(data=(PEAK, EDGES), **options):
    return hl.fit(hl.peak_model(data, background="constant", fixed=SHAPE, **options))


def test_the_band_holds_the_correlations_of_the_fit():
    """Two free samples are each poorly known, but their sum in a bin is known to sqrt(n)."""
    model = search([100, 144], {"a": [50, 62], "b": [50, 82]}, free=["a", "b"])
    band = hl.plot.fit(hl.fit(model)).artists["band"].get_data()
    assert_allclose([band.baseline, band.values], [[90, 132], [110, 156]], rtol=1e-5)


def test_before_the_fit_the_band_is_that_of_the_constraints():
    model = search([9, 22], {"a": [6, 5], "b": [4, 15]}, normalisations={"n": {"b": 0.1}})
    drawing = hl.plot.fit(model)
    assert_allclose(drawing.artists["band"].get_data().values, [10.4, 21.5], rtol=1e-3)
    tops = {name: step.get_data().values for name, step in drawing.artists["samples"].items()}
    assert_allclose([tops["b"], tops["a"]], [[4, 15], [10, 20]])
    assert legend_texts(drawing) == ["", "Data", "a", "b", "Pre-fit unc."]


def test_many_samples_still_add_up_to_the_total():
    samples = hl.plot.fit(search([50], {f"s{k}": [k] for k in range(1, 11)}), log=True).artists
    tops = [step.get_data().values.item() for step in samples["samples"].values()]
    assert tops == pytest.approx([55, 45, 36, 28, 21, 15])


def test_panels_at_low_counts():
    model = search([0, 1, 30], {"b": [2, 0.1, 3]})
    ratio = hl.plot.fit(model).artists
    assert_allclose(bar_ends(ratio["ratio"])[:, 0], [0, 1.841 / 2], atol=1e-3)
    assert_array_equal(ratio["above"].get_xdata(), [1.5, 2.5])
    pull = hl.plot.fit(model, panel="pull").artists["pull"].get_data().values[1]
    assert pull == pytest.approx(stats.norm.isf(1 - np.exp(-0.1) * 1.05))


def test_overflow_is_folded_alike_in_both_panels_and_the_input_is_unchanged():
    data = hist.Hist.new.Reg(2, 0, 2).Double().fill([0.5, 1.5, 7, 8, 9])
    background = hist.Hist.new.Reg(2, 0, 2).Weight().fill([0.5, 1.5, 9], weight=[2, 3, 5])
    before = data.copy()
    artists = hl.plot.fit(
        hl.from_histograms(data, backgrounds={"b": background}, flow="fold")
    ).artists
    assert_allclose(points(artists["data"]), [1, 4])
    assert_allclose(points(artists["ratio"]), [1 / 2, 4 / 8])
    assert_allclose(points(hl.plot.errorbars(data, flow="fold").artists["data"]), [1, 4])
    assert data == before


def test_blinded_data_are_drawn_as_the_model_has_them():
    model = search([99, 99], {"b": [4, 5]}, signal=([1, 1], range(3))).asimov()
    assert_allclose(points(hl.plot.fit(model).artists["data"]), [4, 5])


@pytest.mark.parametrize(("per_width", "width"), [(None, 0.5), (2, 2)])
def test_a_peak_is_drawn_as_its_density_times_the_width(per_width, width):
    drawing = hl.plot.fit(peak_fit(), per_width=per_width, labels={"yield": "$N$"})
    x, y = drawing.artists["total"].get_data()
    assert_allclose(y, width * (20 + 200 * stats.norm.pdf(x, 5, 0.8)), rtol=1e-5)
    assert_allclose(points(drawing.artists["data"]), PEAK * width / 0.5)
    assert legend_texts(drawing)[0].startswith(r"$N$ = $200 \pm")


def test_the_band_of_a_flat_fit_is_the_error_of_the_mean():
    found = hl.fit(hl.peak_model(([4] * 25, range(26)), signal=None, background="constant"))
    heights = hl.plot.fit(found).artists["band"].get_paths()[0].vertices[:, 1]
    assert_allclose([heights.min(), heights.max()], [3.6, 4.4], rtol=1e-5)


def test_curves_over_uneven_bins_scale_the_data_to_the_narrowest():
    edges = np.delete(EDGES, [1, 2, 19])
    counts = 20 * np.diff(edges) + 200 * np.diff(stats.norm.cdf(edges, 5, 0.8))
    artists = hl.plot.fit(peak_fit((counts, edges))).artists
    assert points(artists["data"])[0] == pytest.approx(10, rel=1e-3)
    assert artists["total"].get_ydata()[0] == pytest.approx(10, rel=1e-3)


def test_a_peak_within_one_bin_is_stacked():
    total = hl.plot.fit(peak_fit(([40, 240, 40], [-5, 2, 8, 15]))).artists["total"]
    assert_allclose(total.get_data().values, [40, 240, 40], rtol=1e-3)


def test_an_unbinned_fit_is_shown_in_bins_at_its_own_values():
    events = np.append(np.linspace(0.1, 9.9, 30), stats.norm.ppf(np.arange(1, 20) / 20, 5, 0.8))
    found = peak_fit(events, range=(0, 10))
    artists = hl.plot.fit(found, bins=10).artists
    assert_array_equal(points(artists["data"]), np.histogram(events, 10, (0, 10))[0])
    x, y = artists["samples"]["signal"].get_data()
    assert np.trapezoid(y, x) == pytest.approx(found.values["yield"], rel=1e-3)


def test_gaussian_bins_have_symmetric_bars_and_plain_pulls():
    fits = (
        hl.peak_model(
            ([4, 10], range(3)),
            signal=None,
            background="constant",
            likelihood="least-squares",
            errors=2,
        ),
        hl.function_model(lambda a: a * np.ones(2), [4, 10], errors=[2, 2], initial={"a": 1}),
    )
    for artists in (hl.plot.fit(hl.fit(model)).artists for model in fits):
        assert_allclose(bar_ends(artists["data"]), [[2, 8], [6, 12]])
        assert_allclose(artists["pull"].get_data().values, [-1.5, 1.5], rtol=1e-6)


def test_a_weighted_peak_keeps_its_weights_and_a_mask_stays_blind():
    artists = hl.plot.fit(peak_fit((3 * PEAK, EDGES, 9 * PEAK), mask=(9, 10))).artists
    first = artists["data"].lines[2][-1].get_segments()[0][:, 1]
    bars = hl.poisson.error_bars(10)
    assert_allclose(first, [3 * bars.lower, 3 * bars.upper], rtol=1e-5)
    assert np.isnan(points(artists["data"])[-2:]).all()
    assert np.isnan(artists["pull"].get_data().values[-2:]).all()


def test_a_sample_keeps_its_colour_from_channel_to_channel():
    def yields(low, high):
        return {"low": ([low], [0, 1]), "high": ([high], [0, 1])}

    samples = {"a": yields(9.0, 1.0), "b": yields(2.0, 7.0)}
    model = hl.from_histograms(yields(11, 8), backgrounds=samples, free="a")
    low, high = (hl.plot.fit(model, channel=name).artists["samples"] for name in ("low", "high"))
    assert low["a"].get_facecolor() == high["a"].get_facecolor() != high["b"].get_facecolor()


def test_hostile_names_stay_text():
    names = [r"$\frac{$", "_hidden", "a$b$c", "x" * 200, "two\nlines", "Data"]
    one = ([3.0, 1.0], range(3))
    model = hl.from_histograms(
        dict.fromkeys(names, one),
        backgrounds={sample: dict.fromkeys(names, one) for sample in names},
        free=names,
    )
    drawing = hl.plot.fit(model)
    assert_tidy(drawing.figure)
    shown = {r"\$\frac{\$", "_hidden", r"a\$b\$c", "two lines"}
    assert shown <= {label.get_text() for label in shown_ticks(drawing.panel.xaxis)}
    assert shown <= set(legend_texts(drawing))
    assert len(legend_texts(drawing)) == 2 + len(names)


@pytest.mark.parametrize(("style", "experiment"), [("ATLAS", "atlas"), ("LHCb2", "lhcb")])
def test_an_experiments_style_and_label(style, experiment):
    with plt.style.context(getattr(mplhep.style, style)):
        drawing = hl.plot.fit(search([90, 80, 95], {"b": [88, 85, 90]}))
        label = getattr(mplhep, experiment).label(ax=drawing.axes, data=True)[0]
        drawing.make_room()
        drawing.figure.draw_without_rendering()
        box = label.get_window_extent()
        assert box.y0 > drawing.axes.transData.transform((0, 100))[1]
        assert not box.overlaps(drawing.axes.get_legend().get_window_extent())


def test_given_axes_are_used():
    _, (ax, below) = plt.subplots(2)
    drawing = hl.plot.fit(peak_fit(), ax=ax, panel_ax=below)
    assert (drawing.axes, drawing.panel, len(drawing.figure.axes)) == (ax, below, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"channel": "CR"}, "channel"),
        ({"panel": "residual"}, "ratio"),
        ({"edges": [0, 1]}, "need 3 edges"),
        ({"bins": 5}, "unbinned"),
        ({"labels": {"top": "t"}}, "'top'"),
        ({"show": "mu"}, "hl.fit"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(hl.InputError, match=message):
        hl.plot.fit(search([1, 2], {"b": [1, 2]}), **options)


@pytest.mark.validation
@pytest.mark.parametrize("name", ["four-tops", "staus"])
def test_published_workspaces_are_tidy(shared, name):
    model = hl.load(shared / "workspaces" / name / "workspace.json")
    impacts = hl.impacts(model, method="covariance")
    for result in (model, hl.fit(model), hl.pulls(model), hl.correlations(model), impacts):
        assert_tidy(hl.plot.draw(result).figure)
