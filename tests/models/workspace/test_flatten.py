"""Flat workspaces against pyhf's models, and the refusal of workspaces that mean nothing."""

import json

import jsonpatch
import numpy as np
import pyhf
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from support.workspace_specs import example
from support.workspace_strategies import modifier, workspaces

import heplimits as hl
from heplimits.models.workspace.flatten import flatten
from heplimits.models.workspace.reading import read_workspace


def yields_by_hand(flat, point):
    """The expected counts where every systematic is at least one sigma out: no polynomials."""
    cells = flat.cells.nominal.copy()
    for cell, parameter, up, down in zip(*flat.shifts, strict=True):
        cells[cell] += point[parameter] * (up if point[parameter] > 0 else down)
    for sample, parameter, hi, lo in zip(*flat.scalings, strict=True):
        factor = hi if point[parameter] > 0 else lo
        cells[flat.cells.sample == sample] *= factor ** abs(point[parameter])
    for cell, parameter in zip(*flat.factors, strict=True):
        cells[cell] *= point[parameter]
    return np.bincount(flat.cells.bin, cells)


def assert_equals_pyhf(spec):
    flat = flatten(read_workspace(spec))
    workspace = pyhf.Workspace(spec, validate=False)
    model = workspace.model(poi_name=None, validate=False)
    config, parameters = model.config, flat.parameters
    assert list(parameters.names) == config.par_names
    assert list(parameters.groups) == config.par_order
    assert flat.channels == config.channel_slices
    assert_array_equal(parameters.initial, config.suggested_init())
    assert_array_equal(np.c_[parameters.lower, parameters.upper], config.suggested_bounds())
    assert_array_equal(parameters.fixed, config.suggested_fixed())
    assert_allclose(flat.data, workspace.data(model), rtol=1e-14)

    expected = []
    for name in config.auxdata_order:
        group, where = config.param_set(name), config.par_slice(name)
        is_poisson = group.pdf_type == "poisson"
        widths = group.factors if is_poisson else group.width()
        expected += [(where.start + i, is_poisson, width) for i, width in enumerate(widths)]
    found = np.c_[flat.constraints.parameter, flat.constraints.is_poisson, flat.constraints.width]
    assert_allclose(found, np.reshape(expected, (-1, 3)), rtol=1e-14)

    rng = np.random.default_rng(1)
    point = rng.uniform(1, 1.5, len(parameters)) * rng.choice([-1, 1], len(parameters))
    assert_allclose(yields_by_hand(flat, point), model.expected_actualdata(point), rtol=1e-9)
    return flat


@given(workspaces())
def test_generated_workspaces_equal_pyhf(spec):
    pyhf.schema.validate(spec, "workspace.json")
    flat = assert_equals_pyhf(spec)
    for table in (flat.cells, flat.shifts, flat.scalings, flat.factors):
        assert np.all(np.diff(table[0]) >= 0)
        for name, column in table._asdict().items():
            is_index = name in ("sample", "bin", "cell", "parameter")
            assert column.dtype == (np.intp if is_index else np.float64)
            assert column.flags.c_contiguous


@pytest.mark.parametrize(
    "name",
    [
        "1lbb-simplified/BkgOnly.json",
        "sbottom-a/BkgOnly.json",
        "staus/workspace.json",
        pytest.param("four-tops/workspace.json", marks=pytest.mark.validation),
        pytest.param("3l-offshell/BkgOnly.json", marks=pytest.mark.validation),
    ],
)
def test_published_workspaces_equal_pyhf(shared, name):
    assert_equals_pyhf(json.loads((shared / "workspaces" / name).read_text()))


@pytest.mark.parametrize("name", ["counting", "shape", "all-modifiers", "grid-background"])
def test_examples_equal_pyhf(name):
    pyhf.schema.validate(example(name), "workspace.json")
    assert_equals_pyhf(example(name))


