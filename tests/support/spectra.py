"""Peak and background shapes written with scipy alone, and random spectra made from them."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)


def _crystal_ball(z, alpha, n):
    """With its tail on the low side, and a height of 1."""
    return stats.crystalball.pdf(z, alpha, n) / stats.crystalball.pdf(0, alpha, n)


def _double_crystal_ball(x, p):
    z = (x - p["mean"]) / p["sigma"]
    low = _crystal_ball(z, p["alpha_low"], p["n_low"])
    return np.where(z < 0, low, _crystal_ball(-z, p["alpha_high"], p["n_high"]))


def _double_gaussian(x, p):
    core, wide = (stats.norm.pdf(x, p["mean"], k * p["sigma"]) for k in (1, p["sigma_ratio"]))
    return p["fraction"] * core + (1 - p["fraction"]) * wide


def _argus(x, p):
    room = np.maximum(1 - (x / p["endpoint"]) ** 2, 0)
    return x * np.sqrt(room) * np.exp(p["curvature"] * room)


SHAPES = {
    "gaussian": lambda x, p: stats.norm.pdf(x, p["mean"], p["sigma"]),
    "double-gaussian": _double_gaussian,
    "crystal-ball": lambda x, p: _crystal_ball((x - p["mean"]) / p["sigma"], p["alpha"], p["n"]),
    "crystal-ball-high": lambda x, p: _crystal_ball(
        (p["mean"] - x) / p["sigma"], p["alpha"], p["n"]
    ),
    "double-crystal-ball": _double_crystal_ball,
    "breit-wigner": lambda x, p: stats.cauchy.pdf(x, p["mean"], p["gamma"] / 2),
    "voigt": lambda x, p: special.voigt_profile(x - p["mean"], p["sigma"], p["gamma"] / 2),
    "constant": lambda x, p: np.ones_like(x),
    "exponential": lambda x, p: np.exp(p["slope"] * (x - x.min())),
    "power-law": lambda x, p: (x / x.min()) ** -p["index"],
    "argus": _argus,
}
"""Densities that are not normalised, as functions of x and of a dict of parameters."""
PEAKS = list(SHAPES)[:7]
BACKGROUNDS = ["constant", "linear", "polynomial", "exponential", "power-law", "argus"]


def shares(shape, values, edges):
    """The part of a shape's area within ``edges`` that lies in each bin."""
    half = np.diff(edges)[:, None] / 2
    areas = (SHAPES[shape](edges[:-1, None] + half * (1 + _NODES), values) * half) @ _WEIGHTS
    return areas / areas.sum()


def background_counts(shape, values, edges):
    """The expected counts of a background."""
    total, length = values["background_yield"], edges[-1] - edges[0]
    if shape == "linear":
        offsets = (edges[:-1] + edges[1:] - edges[0] - edges[-1]) / 2
        return (total / length + values["slope"] * offsets) * np.diff(edges)
    if shape == "polynomial":
        series = [total, *(values[name] for name in sorted(values) if name[0] == "c")]
        return np.diff(np.polynomial.Legendre(series, edges[[0, -1]]).integ()(edges)) / length
    return total * shares(shape, values, edges)


def expected_counts(signal, background, values, edges):
    """Those of a peak on a background."""
    peak = values["yield"] * shares(signal, values, edges)
    return peak + background_counts(background, values, edges)


def peak_values(shape, mean, width, rng):
    """Random parameters for a peak that is about as wide as a Gaussian with sigma = ``width``."""
    values = {"mean": mean, "sigma": width}
    if shape == "breit-wigner":
        return {"mean": mean, "gamma": 2 * width}
    if shape == "voigt":
        return {"mean": mean, "sigma": 0.7 * width, "gamma": width * rng.uniform(0.3, 1.5)}
    if shape == "double-gaussian":
        return values | {"sigma_ratio": rng.uniform(2, 3.5), "fraction": rng.uniform(0.5, 0.85)}
    for side in {"gaussian": [], "double-crystal-ball": ["_low", "_high"]}.get(shape, [""]):
        values |= {f"alpha{side}": rng.uniform(0.9, 2), f"n{side}": rng.uniform(2, 8)}
    return values


def background_values(shape, total, low, high, rng):
    """Random parameters for a background of ``total`` events."""
    length = high - low
    choices = {
        "constant": {},
        "linear": {"slope": rng.uniform(-1.7, 1.7) * total / length**2},
        "polynomial": {"c1": rng.uniform(-0.5, 0.5) * total, "c2": rng.uniform(-0.4, 0.4) * total},
        "exponential": {"slope": rng.uniform(-6, 1) / length},
        "power-law": {"index": rng.uniform(0.5, 6) / np.log(high / low)},
        "argus": {
            "endpoint": high + length * rng.uniform(-0.05, 0.05),
            "curvature": rng.uniform(-3, 0.5) / (1 - (low / high) ** 2),
        },
    }
    return {"background_yield": total, **choices[shape]}


class Spectrum(NamedTuple):
    """A histogram, and the truth behind it."""

    counts: np.ndarray
    edges: np.ndarray
    signal: str
    background: str
    truth: dict


def random_spectrum(seed, *, sigmas=(5, 40), events=(300, 1e6)):
    """Any peak on any background, in GeV or in MeV. One peak in four is near an edge.

    The peak's expected significance, with the background's parameters free, lies in ``sigmas``.
    """
    rng = np.random.default_rng(seed)

    def log_uniform(low, high):
        return np.exp(rng.uniform(np.log(low), np.log(high)))

    signal, background = str(rng.choice(PEAKS)), str(rng.choice(BACKGROUNDS))
    low = log_uniform(0.1, 1000) * rng.choice([1, 1000])
    length, bins = low * log_uniform(0.02, 3), int(rng.integers(40, 200))
    edges = np.linspace(low, low + length, bins + 1)
    width = length * log_uniform(0.7 / bins, 0.05)
    inset = width * rng.uniform(1, 3) if rng.random() < 0.25 else length * rng.uniform(0.15, 0.5)
    mean = low + inset if rng.random() < 0.5 else low + length - inset
    peak = peak_values(signal, mean, width, rng)
    rest = background_values(background, log_uniform(*events), low, low + length, rng)
    found = _yield_for(log_uniform(*sigmas), shares(signal, peak, edges), background, rest, edges)
    truth = {"yield": found, **peak, **rest}
    counts = rng.poisson(expected_counts(signal, background, truth, edges))
    return Spectrum(counts, edges, signal, background, truth)


def _yield_for(sigmas, peak, background, values, edges):
    """The yield that stands this many of its errors above 0, from the Fisher information."""
    counts = background_counts(background, values, edges)
    moved = [values | {name: value * (1 + 1e-7)} for name, value in values.items()]
    slopes = np.array([background_counts(background, one, edges) - counts for one in moved]).T
    found = 1.0
    for _ in range(12):
        weight = (counts + found * peak + 1e-9) ** -0.5
        basis = np.linalg.qr(slopes * weight[:, None])[0]
        found = sigmas / np.linalg.norm(peak * weight - basis @ (basis.T @ (peak * weight)))
    return found
