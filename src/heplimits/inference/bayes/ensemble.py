"""Chains at a row of nodes: starting them, tuning them and running them on the workers."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import ComputationError
from heplimits.inference.bayes import bridge, tuning
from heplimits.inference.bayes.coordinates import Coordinates
from heplimits.inference.bayes.hamiltonian import (
    Jump,
    Metric,
    State,
    Target,
    glide,
    jump,
    state_at,
    sweep,
)
from heplimits.inference.bayes.slices import Slices, log_volumes, square_roots
from heplimits.inference.bayes.wells import Wells
from heplimits.jobs.pools import stop_if_abandoned
from heplimits.jobs.runner import Job
from heplimits.jobs.settings import task_rng

_SHARED_VOLUME = math.log(3.0)
"""Neighbouring nodes share a metric until their volumes differ by this much."""
_STALLED_STEP = 0.05
_LONGEST_TASK = 32
_KEPT_FOR_TUNING = 6


class _Gait(NamedTuple):
    acceptance: float
    length: float
    """Of a trajectory, in standard deviations."""


_BRISK = _Gait(acceptance=0.75, length=1.6)
"""About a quarter of an orbit, after which a Gaussian has forgotten the start."""
_CAREFUL = _Gait(acceptance=0.88, length=4.0)
"""For curved ridges, as from a product of two uncertain factors."""


@dataclass(frozen=True, eq=False)
class _Plan:
    """What all teams of chains have in common."""

    target: Target
    metric: Metric
    jumps: tuple[Jump, ...]
    shears: Floats
    sizes: Floats
    """The leapfrog step at each node."""
    seed: int
    gait: _Gait = _BRISK
    swept_widths: Floats | None = None
    """Set once the trajectories have proved too short to move the chains by themselves."""


class _Task(NamedTuple):
    key: tuple[int, ...]
    positions: Floats
    draws: int


class Draws(NamedTuple):
    """The record of a stretch of sampling. The first axis is the draw, the last the chain."""

    gains: Floats
    logs: Floats


class Ensemble:
    """Chains in ``teams`` that each cover every node. A team is one task for a worker."""

    def __init__(
        self,
        slices: Slices,
        nodes: Floats,
        modes: Floats,
        wells: list[Wells],
        *,
        teams: int,
        chains: int,
        job: Job,
        seed: int,
        key: int,
    ) -> None:
        self._teams, self._job, self._key, self._rounds = teams, job, key, 0
        sigmas, volumes = _widths(slices, nodes, modes)
        coordinates = Coordinates(slices.box, modes, sigmas)
        centres, stretch = coordinates.centres(modes, sigmas)
        target = Target(slices, coordinates, nodes)
        runs = _runs(volumes + np.log(abs(stretch)).sum(axis=1))
        middles = [(run.start + run.stop) // 2 for run in runs]
        roots = square_roots(slices.covariances(nodes[middles], modes[middles]))
        metric = Metric(runs, tuple(roots * stretch[middles][..., None]))
        jumps = tuple(swap for pair in wells for swap in _jumps(target, sigmas, pair))
        sizes = np.full(len(nodes), min(modes.shape[1] ** -0.25, 0.8))
        self._plan = _Plan(target, metric, jumps, np.diff(centres, axis=0), sizes, seed)
        anchors = coordinates.centres(modes, 1e-6 * sigmas)[0]
        self._positions = _starts(self._plan, centres, anchors, teams * chains, task_rng(seed, key))

    def warm_up(self, draws: int, *, last: bool) -> None:
        """Run and tune the step sizes. Then tune the metric, or if that is ``last``, the shears."""
        plan = self._plan
        positions, forces, sizes, refusals = zip(*self._map(_warm_up, draws), strict=True)
        history, forces_seen = np.concatenate(positions, axis=2), np.concatenate(forces, axis=2)
        if not last:  # A rescue also empties the foot of any wall, which takes time to fill again.
            stuck = np.concatenate(refusals, axis=1)
            history, forces_seen = _rescued(history, stuck), _rescued(forces_seen, stuck)
        self._positions = history[-1]
        self._plan = plan = replace(plan, sizes=np.exp(np.log(sizes).mean(axis=0)))
        if plan.sizes.min() < _STALLED_STEP:
            self._plan = plan = replace(plan, swept_widths=plan.metric.conditional_widths())
        if last:
            shears = tuning.better_shears(plan.target, plan.metric, plan.shears, history)
            self._plan = replace(plan, shears=shears)
        else:
            self._plan = replace(
                plan, metric=tuning.better_metric(plan.metric, history, forces_seen)
            )

    def take_care(self) -> None:
        """Take longer trajectories in smaller steps, from the next warm-up on."""
        self._plan = replace(self._plan, gait=_CAREFUL)

    def sample(self, draws: int) -> Draws:
        """Run on with everything fixed."""
        gains, logs = [], []
        self._job.expect(self._teams * math.ceil(draws / _LONGEST_TASK))
        for done in range(0, draws, _LONGEST_TASK):
            parts = zip(*self._map(_sample, min(draws - done, _LONGEST_TASK)), strict=True)
            positions, new_gains, new_logs = parts
            self._positions = np.concatenate(positions, axis=1)
            gains.append(np.concatenate(new_gains, axis=-1))
            logs.append(np.concatenate(new_logs, axis=-1))
        return Draws(np.concatenate(gains), np.concatenate(logs))

    def _map(self, function: "_Step", draws: int) -> list[tuple[Floats, ...]]:
        self._rounds += 1
        teams = enumerate(np.split(self._positions, self._teams, axis=1))
        tasks = [_Task((self._key, self._rounds, team), part, draws) for team, part in teams]
        return list(self._job.map(function, self._plan, tasks))


_Step = Callable[[_Plan, _Task], tuple[Floats, ...]]


def _warm_up(plan: _Plan, task: _Task) -> tuple[Floats, Floats, Floats, Floats]:
    """The last few positions and forces, better step sizes, and how often each chain stuck."""
    rng, target, metric = task_rng(plan.seed, *task.key), plan.target, plan.metric
    state, sizes = state_at(target, metric, task.positions), plan.sizes.copy()
    caution = np.ones(state.logs.shape)  # A chain that is stuck takes ever smaller steps.
    refusals = np.zeros(state.logs.shape)
    kept: deque[State] = deque(maxlen=min(task.draws - 1, _KEPT_FOR_TUNING))
    for draw in range(task.draws):
        state, chances = _advance(plan, state, sizes[:, None] * caution, rng)
        for run in metric.runs:
            surplus = chances[run].mean() - plan.gait.acceptance
            sizes[run] = np.minimum(sizes[run] * math.exp(2 * surplus / math.sqrt(1 + draw)), 1.2)
        caution = np.where(chances < 1e-3, caution / 2, 1.0)
        refusals += chances < 1e-3
        kept.append(state)
    positions = np.array([one.positions for one in kept])
    return positions, np.array([one.forces for one in kept]), sizes, refusals / task.draws


def _rescued(history: Floats, refusals: Floats) -> Floats:
    """A chain that started in a stiff corner might never leave it, so it joins the liveliest."""
    liveliest = refusals.argmin(axis=1, keepdims=True)
    chains = np.where(refusals < 0.5, np.arange(refusals.shape[1]), liveliest)
    return np.asarray(history[:, np.arange(len(chains))[:, None], chains])


def _sample(plan: _Plan, task: _Task) -> tuple[Floats, Floats, Floats]:
    """The last positions, and the gains and ln densities of every draw."""
    rng = task_rng(plan.seed, *task.key)
    state, gains, logs = state_at(plan.target, plan.metric, task.positions), [], []
    for _ in range(task.draws):
        state = _advance(plan, state, plan.sizes[:, None], rng)[0]
        gains.append(bridge.gains(plan.target, state.positions, state.logs, plan.shears))
        logs.append(state.logs)
    return state.positions, np.array(gains), np.array(logs)


def _advance(
    plan: _Plan, state: State, sizes: Floats, rng: np.random.Generator
) -> tuple[State, Floats]:
    stop_if_abandoned()
    for swap in plan.jumps:
        state = jump(plan.target, plan.metric, state, swap, rng)
    if plan.swept_widths is not None:
        state = sweep(plan.target, plan.metric, state, plan.swept_widths, rng)
    return glide(plan.target, plan.metric, state, sizes, plan.gait.length, rng)


def _widths(slices: Slices, nodes: Floats, modes: Floats) -> tuple[Floats, Floats]:
    """The standard deviations and ln of the volume at each node, one matrix at a time."""
    sigmas, volumes = np.empty(modes.shape), np.empty(len(nodes))
    for node in range(len(nodes)):
        root = square_roots(slices.covariances(nodes[node, None], modes[node, None]))[0]
        sigmas[node], volumes[node] = np.linalg.norm(root, axis=1), log_volumes(root)
    return sigmas, volumes


def _runs(volumes: Floats) -> tuple[slice, ...]:
    starts = [0]
    for node, volume in enumerate(volumes):
        if abs(volume - volumes[starts[-1]]) > _SHARED_VOLUME:
            starts.append(node)
    return tuple(slice(*ends) for ends in pairwise([*starts, len(volumes)]))


def _jumps(target: Target, sigmas: Floats, wells: Wells) -> list[Jump]:
    """Fit in both wells at every node. One may be a copy of the other, or its mirror image."""
    slices, centres = target.slices, []
    for peak, stretch in zip(wells.peaks, wells.stretches, strict=True):
        lower, upper = slices.lower.copy(), slices.upper.copy()
        lower[wells.column], upper[wells.column] = stretch
        found = slices.fit(target.nodes, peak, (lower, upper))
        points = np.where(np.isfinite(found.deviance)[:, None], found.values, peak)
        centres.append(target.coordinates.centres(points, sigmas)[0])
    one = np.arange(sigmas.shape[1]) == wells.column
    all_moved = one | (abs(wells.peaks[1] - wells.peaks[0]) > 2 * np.median(sigmas, axis=0))
    masks = np.unique([one, all_moved, one & False], axis=0)
    return [Jump((centres[0], centres[1]), mask) for mask in masks]


def _scattered(plan: _Plan, positions: Floats, rng: np.random.Generator) -> Floats:
    """Put chains in every well that may matter, so that R-hat shows whether they pass between."""
    for swap in plan.jumps:
        moved = swap.proposal(positions, rng)
        loss = plan.target.log_density(positions) - plan.target.log_density(moved)
        taken = (loss < 3) & (rng.random(loss.shape) < 0.5)
        positions = np.where(taken[..., None], moved, positions)
    return positions


def _starts(
    plan: _Plan, centres: Floats, modes: Floats, chains: int, rng: np.random.Generator
) -> Floats:
    """Gaussian draws, pulled towards the modes until their likelihood is not absurdly low."""
    noise = rng.standard_normal((len(centres), chains, centres.shape[1]))
    offsets = (centres - modes)[:, None] + plan.metric.displacements(noise)
    floor = plan.target.log_density(centres[:, None]) - 20 - 2 * centres.shape[1]
    for _ in range(60):
        positions = modes[:, None] + offsets
        poor = ~(plan.target.log_density(positions) > floor)
        if not poor.any():
            return _scattered(plan, positions, rng)
        offsets[poor] *= -0.7
    raise ComputationError("no starting point was found at which the likelihood is above 0")
