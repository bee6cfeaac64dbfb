"""Fitting a quadrature rule into the side of a flat wall on which a yield is positive.

A Gaussian background can take a yield to 0, where the likelihood of few events ends in a step or
a kink. A rule that lay across this wall would converge slowly.
"""

import math
from statistics import NormalDist

import numpy as np

from heplimits.arrays import Floats, Indices
from heplimits.fitting.structure import GAUSSIAN
from heplimits.inference.bayes.slices import Slices
from heplimits.inference.normal import tail
from heplimits.models.binned import BinnedModel

_NEAR = 3.5
_STEP = 1e-3
_PROBE = 2.5
"""How far along a wall it is checked to be flat. All three are in standard deviations."""


def clear_of_walls(
    slices: Slices, nodes: Floats, modes: Floats, roots: Floats, offsets: Floats
) -> tuple[Floats, Floats]:
    """A Gaussian rule's ``offsets`` for each node, and ln of the Jacobians of their moves.

    With a wall at the distance d, the first axis is turned to point away from it. Along that axis
    u moves to the z with ``Q(z) = Q(-d) Q(u)``, where Q is the normal tail.
    """
    moved = np.tile(offsets, (len(nodes), 1, 1))
    log_jacobians = np.zeros(moved.shape[:2])
    walled, distances, turns = _flat_walls(slices, nodes, modes, roots)
    if len(walled):
        steps, places = np.unique(offsets[:, 0], return_inverse=True)
        shares = np.array([tail(-distance) for distance in distances.tolist()])[:, None]
        tails = shares * [tail(step) for step in steps.tolist()]
        along = -np.reshape(list(map(NormalDist().inv_cdf, tails.ravel().tolist())), tails.shape)
        log_jacobians[walled] = (np.log(shares) + (along**2 - steps**2) / 2)[:, places]
        moved[walled, :, 0] = along[:, places]
        moved[walled] = moved[walled] @ turns
    return moved, log_jacobians


def _flat_walls(
    slices: Slices, nodes: Floats, modes: Floats, roots: Floats
) -> tuple[Indices, Floats, Floats]:
    """The nodes near one, its distance, and as rows its normal and then directions within it."""
    model, axes = slices.model, np.eye(modes.shape[1])
    none = np.empty(0, np.intp), np.empty(0), np.empty(0)
    if not isinstance(model, BinnedModel):
        return none

    def yields(some: Indices | slice, offsets: Floats) -> Floats:
        points = modes[some, None] + offsets @ roots[some].swapaxes(1, 2)
        rows = slices.rows(nodes[some], np.minimum(np.maximum(points, slices.lower), slices.upper))
        return model.likelihood.engine.predict(rows).reshape(*points.shape[:2], -1)

    around = yields(slice(None), _STEP * np.eye(len(axes) + 1, len(axes), -1))
    slopes = (around[:, 1:] - around[:, :1]) / _STEP
    sizes = np.sqrt((slopes**2).sum(axis=1))
    has_wall = (sizes > 0) & (model.likelihood.structure.term != GAUSSIAN)
    distances = np.divide(around[:, 0], sizes, out=np.full(sizes.shape, math.inf), where=has_wall)
    near = np.flatnonzero(abs(distances.min(axis=1)) < _NEAR)
    if not len(near):
        return none
    bins = distances[near].argmin(axis=1)
    distance, size = distances[near, bins], sizes[near, bins, None]
    turns = _turns(slopes[near, :, bins] / size)
    probes = _PROBE * np.vstack([0 * axes[:1], axes[1:], -axes[1:]])
    on_wall = yields(near, (probes - distance[:, None, None] * axes[0]) @ turns)
    is_flat = (abs(on_wall[np.arange(len(near)), :, bins]) < 1e-6 * size).all(axis=1)
    return near[is_flat], distance[is_flat], turns[is_flat]


def _turns(normals: Floats) -> Floats:
    """Orthogonal matrices whose first rows are the ``normals``, by Householder's reflection."""
    axes, signs = np.eye(normals.shape[1]), np.where(normals[:, :1] < 0, -1.0, 1.0)
    mirror = normals + signs * axes[0]
    outer = mirror[:, :, None] * mirror[:, None] / abs(mirror[:, :1, None])
    return np.asarray(signs[..., None] * (outer - axes))
