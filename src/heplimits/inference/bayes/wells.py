"""Finding nuisance parameters along which the likelihood has several separate peaks."""

from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats, Indices
from heplimits.inference.bayes.slices import Slices
from heplimits.models.base import Model
from heplimits.models.wells import MultiStartModel

_CONSTRAINT_SIGMAS = 3.5
_MIRRORED = np.array([-2.0, -1.0, -0.5, 0.0, 0.5, 1.0])
"""The second well of a one-sided systematic lies near the mirror image of the first."""
_LEAST_BARRIER = 0.5
"""In ln L. Over a lower one, no method needs help."""
_SCANNED_TOGETHER = 32


class Wells(NamedTuple):
    """Two peaks of the likelihood, as points, and the stretch of one parameter that holds each."""

    peaks: tuple[Floats, Floats]
    column: int
    stretches: tuple[tuple[float, float], ...]


def known_minima(model: Model) -> Floats:
    """The minima that a model has found for itself, lowest first, if it has several."""
    if isinstance(model, MultiStartModel):
        return model.wells
    return np.empty((0, len(model.parameters)))


def find_wells(slices: Slices, nodes: Floats, modes: Floats) -> list[Wells]:
    """Scan each parameter through the ``modes``. The highest peak is paired with each other one."""
    columns = _shared_columns(slices)
    count = min(max(100 // max(len(columns), 1), 11), 129)
    found = _known_wells(slices)
    for first in range(0, len(columns), _SCANNED_TOGETHER):
        some = columns[first : first + _SCANNED_TOGETHER]
        scans = _scans(slices, some, modes[:, some], count)
        points = np.empty((*scans.shape, modes.shape[1]))
        points[...] = modes[:, None, None]
        points[:, np.arange(len(some)), :, some] = scans.swapaxes(0, 1)
        logs = np.maximum(slices.log_likelihood(nodes, points), -1e300)
        valleys = _valley_depths(logs) > _LEAST_BARRIER
        for place in np.flatnonzero(valleys.any(axis=(0, 2))):
            node = np.argmax(valleys[:, place].sum(axis=1))
            found += _paired(slices, some[place], points[node, place], logs[node, place])
    return found


def _known_wells(slices: Slices) -> list[Wells]:
    minima, found = known_minima(slices.model), []
    for minimum in minima[1:]:
        main, other = minima[0, slices.free], minimum[slices.free]
        variances = slices.covariances(minima[:1, slices.index], main[None])[0].diagonal()
        distances = abs(other - main) / np.sqrt(variances)
        column = int(np.argmax(distances))
        if distances[column] > 1:
            middle = (main[column] + other[column]) / 2
            sides = (slices.lower[column], middle), (middle, slices.upper[column])
            found.append(Wells((main, other), column, sides[:: 1 if main[column] < middle else -1]))
    return found


def _shared_columns(slices: Slices) -> Indices:
    """Factors of single bins are left out: a yield is linear in them, so they have one peak."""
    is_shared = np.zeros(len(slices.best), bool)
    groups = slices.model.parameters.groups.values()
    is_shared[[place for place in groups if isinstance(place, int)]] = True
    return np.flatnonzero(is_shared[slices.free])


def _scans(slices: Slices, columns: Indices, modes: Floats, count: int) -> Floats:
    """Ascending values, as nodes x columns x steps."""
    model, constraints = slices.model, slices.model.constraints
    gaussian = ~constraints.is_poisson
    middle, reach = np.zeros(len(slices.best)), np.full(len(slices.best), np.inf)
    middle[constraints.parameter[gaussian]] = model.data[-len(constraints) :][gaussian.nonzero()]
    reach[constraints.parameter[gaussian]] = _CONSTRAINT_SIGMAS * constraints.width[gaussian]
    middle, reach = middle[slices.free[columns]], reach[slices.free[columns]]
    lower, upper = slices.lower[columns], slices.upper[columns]
    start, end = np.maximum(lower, middle - reach), np.minimum(upper, middle + reach)
    far = 3 * abs(modes).max(axis=0) + 1
    start, end = np.where(np.isinf(start), -far, start), np.where(np.isinf(end), far, end)
    scans = np.empty((*modes.shape, count + len(_MIRRORED)))
    scans[..., :count] = start[:, None] + (end - start)[:, None] * (np.arange(count) / (count - 1))
    scans[..., count:] = middle[:, None] + (modes - middle)[..., None] * _MIRRORED
    scans.sort()
    return np.asarray(np.minimum(np.maximum(scans, lower[:, None]), upper[:, None]))


def _valley_depths(logs: Floats) -> Floats:
    """How deep water would stand at each step of a scan."""
    from_left = np.maximum.accumulate(logs, axis=-1)
    from_right = np.maximum.accumulate(logs[..., ::-1], axis=-1)[..., ::-1]
    return np.asarray(np.minimum(from_left, from_right) - logs)


def _paired(slices: Slices, column: int, points: Floats, logs: Floats) -> list[Wells]:
    scan = points[:, column]
    deep = np.flatnonzero(_valley_depths(logs) > _LEAST_BARRIER)
    valleys = np.split(deep, np.flatnonzero(np.diff(deep) > 1) + 1)
    barriers = [valley[np.argmin(logs[valley])] for valley in valleys]
    ends = [slices.lower[column], *scan[barriers], slices.upper[column]]
    peaks = [part[np.argmax(logs[part])] for part in np.split(np.arange(len(scan)), barriers)]
    main = int(np.argmax(logs[peaks]))
    return [
        Wells(
            (points[peaks[main]], points[peak]),
            column,
            ((ends[main], ends[main + 1]), (ends[other], ends[other + 1])),
        )
        for other, peak in enumerate(peaks)
        if other != main
    ]
