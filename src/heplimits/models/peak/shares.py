"""Each component's share of every row, and how that changes with the component's shape.

A spectrum is a sum of components, each an amplitude times a shape. The rows of its likelihood
are the integrals over bins, then the densities at points, then the guards of `guards`. A
component's shares are kept until its shape changes, so a fit of yields alone evaluates no shape.
"""

import math
from typing import NamedTuple

from heplimits.arrays import Flags, Floats, Indices
from heplimits.fitting import dense
from heplimits.fitting.compilation import kernel
from heplimits.models.peak import shapes
from heplimits.models.peak.shapes import HIGH, LOW, MEAN, NORM, WIDTH

_STEP = 3e-5
"""For central differences, as a part of the parameter's natural size."""


class Tables(NamedTuple):
    """One thread's copy of a spectrum."""

    code: Indices
    first: Indices
    """Component k's amplitude is parameter ``first[k]``; its shape's follow, to the next."""
    edges: Floats
    points: Floats
    """First the fixed points of the guards, in order. Then events."""
    fixed_points: int
    used_points: Indices
    """One number: how many points are in use."""
    unit: Floats
    """One number: the length that turns the density at a point into a number of events."""
    dips: Indices
    """The components whose dips have a guard."""
    control: Floats
    """Guards that are linear in the parameters."""
    gain: Floats
    """For weighted bins, a factor on each row of the likelihood. Otherwise empty."""

    shape: Floats
    share: Floats
    """Components x rows."""
    slope: Floats
    """d share / d parameter, as parameters x rows."""
    has_slopes: Flags
    dip_place: Floats
    nudged: Floats
    """A shape with one parameter a little higher, and one with it a little lower."""
    spare: Floats


@kernel
def update_shares(tables: Tables, k: int, x: Floats) -> None:
    """Bring component k up to date with the parameters ``x``."""
    code, shape, first = tables.code[k], tables.shape[k], tables.first[k] + 1
    changed = math.isnan(tables.share[k, 0])
    for j in range(tables.first[k + 1] - first):
        if code != shapes.TABULATED and shape[j] != x[first + j]:
            shape[j], changed = x[first + j], True
    if changed and code != shapes.TABULATED:
        shapes.prepare(code, shape)
        _fill(tables, code, shape, tables.share[k], True)
        tables.has_slopes[k] = False


@kernel
def update_slopes(tables: Tables, k: int) -> None:
    """After `update_shares`, differentiate them: in closed form where that is simple."""
    code, first = tables.code[k], tables.first[k] + 1
    if tables.has_slopes[k] or code == shapes.TABULATED:
        return
    tables.has_slopes[k] = True
    if code == shapes.EXPONENTIAL:
        _exponential_slopes(tables, k)
        return
    if shapes.is_peak(code):
        _peak_slopes(tables, k)
    for j in range(0 if code == shapes.GAUSSIAN else tables.first[k + 1] - first):
        knows_bins = shapes.is_peak(code) and (j == MEAN or (j == WIDTH and code != shapes.VOIGT))
        _slopes_by_differences(tables, k, j, not knows_bins)


@kernel
def nudge(tables: Tables, k: int, j: int) -> float:
    """Prepare ``nudged`` for parameter j of component k. Return the distance between the two."""
    code, shape = tables.code[k], tables.shape[k]
    step = _STEP * _natural_size(code, shape, j)
    for side in range(2):
        nudged = tables.nudged[side]
        dense.copy(shape, nudged)
        nudged[j] += -step if side else step
        shapes.prepare(code, nudged)
    return float(tables.nudged[0, j] - tables.nudged[1, j])


@kernel
def _natural_size(code: int, shape: Floats, j: int) -> float:
    low, high = float(shape[LOW]), float(shape[HIGH])
    if shapes.is_peak(code):
        if j == MEAN or (code == shapes.VOIGT and j != WIDTH):
            return shapes.peak_width(code, shape)
        if code == shapes.CRYSTAL_BALL and j > WIDTH and j % 2:
            return float(shape[j] - 1)
        return 1.0 if code == shapes.DOUBLE_GAUSSIAN and j > WIDTH else float(shape[j])
    if code == shapes.POWER_LAW:
        return 1 / math.log(high / low)
    if code == shapes.ARGUS:
        return 1 / (1 - (low / high) ** 2) if j else 0.03 * (high - low)
    return 1 / (high - low)