SR = "/channels/1/samples"
SIGNAL, MULTIJET, DIBOSON, FAKES = (f"{SR}/{index}" for index in range(4))
SETTINGS = "/measurements/0/config/parameters"
NAN = float("nan")


def put(path, value):
    return {"op": "add" if path.endswith("-") else "replace", "path": path, "value": value}


def drop(path):
    return {"op": "remove", "path": path}


def repeat(path):
    return {"op": "copy", "from": path, "path": path.rpartition("/")[0] + "/-"}


def setting(name, **keys):
    return put(f"{SETTINGS}/-", {"name": name, **keys})


def edited(*operations):
    return jsonpatch.apply_patch(example("all-modifiers"), list(operations))


REFUSALS = [
    (repeat("/channels/1"), "two channels called 'SR', at positions 1 and 2"),
    (repeat(SIGNAL), "channel 'SR' has two samples called 'signal', at positions 0 and 4"),
    (repeat(f"{SIGNAL}/modifiers/2"), "'signal' has two histosys .* 'jet_energy_scale'.* 2 and 3"),
    (repeat("/observations/0"), "two observations called 'CR'"),
    (repeat(f"{SETTINGS}/0"), "measurement 'nominal' has two settings called 'lumi'"),
    (drop("/observations/1"), "channel 'SR' has no observation"),
    (put("/observations/1/name", "sr"), "channel 'SR' has no observation; is it .* 'sr'"),
    (put("/observations/0/data", [1, 2]), "channel 'CR' has length 2, .* bins is 3"),
    (put("/observations/1/data/2", -1), "channel 'SR', bin 2: found -1"),
    (put("/observations/1/data/1", NAN), "channel 'SR', bin 1: found nan"),
    (put(f"{FAKES}/data", [1]), "'fake_leptons' has length 1, but sample 'signal' has length 3"),
    (put(f"{FAKES}/data/1", 1e200), "channel 'SR', sample 'fake_leptons', bin 1"),
    (put(f"{FAKES}/data/1", "7"), "channel 'SR', sample 'fake_leptons': expected `float`"),
    (put(f"{FAKES}/modifiers/0/type", "shape"), "'fake_leptons', modifier 'fake_rate': .*'shape'"),
    (put(f"{FAKES}/modifiers/0/data", [1]), "shapesys 'fake_rate' has length 1"),
    (put(f"{FAKES}/modifiers/0/data/2", NAN), "shapesys 'fake_rate', bin 2"),
    (put(f"{FAKES}/modifiers/0/data/2", 1e-300), r"'fake_rate\[2\]'.* is inf"),
    (put(f"{DIBOSON}/modifiers/1/data/lo", 0), "'diboson', normsys 'diboson_cross_section'"),
    (put(f"{DIBOSON}/modifiers/1/data/hi", NAN), "normsys 'diboson_cross_section': .* nan"),
    (put(f"{SIGNAL}/modifiers/2/data/hi_data", [1]), "'jet_energy_scale', hi_data has length 1"),
    (put(f"{SIGNAL}/modifiers/2/data/lo_data/1", NAN), "'jet_energy_scale', lo_data, bin 1"),
    (put(f"{MULTIJET}/modifiers/0/name", "mu"), "normfactor in .*'signal' and a shapefactor in"),
    (
        put(f"{SIGNAL}/modifiers/-", modifier("fake_rate", "shapesys", [1, 1, 1])),
        "in both .*'fake_leptons' and .*'signal'",
    ),
    (
        put(f"{SIGNAL}/modifiers/-", modifier("staterror_CR", "staterror", [1, 1, 1])),
        "different samples in channels 'CR' and 'SR'",
    ),
    (drop(f"{SETTINGS}/0"), "'lumi' lack 'inits', 'bounds', 'auxdata', 'sigmas'"),
    (drop(f"{SETTINGS}/0/sigmas"), "'lumi' lack 'sigmas'"),
    (put(f"{SETTINGS}/0/sigmas", [0]), "'lumi': the sigma .* is 0.0"),
    (setting("mu", inits=[1, 2]), "'mu': 'inits' has length 2"),
    (setting("mu", sigmas=[1]), "'mu': a normfactor takes no 'sigmas'"),
    (setting("mu", inits=[11]), r"'mu': its initial value 11.0 is outside .*\[0.0, 10.0\]"),
    (setting("mu", bounds=[[2, 3]], fixed=True), "'mu': its initial value 1.0 is outside"),
    (setting("mu", bounds=[[3, 2]]), "'mu': its bounds"),
    (setting("mu", bounds=[[0, float("inf")]]), "'mu': its bounds"),
    (setting("fake_rate", auxdata=[1, -1, 1]), r"'fake_rate\[1\]': its auxdata is a count"),
    (setting("fake_rate", bounds=[[-1, 2]] * 3), r"'fake_rate\[0\]': it scales a count"),
    (setting("jet_energy_scale", auxdata=[NAN]), "auxdata must be finite"),
    (put("/version", "2.0.0"), "2.0.0"),
]


