"""Invented workspaces with the structure of published searches, in any size."""

import json
from pathlib import Path
from typing import Any

import numpy as np

Json = dict[str, Any]

DEFAULTS = {
    "small": {"channels": 1, "bins": 2, "backgrounds": 1, "systematics": 0},
    "medium": {"channels": 3, "bins": 3, "backgrounds": 7, "systematics": 55},
    "large": {"channels": 8, "bins": 4, "backgrounds": 8, "systematics": 250},
}


def workspace(
    *, channels: int, bins: int, backgrounds: int, systematics: int, seed: int = 0
) -> Json:
    """Falling spectra with a signal in their tails, and data drawn from the background alone.

    ``bins`` is per channel. The first channel of several is a control region for the main
    background, whose normalisation is free. Every bin has a staterror factor. Each systematic
    moves the rate of about 60% of the samples, and the shape of half of those.
    """
    rng = np.random.default_rng(seed)
    position = (np.arange(bins) + 0.5) / bins
    spec: Json = {"channels": [], "observations": []}
    for index in range(channels):
        name = f"region_{index}"
        is_control = index == 0 and channels > 1
        scale = 2000 if is_control else rng.uniform(60, 300)
        samples = []
        for rank in range(backgrounds):
            yields = scale * 0.5**rank * np.exp(-rng.uniform(1.5, 3) * position)
            modifiers = _systematics(rng, yields, position, systematics)
            errors = rng.uniform(0.03, 0.1) * yields
            modifiers.append(_modifier(f"staterror_{name}", "staterror", _rounded(errors)))
            if rank == 0 and channels > 1:
                modifiers.append(_modifier("mu_background", "normfactor"))
            samples.append(_sample(f"background_{rank}", yields, modifiers))
        total = np.sum([sample["data"] for sample in samples], axis=0)
        if not is_control:
            signal = 4 * position**2 * np.sqrt(total / (bins * channels))
            modifiers = _systematics(rng, signal, position, systematics // 4)
            samples.append(_sample("signal", signal, [_modifier("mu", "normfactor"), *modifiers]))
        spec["channels"].append({"name": name, "samples": samples})
        spec["observations"].append({"name": name, "data": rng.poisson(total).tolist()})
    measurement = {"name": "search", "config": {"poi": "mu", "parameters": []}}
    return spec | {"measurements": [measurement], "version": "1.0.0"}


def many_bins(bins: int) -> Json:
    """A finely binned fit with 200 systematics, to show how cost grows with the number of bins."""
    return workspace(channels=5, bins=bins // 5, backgrounds=3, systematics=200)


def write(spec: Json, path: Path) -> Path:
    path.write_text(json.dumps(spec), encoding="utf-8")
    return path


def write_defaults(folder: Path) -> list[Path]:
    """The workspaces that the benchmark uses when given none."""
    return [write(workspace(**size), folder / f"{name}.json") for name, size in DEFAULTS.items()]


def _systematics(
    rng: np.random.Generator, yields: np.ndarray, position: np.ndarray, count: int
) -> list[Json]:
    """Mostly small and a little asymmetric, with a few large ones."""
    modifiers = []
    for index, draw in enumerate(rng.random(count)):
        name = f"systematic_{index}"
        rate, tilt = np.clip(0.008 * rng.standard_t(3, size=2), -0.25, 0.25)
        asymmetry = rng.uniform(0.7, 1.3)
        if draw < 0.6:
            scales = {"hi": round(1 + rate, 6), "lo": round(1 - asymmetry * rate, 6)}
            modifiers.append(_modifier(name, "normsys", scales))
        if draw < 0.3:
            shift = yields * tilt * np.cos(rng.uniform(2, 6) * position)
            hi, lo = _rounded(yields + shift), _rounded(yields - asymmetry * shift)
            modifiers.append(_modifier(name, "histosys", {"hi_data": hi, "lo_data": lo}))
    return modifiers


def _sample(name: str, yields: np.ndarray, modifiers: list[Json]) -> Json:
    return {"name": name, "data": _rounded(yields), "modifiers": modifiers}


def _modifier(name: str, kind: str, data: Any = None) -> Json:
    return {"name": name, "type": kind, "data": data}


def _rounded(values: np.ndarray) -> list[float]:
    return values.round(6).tolist()
