"""Seeded random workspaces that are hard to fit: few events, large and one-sided variations."""

import numpy as np


def rough_workspace(seed):
    rng = np.random.default_rng(seed)
    size, spread = 10 ** rng.uniform(-0.5, 3), rng.choice([0.1, 0.3, 0.6])
    names = [f"sys{i}" for i in range(rng.choice([1, 3, 12]))]
    channels, observations = [], []
    for c in range(rng.integers(1, 4)):
        bins = rng.integers(1, 5)
        samples = [
            _background(rng, f"{s}{c}", size * rng.lognormal(0, 1, bins), names, spread)
            for s in "ABC"[: rng.integers(1, 4)]
        ]
        total = np.sum([sample["data"] for sample in samples], axis=0)
        signal = np.sqrt(total + 1) * rng.uniform(0, 2, bins)
        samples.append({"name": "signal", "data": signal.tolist(), "modifiers": [_free("mu")]})
        channels.append({"name": f"c{c}", "samples": samples})
        observations.append({"name": f"c{c}", "data": rng.poisson(total).tolist()})
    mu = {"name": "mu", "bounds": [[float(rng.choice([0, -20])), 20.0]]}
    return {
        "channels": channels,
        "observations": observations,
        "measurements": [{"name": "m", "config": {"poi": "mu", "parameters": [mu]}}],
        "version": "1.0.0",
    }


def _free(name):
    return {"name": name, "type": "normfactor", "data": None}


def _background(rng, name, yields, systematics, spread):
    modifiers = []
    for systematic in systematics:
        up = spread * rng.normal(size=len(yields)) * rng.uniform()
        down = -up * rng.choice([1, 1, rng.uniform(-1, 1.5)])
        if rng.uniform() < 0.4:
            hi, lo = (yields * np.maximum(1 + change, 0) for change in (up, down))
            data = {"hi_data": hi.tolist(), "lo_data": lo.tolist()}
            modifiers.append({"name": systematic, "type": "histosys", "data": data})
        if rng.uniform() < 0.3:
            data = {"hi": float(np.exp(up[0])), "lo": float(np.exp(down[0]))}
            modifiers.append({"name": systematic, "type": "normsys", "data": data})
    errors = (yields * rng.uniform(0.05, 2 * spread, len(yields))).tolist()
    if rng.uniform() < 0.5:
        modifiers.append({"name": f"shape_{name}", "type": "shapesys", "data": errors})
    elif rng.uniform() < 0.5:
        modifiers.append({"name": f"stat_{name[1:]}", "type": "staterror", "data": errors})
    if rng.uniform() < 0.15:
        modifiers.append(_free(f"norm_{name[0]}"))
    return {"name": name, "data": yields.tolist(), "modifiers": modifiers}
