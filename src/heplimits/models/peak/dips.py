"""The guard that keeps a negative peak from taking the total density below zero.

The density ``rest + yield * g`` is nowhere negative if ``yield + min(rest / g) >= 0``. That
number of events is the guard's row. It is smooth where ``min(rest + yield * g)`` is not, and at
the minimum its derivatives are those at a fixed x. The search stays between the two fixed points
beside the mean, which have guards of their own.
"""

import math

from heplimits.arrays import Floats
from heplimits.fitting import dense
from heplimits.fitting.compilation import kernel
from heplimits.models.peak import shapes
from heplimits.models.peak.shares import Tables, nudge

_PROBE = 1e-4
_MOST_STEPS = 12


@kernel
def lowest_ratio(tables: Tables, dip: int, x: Floats) -> float:
    """The guard's row. Where it is found goes into ``dip_place``: NaN if it is the yield."""
    k = tables.dips[dip]
    width, mean = shapes.peak_width(tables.code[k], tables.shape[k]), tables.shape[k, shapes.MEAN]
    cell = _cell(tables, mean)
    probe = min(_PROBE * width, 0.25 * (tables.points[cell + 1] - tables.points[cell]))
    low, high = tables.points[cell] + probe, tables.points[cell + 1] - probe
    place = min(max(mean, low), high)
    ratio = _ratio(tables, k, cell, place, x)
    is_far = x[tables.first[k]] >= 0 and ratio > 1
    for _ in range(0 if is_far else _MOST_STEPS):
        below = _ratio(tables, k, cell, place - probe, x)
        above = _ratio(tables, k, cell, place + probe, x)
        bend = max(above - 2 * ratio + below, abs(above - below) * probe / width)
        if not bend > 1e-15 * abs(ratio):
            break
        step = min(max(place - 0.5 * probe * (above - below) / bend, low), high) - place
        place += step
        ratio = _ratio(tables, k, cell, place, x)
        if abs(step) < 1e-5 * width:
            break
    # Other guards keep the rest positive. In a far tail, a hair below 0 would be a cliff here.
    tables.dip_place[dip] = place if ratio > x[tables.first[k]] else math.nan
    return max(ratio, float(x[tables.first[k]]))


@kernel
def differentiate_ratio(tables: Tables, dip: int, x: Floats, ratio: float, slopes: Floats) -> None:
    """After `lowest_ratio`, set its derivatives."""
    peak, place = tables.dips[dip], tables.dip_place[dip]
    if math.isnan(place):
        dense.fill(slopes, 0.0)
        slopes[tables.first[peak]] = 1.0
        return
    cell = _cell(tables, place)
    own = _height(tables, peak, cell, place)
    for k in range(len(tables.code)):
        code, first = tables.code[k], tables.first[k]
        slopes[first] = _height(tables, k, cell, place) / own
        amplitude = x[first] - ratio if k == peak else x[first]
        for j in range(0 if code == shapes.TABULATED else tables.first[k + 1] - first - 1):
            distance = nudge(tables, k, j)
            above = shapes.density(code, tables.nudged[0], place)
            below = shapes.density(code, tables.nudged[1], place)
            slopes[first + 1 + j] = amplitude * (above - below) / (distance * own)


@kernel
def _ratio(tables: Tables, peak: int, cell: int, place: float, x: Floats) -> float:
    rest = 0.0
    for k in range(len(tables.code)):
        if k != peak:
            rest += x[tables.first[k]] * _height(tables, k, cell, place)
    return float(x[tables.first[peak]] + rest / _height(tables, peak, cell, place))


@kernel
def _height(tables: Tables, k: int, cell: int, place: float) -> float:
    if tables.code[k] != shapes.TABULATED:
        return shapes.density(tables.code[k], tables.shape[k], place)
    row, low, high = len(tables.edges) - 1 + cell, tables.points[cell], tables.points[cell + 1]
    below, above = tables.share[k, row], tables.share[k, row + 1]
    return float((below + (above - below) * (place - low) / (high - low)) / tables.unit[0])


@kernel
def _cell(tables: Tables, place: float) -> int:
    """The last fixed point at or below ``place``, other than the very last."""
    low, high = 0, tables.fixed_points - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if tables.points[middle] <= place else (low, middle)
    return low
