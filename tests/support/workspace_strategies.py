"""A hypothesis strategy for valid workspaces, awkward ones included."""

from hypothesis import strategies as st

SYSTEMATICS = ["jes", "Btag", "pdf", "a_scale"]


def numbers(low, high):
    """Numbers of three decimals, which keeps clear of subnormal values."""
    return st.integers(round(low * 1000), round(high * 1000)).map(lambda n: n / 1000)


def per_bin(elements, bins):
    return st.lists(elements, min_size=bins, max_size=bins)


def some_of(names, most=None):
    return st.lists(st.sampled_from(names), unique=True, max_size=most)


def rarely(draw):
    return draw(st.integers(0, 3)) == 3


def modifier(name, kind, data=None):
    return {"name": name, "type": kind, "data": data}


def _uncertainties(draw, yields):
    """Relative to the yield, but sometimes absent, and sometimes there without a yield."""
    sizes = draw(per_bin(numbers(0.02, 0.4) | st.just(0.0), len(yields)))
    return [size * (abs(value) or 1.0) for size, value in zip(sizes, yields, strict=True)]


def _systematics(draw, yields):
    """Two-sided, one-sided and idle variations; one name may be of both kinds."""
    modifiers = []
    ratios = per_bin(numbers(0.85, 1.15) | st.just(1.0), len(yields))
    for name in draw(some_of(SYSTEMATICS, 3)):
        hi, lo = ([r * y for r, y in zip(draw(ratios), yields, strict=True)] for _ in range(2))
        modifiers.append(modifier(name, "histosys", {"hi_data": hi, "lo_data": lo}))
    factors = numbers(0.6, 1.5) | st.just(1.0)
    for name in draw(some_of(SYSTEMATICS, 3)):
        modifiers.append(modifier(name, "normsys", {"hi": draw(factors), "lo": draw(factors)}))
    return modifiers


def _yields(draw, sample, bins):
    """The sample called "main" keeps every bin's total positive at the initial parameters."""
    choices = {
        "main": numbers(5, 200),
        "signal": numbers(0.5, 20) | st.just(0.0),
        "Other": numbers(0.1, 50) | st.just(0.0),
        "interference": numbers(-0.5, 0.5),
    }
    return draw(per_bin(choices[sample], bins))


def _sample(draw, name, channel, bins, staterror):
    yields = _yields(draw, name, bins)
    modifiers = _systematics(draw, yields)
    if name == "signal":
        modifiers.append(modifier("mu", "normfactor"))
    elif rarely(draw):
        modifiers.append(modifier(draw(st.sampled_from(["k", "Norm"])), "normfactor"))
    if rarely(draw):
        modifiers.append(modifier("lumi", "lumi"))
    if rarely(draw):
        errors = _uncertainties(draw, yields)
        modifiers.append(modifier(f"shape_{name}_{channel}", "shapesys", errors))
    if name != "signal" and rarely(draw):
        # Named by its length, so that channels of one length share it.
        modifiers.append(modifier(f"free_{bins}", "shapefactor"))
    if staterror:
        modifiers.append(modifier(staterror, "staterror", _uncertainties(draw, yields)))
    return {"name": name, "data": yields, "modifiers": draw(st.permutations(modifiers))}


def _channel(draw, name, has_signal, shares_staterror):
    bins = draw(st.integers(1, 3))
    names = ["main", *draw(some_of(["Other", "interference"]))] + ["signal"] * has_signal
    staterrors = dict.fromkeys(draw(some_of(names)), f"stat_{name}")
    if shares_staterror:
        staterrors["main"] = "stat_everywhere"
    samples = [_sample(draw, one, name, bins, staterrors.get(one)) for one in names]
    return {"name": name, "samples": draw(st.permutations(samples))}


def _parameter_sets(channels):
    """The kind and the length of each named set of parameters."""
    kinds, lengths = {}, {}
    for channel in channels:
        for sample in channel["samples"]:
            for one in sample["modifiers"]:
                kinds[one["name"]] = one["type"]
                lengths.setdefault(one["name"], {})[channel["name"]] = len(sample["data"])
    size = {"staterror": sum, "shapesys": sum, "shapefactor": max}
    return {
        name: (kind, size[kind](lengths[name].values()) if kind in size else 1)
        for name, kind in kinds.items()
    }


def _setting(draw, name, kind, size):
    centre = 0.0 if kind in ("histosys", "normsys") else 1.0
    near = per_bin(numbers(centre - 0.2, centre + 0.2), size)
    options = {
        "inits": near,
        "bounds": per_bin(numbers(0.5, 0.9).map(lambda d: [centre - d, centre + 4 * d]), size),
    }
    if kind == "shapesys":
        options["auxdata"] = per_bin(numbers(1, 60) | st.just(0.0), size)
        options["factors"] = per_bin(numbers(1, 60), size)
    elif kind not in ("normfactor", "shapefactor"):
        options["auxdata"] = near
    if kind in ("lumi", "staterror"):
        options["sigmas"] = per_bin(numbers(0.01, 0.2), size)
    keys = list(options) if kind == "lumi" else draw(some_of(list(options)))
    setting = {"name": name} | {key: draw(options[key]) for key in keys}
    if name != "mu" and rarely(draw):
        setting["fixed"] = draw(st.booleans())
    return setting


@st.composite
def workspaces(draw):
    """Workspaces that pyhf accepts, as dicts, with the parameter of interest "mu"."""
    names = draw(st.lists(st.sampled_from(["SR", "CR", "a"]), unique=True, min_size=1))
    shares_staterror = rarely(draw)
    channels = [
        _channel(draw, name, index == 0 or draw(st.booleans()), shares_staterror)
        for index, name in enumerate(names)
    ]
    counts = st.integers(0, 250) | numbers(0, 250)
    observations = [
        {"name": one["name"], "data": draw(per_bin(counts, len(one["samples"][0]["data"])))}
        for one in channels
    ]
    settings = [
        _setting(draw, name, kind, size)
        for name, (kind, size) in _parameter_sets(channels).items()
        if kind == "lumi" or rarely(draw)
    ]
    if rarely(draw):
        settings.append({"name": "pruned", "fixed": True})
    return {
        "channels": channels,
        "observations": draw(st.permutations(observations)),
        "measurements": [{"name": "main", "config": {"poi": "mu", "parameters": settings}}],
        "version": "1.0.0",
    }