@pytest.mark.parametrize(("edit", "message"), REFUSALS)
def test_refusals_name_the_place(edit, message):
    with pytest.raises(hl.InputError, match=message):
        flatten(read_workspace(edited(edit)))


def single_samples(*channels):
    """A workspace with one sample to a channel, from the bins and the modifiers of each."""
    spec = example("counting") | {"channels": [], "observations": []}
    for index, (bins, modifiers) in enumerate(channels):
        sample = {"name": "all", "data": [2.0] * bins, "modifiers": modifiers}
        spec["channels"].append({"name": f"c{index}", "samples": [sample]})
        spec["observations"].append({"name": f"c{index}", "data": [1] * bins})
    return spec


def test_a_shared_shapefactor_needs_a_factor_for_every_bin():
    free = [modifier("free", "shapefactor")]
    assert_equals_pyhf(single_samples((3, free), (2, free)))
    with pytest.raises(hl.InputError, match=r"length 2 in channel 'c0'.* 3 in channel 'c1'"):
        flatten(read_workspace(single_samples((2, free), (3, free))))


@pytest.mark.parametrize(
    ("bins", "kind", "count", "message"),
    [
        (1, "normfactor", 0, "no modifiers"),
        (100_001, "normfactor", 1, "too many bins:"),
        (50_000, "normfactor", 1000, "too many bins times modifiers"),
        (1, "normfactor", 6000, "shared parameters"),
        (1, "shapefactor", 6000, "per-bin factors"),
        (50_000, "shapefactor", 5, "too many parameters"),
    ],
)
def test_models_of_unusable_size_are_refused(bins, kind, count, message):
    spec = single_samples((bins, [modifier(f"k{index}", kind) for index in range(count)]))
    with pytest.raises(hl.InputError, match=message):
        flatten(read_workspace(spec))


def test_a_staterror_bin_without_yield_is_fixed():
    spec = edited(put(f"{DIBOSON}/data/1", 0), put(f"{DIBOSON}/modifiers/3/data/1", 0.4))
    parameters = assert_equals_pyhf(spec).parameters
    assert parameters.fixed[parameters.place("staterror_SR")].tolist() == [False, True, False]


def test_a_default_start_moves_into_the_bounds():
    parameters = flatten(read_workspace(edited(setting("mu", bounds=[[0, 0.5]])))).parameters
    assert parameters.initial[parameters.index("mu")] == 0.5


def test_a_measurement_is_chosen_by_name():
    workspace = read_workspace(example("all-modifiers"))
    for name, fixed in ((None, False), ("fixed_lumi", True)):
        parameters = flatten(workspace, measurement=name).parameters
        assert parameters.fixed[parameters.index("lumi")] == fixed
    with pytest.raises(hl.InputError, match="'nominal', 'fixed_lumi'"):
        flatten(workspace, measurement="other")
