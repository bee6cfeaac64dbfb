"""Hamiltonian Monte Carlo over the nuisance parameters, for many chains in step.

Each chain stays at one node. Arrays of positions have the shape nodes x chains x parameters.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Flags, Floats
from heplimits.inference.bayes.coordinates import Coordinates
from heplimits.inference.bayes.slices import Slices

_MOST_STEPS = 32
_MOST_SWEPT = 256
_LARGEST_FORCE = 1e3
"""Any force leaves the target intact, so it may be capped to keep the positions finite."""


@dataclass(frozen=True, eq=False)
class Target:
    """The density of positions at each node."""

    slices: Slices
    coordinates: Coordinates
    nodes: Floats

    def log_density(self, positions: Floats, nodes: slice = slice(None)) -> Floats:
        points, log_jacobian = self.coordinates.points(positions)
        return self.slices.log_likelihood(self.nodes[nodes], points) + log_jacobian

    def with_gradient(self, positions: Floats, nodes: slice = slice(None)) -> tuple[Floats, Floats]:
        points, log_jacobian = self.coordinates.points(positions)
        logs, gradient = self.slices.with_gradient(self.nodes[nodes], points)
        return logs + log_jacobian, self.coordinates.gradient(positions, gradient)


class Metric(NamedTuple):
    """Square roots of covariances, each shared by a run of neighbouring nodes."""

    runs: tuple[slice, ...]
    roots: tuple[Floats, ...]

    def displacements(self, whitened: Floats) -> Floats:
        return self._times(whitened, [root.T for root in self.roots])

    def forces(self, gradient: Floats) -> Floats:
        return self._times(gradient, self.roots).clip(-_LARGEST_FORCE, _LARGEST_FORCE)

    def conditional_widths(self) -> Floats:
        """At each node, the standard deviation of each parameter with all others held."""
        widths = [1 / np.linalg.norm(np.linalg.inv(root), axis=0) for root in self.roots]
        return np.repeat(widths, [run.stop - run.start for run in self.runs], axis=0)

    def _times(self, vectors: Floats, matrices: Sequence[Floats]) -> Floats:
        product = np.empty(vectors.shape)
        for run, matrix in zip(self.runs, matrices, strict=True):
            product[run] = (vectors[run].reshape(-1, len(matrix)) @ matrix).reshape(
                vectors[run].shape
            )
        return product


class Jump(NamedTuple):
    """A move between two wells, given their centres at each node.

    Some parameters are mirrored in the midpoint. The others move by the distance between the
    wells, forwards or backwards at random. So the move is symmetric and keeps volumes.
    """

    centres: tuple[Floats, Floats]
    mirrored: Flags

    def proposal(self, positions: Floats, rng: np.random.Generator) -> Floats:
        first, second = (centre[:, None] for centre in self.centres)
        signs = rng.choice([-1.0, 1.0], (*positions.shape[:-1], 1))
        shifted = positions + signs * (second - first)
        return np.where(self.mirrored, first + second - positions, shifted)


class State(NamedTuple):
    """Where the chains are. Forces are gradients in the units of the metric."""

    positions: Floats
    logs: Floats
    forces: Floats


def state_at(target: Target, metric: Metric, positions: Floats) -> State:
    logs, gradient = target.with_gradient(positions)
    return State(positions, logs, metric.forces(gradient))


def glide(
    target: Target,
    metric: Metric,
    state: State,
    sizes: Floats,
    length: float,
    rng: np.random.Generator,
) -> tuple[State, Floats]:
    """One trajectory of about ``length`` in steps of about ``sizes``, and its acceptance chances.

    Some chains take much smaller steps, which lets them into and out of stiff corners.
    """
    count = min(math.ceil(length / np.median(sizes)), _MOST_STEPS)
    luck = rng.random(state.logs.shape)
    factors = np.where(luck < 0.12, 0.6 * 1e-2 ** (1 - luck / 0.12), 0.55 + 0.7 * luck)
    steps = (np.minimum(sizes, length / count) * factors)[..., None]
    momenta = rng.standard_normal(state.positions.shape)
    energy = (momenta**2).sum(axis=-1) / 2 - state.logs
    moved = state
    momenta += steps / 2 * state.forces
    for left in reversed(range(count)):
        moved = state_at(target, metric, moved.positions + metric.displacements(steps * momenta))
        momenta += (steps if left else steps / 2) * moved.forces
    chances = np.exp(np.minimum(energy - (momenta**2).sum(axis=-1) / 2 + moved.logs, 0.0))
    return _chosen(rng.random(chances.shape) < chances, moved, state), chances


def jump(
    target: Target, metric: Metric, state: State, swap: Jump, rng: np.random.Generator
) -> State:
    """Offer the other well, by Metropolis's rule."""
    moved = state_at(target, metric, swap.proposal(state.positions, rng))
    # Only half are offered it, or two equal wells could be visited strictly in turn.
    chances = np.exp(np.minimum(moved.logs - state.logs, 0.0)) / 2
    return _chosen(rng.random(chances.shape) < chances, moved, state)


def sweep(
    target: Target, metric: Metric, state: State, widths: Floats, rng: np.random.Generator
) -> State:
    """Metropolis steps in one parameter at a time, which many hard walls do not bring to a halt."""
    positions, logs = state.positions.copy(), state.logs
    for column in rng.permutation(positions.shape[-1])[:_MOST_SWEPT]:
        old = positions[..., column].copy()
        positions[..., column] += 2 * widths[:, column, None] * rng.standard_normal(logs.shape)
        new = target.log_density(positions)
        accepted = logs - new < rng.standard_exponential(logs.shape)
        positions[..., column] = np.where(accepted, positions[..., column], old)
        logs = np.where(accepted, new, logs)
    return state_at(target, metric, positions)


def _chosen(accepted: Flags, new: State, old: State) -> State:
    return State(
        np.where(accepted[..., None], new.positions, old.positions),
        np.where(accepted, new.logs, old.logs),
        np.where(accepted[..., None], new.forces, old.forces),
    )
