"""Small workspaces and grids whose diagnostics are known in closed form."""

import pyhf
from support.workspace_specs import EXAMPLES

GRID = EXAMPLES / "grid-background.json", EXAMPLES / "grid-patchset.json"
HOSTILE = r"=1+<script>alert('x')</script>$\frac_{%&#"
"""A name that means something to a spreadsheet, a browser, LaTeX and matplotlib."""


def sample(name, data, *modifiers):
    return {"name": name, "data": list(data), "modifiers": list(modifiers)}


def modifier(kind, name, data=None):
    return {"name": name, "type": kind, "data": data}


def normsys(name, hi, lo):
    return modifier("normsys", name, {"hi": hi, "lo": lo})


def histosys(name, hi, lo):
    return modifier("histosys", name, {"hi_data": list(hi), "lo_data": list(lo)})


def signal(*data):
    return sample("signal", data, modifier("normfactor", "mu"))


def workspace(**channels):
    """Each channel is given as its observed counts, then its samples."""
    return {
        "channels": [{"name": name, "samples": rest} for name, (_, *rest) in channels.items()],
        "observations": [{"name": name, "data": list(n)} for name, (n, *_) in channels.items()],
        "measurements": [{"name": "search", "config": {"poi": "mu", "parameters": []}}],
        "version": "1.0.0",
    }


def linear(observed, strength, background, **errors):
    """One bin with the yield ``mu * strength + background + sum(error * alpha)``."""
    shifts = [histosys(name, [background + e], [background - e]) for name, e in errors.items()]
    return workspace(SR=([observed], signal(strength), sample("background", [background], *shifts)))


def hostile():
    """A workspace in which a channel, a sample and a systematic are all called `HOSTILE`."""
    background = sample(HOSTILE, [200.0, 150.0], normsys(HOSTILE, 1.1, 0.9))
    return workspace(**{HOSTILE: ([230, 180], signal(30.0, 20.0), background)})


def counting_grid(observed, background, signals, labels=("m1", "m2"), error=None):
    """A background of one bin and its patchset, from each point's values and signal yield."""
    modifiers = [normsys("rate", 1 + error, 1 / (1 + error))] if error else []
    document = workspace(SR=([observed], sample("background", [background], *modifiers)))
    patches = [
        {
            "metadata": {"name": "_".join(["point", *map(str, values)]), "values": list(values)},
            "patch": [{"op": "add", "path": "/channels/0/samples/1", "value": signal(size)}],
        }
        for values, size in signals.items()
    ]
    metadata = {"digests": {"sha256": pyhf.utils.digest(document)}, "labels": list(labels)}
    return document, {"metadata": metadata, "patches": patches, "version": "1.0.0"}
