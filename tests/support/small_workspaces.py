"""Small workspaces, written out by hand, for tests with known answers."""

import numpy as np


def modifier(name, kind, data=None):
    return {"name": name, "type": kind, "data": data}


def one_channel(signal, background, observed, *, modifiers=(), settings=(), bounds=None):
    """``mu * signal + background``, where ``modifiers`` act on the background."""
    signal, background, observed = (
        np.atleast_1d(values).astype(float).tolist() for values in (signal, background, observed)
    )
    samples = [
        {"name": "signal", "data": signal, "modifiers": [modifier("mu", "normfactor")]},
        {"name": "background", "data": background, "modifiers": list(modifiers)},
    ]
    parameters = [*settings, *([{"name": "mu", "bounds": [list(bounds)]}] if bounds else [])]
    return {
        "channels": [{"name": "SR", "samples": samples}],
        "observations": [{"name": "SR", "data": observed}],
        "measurements": [{"name": "m", "config": {"poi": "mu", "parameters": parameters}}],
        "version": "1.0.0",
    }


def two_bin():
    """The yields of pyhf's introductory example."""
    shapesys = modifier("uncorr", "shapesys", [3.0, 7.0])
    return one_channel([12, 11], [50, 52], [51, 48], modifiers=[shapesys])


def double_well(start):
    """Both variations raise the background; the data want more, and the upward one is larger."""
    one_sided = modifier("theory", "histosys", {"hi_data": [130, 100], "lo_data": [120, 100]})
    settings = [{"name": "theory", "inits": [start]}]
    return one_channel([0, 10], [100, 100], [140, 105], modifiers=[one_sided], settings=settings)