@kernel
def _fill(tables: Tables, code: int, shape: Floats, rows: Floats, with_bins: bool) -> None:
    edges, bins = tables.edges, len(tables.edges) - 1
    if with_bins:
        below = 0.0
        for e in range(bins + 1):
            above = shapes.primitive(code, shape, edges[e])
            if e > 0:
                area = above - below + shapes.jump(code, shape, edges[e - 1], edges[e])
                rows[e - 1] = shape[NORM] * area
            below = above
    unit = tables.unit[0]
    for i in range(tables.used_points[0]):
        rows[bins + i] = unit * shapes.density(code, shape, tables.points[i])


@kernel
def _slopes_by_differences(tables: Tables, k: int, j: int, with_bins: bool) -> None:
    distance, bins = nudge(tables, k, j), len(tables.edges) - 1
    slope = tables.slope[tables.first[k] + 1 + j]
    _fill(tables, tables.code[k], tables.nudged[0], slope, with_bins)
    _fill(tables, tables.code[k], tables.nudged[1], tables.spare, with_bins)
    for row in range(0 if with_bins else bins, bins + tables.used_points[0]):
        slope[row] = (slope[row] - tables.spare[row]) / distance


@kernel
def _peak_slopes(tables: Tables, k: int) -> None:
    """For ``F((x - mean) / width)`` they are ``-f`` and ``-z f``, less those of the norm."""
    code, shape, share = tables.code[k], tables.shape[k], tables.share[k]
    by_mean, by_width = tables.slope[tables.first[k] + 1], tables.slope[tables.first[k] + 2]
    mean, width, bins = shape[MEAN], shape[WIDTH], len(tables.edges) - 1
    last_height, last_moment, mean_loss, width_loss = 0.0, 0.0, 0.0, 0.0
    for e in range(bins + 1):
        height = shapes.density(code, shape, tables.edges[e])
        moment = height * (tables.edges[e] - mean) / width
        if e > 0:
            by_mean[e - 1], by_width[e - 1] = last_height - height, last_moment - moment
            mean_loss += height - last_height
            width_loss += moment - last_moment
        last_height, last_moment = height, moment
    for b in range(bins):
        by_mean[b] += share[b] * mean_loss
        by_width[b] += share[b] * width_loss
    for i in range(tables.used_points[0] if code == shapes.GAUSSIAN else 0):
        z = (tables.points[i] - mean) / width
        by_mean[bins + i] = share[bins + i] * (z / width + mean_loss)
        by_width[bins + i] = share[bins + i] * ((z * z - 1) / width + width_loss)


@kernel
def _exponential_slopes(tables: Tables, k: int) -> None:
    """Each is the row's share times the distance of its mean x from that of the whole range."""
    shape, share, slope = tables.shape[k], tables.share[k], tables.slope[tables.first[k] + 1]
    edges, bins = tables.edges, len(tables.edges) - 1
    centre = _exponential_mean(shape[0], shape[LOW], shape[HIGH])
    for b in range(bins):
        slope[b] = share[b] * (_exponential_mean(shape[0], edges[b], edges[b + 1]) - centre)
    for i in range(tables.used_points[0]):
        slope[bins + i] = share[bins + i] * (tables.points[i] - centre)


@kernel
def _exponential_mean(rate: float, low: float, high: float) -> float:
    half = 0.5 * (high - low)
    y = rate * half
    if abs(y) < 0.05:  # Langevin's function, whose closed form cancels here.
        return low + half + half * y / 3 * (1 - y * y / 15 * (1 - 2 * y * y / 21))
    return low + half + half * (1 / math.tanh(y) - 1 / y)
