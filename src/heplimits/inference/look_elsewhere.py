"""The global p-value of the largest excess in a scan.

Background-only toys are scanned as the data were. Where enough of them beat the data, their share
is the answer. A rarer excess is reached from how often the toys' scans cross a low level z0
upwards, since that number falls as ``N(Z) = N(z0) exp(-(Z^2 - z0^2) / 2)``: Gross and Vitells,
EPJ C 70 (2010) 525. Then ``1 - p_global = (1 - p_local) exp(-N(Z))``.
"""

import math
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import ComputationError
from heplimits.inference.normal import log_tail, z_value
from heplimits.inference.statistics import TIE_WIDTH, TOY_TOLERANCE
from heplimits.jobs.pools import stop_if_abandoned
from heplimits.jobs.runner import Job
from heplimits.jobs.settings import task_rng
from heplimits.models.base import Model

METHODS = ("auto", "upcrossings", "toys")

_REFERENCE = 1.0
"""The value of q0 whose crossings are counted."""
_ENOUGH_TOYS_BEYOND = 50
_NUMBERS_TO_A_TASK = 5000
_MOST_FAILED = 0.01


class Search(NamedTuple):
    """A model, and the places at which it is tested."""

    model: Model
    lower: Floats
    upper: Floats
    """A row of bounds for each place, with the POI from 0 up."""
    null: Floats
    """The fit of the background alone."""
    seed: int


class GlobalP(NamedTuple):
    """A p-value with its Monte Carlo error."""

    log_p: float
    relative_error: float
    method: str
    is_bound: bool
    """No toy was as extreme as the data, and this is a 95% upper bound."""
    failed_toys: int


def global_p_value(job: Job, search: Search, local_z: float, method: str, toys: int) -> GlobalP:
    """The chance that background gives an excess as large anywhere. ``local_z`` is its own Z."""
    observed = scan_q0(search, search.model.data[None]).max()
    size = max(_NUMBERS_TO_A_TASK // len(search.model.data), 1)
    tasks = [(first, min(size, toys - first)) for first in range(0, toys, size)]
    tallies = np.concatenate(list(job.map(_tally_toys, search, tasks)))
    failed = np.isnan(tallies[:, 0])
    if failed.mean() > _MOST_FAILED or math.isnan(observed):
        raise ComputationError(f"the scans of {failed.sum()} in {toys} background toys failed")
    highest, crossings, share_above = tallies[~failed].T
    beyond = int((highest >= observed - TIE_WIDTH * TOY_TOLERANCE).sum())
    counts_toys = method == "toys" or (method == "auto" and beyond >= _ENOUGH_TOYS_BEYOND)
    if counts_toys or not share_above.any():
        p = beyond / len(highest) or -math.expm1(math.log(0.05) / len(highest))
        error = math.sqrt((1 - p) / beyond) if beyond else 0.0
        return GlobalP(math.log(p), error, "toys", not beyond, int(failed.sum()))
    log_p, error = _extrapolate(local_z, crossings, share_above)
    # Places far apart are separate trials, for which the law of crossings says too much.
    most = math.log(len(search.lower)) + log_tail(local_z)
    log_p, error = min((log_p, error), (most, 0.0))
    return GlobalP(log_p, error, "upcrossings", False, int(failed.sum()))


def scan_q0(search: Search, data: Floats) -> Floats:
    """q0 for each data set at each place; NaN where a fit failed."""
    model, index = search.model, search.model.poi_index
    no_signal = search.upper[0].copy()
    no_signal[index] = 0.0
    null = model.minimise_many(data, search.null, search.lower[0], no_signal, TOY_TOLERANCE)
    deviances = []
    for lower, upper in zip(search.lower, search.upper, strict=True):
        stop_if_abandoned()
        start = np.where(np.isfinite(null.deviance)[:, None], null.values, search.null)
        deviances.append(model.minimise_many(data, start, lower, upper, TOY_TOLERANCE).deviance)
    with np.errstate(invalid="ignore"):
        return np.maximum(null.deviance[:, None] - np.transpose(deviances), 0.0)


def _tally_toys(search: Search, task: tuple[int, int]) -> Floats:
    """For each toy: its highest q0, its upcrossings, and the share of its scan above the level."""
    first, size = task
    q0 = scan_q0(search, search.model.draw(search.null, size, task_rng(search.seed, first)))
    above = q0 > _REFERENCE
    crossings = (above[:, 1:] & ~above[:, :-1]).sum(axis=1)
    return np.column_stack([q0.max(axis=1), crossings, above.mean(axis=1)])


def _extrapolate(local_z: float, crossings: Floats, share_above: Floats) -> tuple[float, float]:
    """ln p and its error. The toys give z0 too: at low counts it is not the root of the level."""
    local = log_tail(local_z)
    if not crossings.any():
        return local, 0.0
    share = share_above.mean()
    z0 = z_value(share)
    log_crossings = math.log(crossings.mean()) - 0.5 * (local_z**2 - z0**2)
    # How each toy moves the logarithm of N(Z), to first order.
    slope = z0 * math.sqrt(2 * math.pi) * math.exp(0.5 * z0**2)
    spread = np.std(crossings / crossings.mean() - slope * share_above) / math.sqrt(len(crossings))
    if log_crossings < -30:
        return float(np.logaddexp(local, log_crossings)), float(spread)
    expected = math.exp(log_crossings)
    p = -math.expm1(math.log1p(-math.exp(local)) - expected)
    return math.log(p), float(spread * expected * (1 - p) / p)
