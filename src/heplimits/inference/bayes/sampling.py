"""Sampling until the result is as precise as was asked, and the checks are passed."""

import math

import numpy as np

from heplimits.arrays import Floats
from heplimits.inference.bayes import bridge
from heplimits.inference.bayes.curve import LEAST_NODES, Curve, divided
from heplimits.inference.bayes.ensemble import Draws, Ensemble
from heplimits.inference.bayes.priors import Prior
from heplimits.inference.bayes.settings import DEFAULT_PRECISION, Goal
from heplimits.inference.bayes.survey import Survey
from heplimits.inference.bayes.table import tabulate
from heplimits.inference.bayes.wells import Wells
from heplimits.jobs.runner import Job

_CHAINS_IN_A_TEAM = 3
_FIRST_DRAWS = 12
"""Enough only where the posterior is all but Gaussian, so that the chains start in equilibrium."""
_SETTLED_DRAWS = 48
_FEW_PARAMETERS = 40
_LONGEST_WARM_UP = 768
_MOST_DRAWS = 20_000
_THOROUGH_WARM_UP = 96
_SLOW_MIXING = 1500
"""If the teams need this many draws in all for 1%, it pays to tune the chains again."""
_ENOUGH, _AIM = 0.9, 0.75
"""Of the precision. A run aims past its goal, so as not to stop on a low guess of its error."""
_MOST_PLACEMENTS = 16
_LEAST_OVERLAP = 0.35
_LARGEST_R_HAT = 1.1
_LARGEST_R_HAT_OF_DENSITY = 1.3
"""HMC changes the density itself only slowly, and the result hardly depends on it."""


class Sampler:
    """Replaces the bulk of a survey's approximate curve by one from Markov chains."""

    def __init__(
        self, survey: Survey, wells: list[Wells], prior: Prior, goal: Goal, job: Job, seed: int
    ) -> None:
        self._survey, self._wells, self._prior, self._goal = survey, wells, prior, goal
        self._job, self._seed, self._failure = job, seed, survey.slices.failure
        self._teams = min(max(round(2 * DEFAULT_PRECISION / goal.precision), 2), 32)

    def run(self, guide: Curve) -> tuple[Curve, Floats]:
        """The curve, and the nodes that were sampled. Beyond them it follows the ``guide``."""
        nodes = self._bulk(guide, np.empty(0))
        for attempt in range(_MOST_PLACEMENTS):
            modes, deviances = self._survey.modes_at(nodes)
            nodes, modes = nodes[deviances < math.inf], modes[deviances < math.inf]
            ensemble = Ensemble(
                self._survey.slices,
                nodes,
                modes,
                self._wells,
                teams=self._teams,
                chains=_CHAINS_IN_A_TEAM,
                job=self._job,
                seed=self._seed,
                key=attempt,
            )
            curve, missing = self._converge(ensemble, nodes, guide)
            if not len(missing):
                return curve, nodes
            nodes = np.union1d(nodes, missing)
        raise self._failure("the chains at neighbouring values do not overlap")

    def _converge(self, ensemble: Ensemble, nodes: Floats, guide: Curve) -> tuple[Curve, Floats]:
        """The curve, and any further nodes without which it is not to be trusted."""
        is_costly = len(self._survey.slices.free) > _FEW_PARAMETERS
        length = _FIRST_DRAWS if is_costly and not self._wells else _SETTLED_DRAWS
        ensemble.warm_up(4, last=False)
        while length <= _LONGEST_WARM_UP:
            ensemble.warm_up(length // 3, last=False)
            ensemble.warm_up(length // 3, last=True)
            draws = ensemble.sample(length)
            while True:
                found = bridge.solve(draws.gains)
                curve = _joined(guide, nodes, found)
                missing = self._missing(curve, nodes, found)
                if len(missing):
                    return curve, missing
                if not self._has_mixed(curve, nodes, found, draws):
                    break
                more = self._draws_wanted(curve, len(draws.logs))
                if not more:
                    return curve, missing
                if self._needs_tuning(length, len(draws.logs) + more):
                    break
                draws = Draws(*map(np.concatenate, zip(draws, ensemble.sample(more), strict=True)))
            length *= 2
            if length >= _THOROUGH_WARM_UP:
                ensemble.take_care()
        raise self._failure("the chains do not agree with one another (R-hat stays high)")

    def _bulk(self, curve: Curve, taken: Floats) -> Floats:
        """Those nodes of a curve that span its posterior, beyond the ones already ``taken``."""
        prior, tail = self._prior, self._goal.tolerance / 20
        low, high = tabulate(curve, prior).quantile([tail, 1 - tail])
        part = curve.between(low, high)
        nodes = part.nodes[part.logs > -math.inf]
        if len(taken):
            return np.extract((nodes < taken[0]) | (nodes > taken[-1]), nodes)
        # Nodes crowd round a kink in the guide, which the true curve does not have.
        room = np.minimum(nodes - curve.nodes[0], curve.nodes[-1] - nodes)
        room = np.minimum(room, self._survey.width)
        kept = [0]
        for node in range(1, len(nodes)):
            if nodes[node] - nodes[kept[-1]] > 0.3 * room[node] or node == len(nodes) - 1:
                kept.append(node)
        return nodes[kept] if len(kept) >= LEAST_NODES else nodes

    def _missing(self, curve: Curve, nodes: Floats, found: bridge.Bridge) -> Floats:
        tolerance, log_shares = self._goal.tolerance, curve.log_shares(self._prior)
        # Many draws make up for a small overlap. With next to none, even the stake is a guess.
        least = _LEAST_OVERLAP * min(math.sqrt(_SETTLED_DRAWS / len(found.pushes)), 1.0)
        doubts = np.clip(_LEAST_OVERLAP / 5 / (found.overlaps + 1e-300), 1.0, 30.0)
        apart = (found.overlaps < least) & (self._stakes(curve, nodes) * doubts > tolerance)
        if apart.any():
            pieces = np.where(doubts[apart] > 1, 4, 2)
            return divided(nodes, np.flatnonzero(apart), pieces)
        if unsampled_probability(curve, nodes, self._prior) > tolerance / 2:
            return self._bulk(curve, nodes)
        rough = curve.missing_nodes(log_shares, 2 * tolerance, math.inf)
        return np.extract((rough > nodes[0]) & (rough < nodes[-1]), rough)

    def _stakes(self, curve: Curve, nodes: Floats) -> Floats:
        """For each pair of nodes, the probability that a wrong ratio could move."""
        below = np.append(0.0, np.exp(curve.log_shares(self._prior)).cumsum())
        below = np.interp(nodes, curve.nodes, below)
        return np.asarray(np.minimum(below[1:], 1 - below[:-1]))

    def _has_mixed(self, curve: Curve, nodes: Floats, found: bridge.Bridge, draws: Draws) -> bool:
        stakes = np.sqrt(np.maximum(self._stakes(curve, nodes), 0.0))[:, None]
        pushes = (found.pushes * stakes).reshape(len(draws.logs), -1, draws.logs.shape[-1])
        return (
            r_hat(pushes) < _LARGEST_R_HAT
            and r_hat(draws.logs[:, 1:] * stakes) < _LARGEST_R_HAT_OF_DENSITY
        )

    def _draws_wanted(self, curve: Curve, done: int) -> int:
        goal, table = self._goal, tabulate(curve, self._prior)
        ends = goal.ends(table)
        shortfall = goal.shortfall(table, ends, goal.errors(curve, table, ends))
        if shortfall <= (_ENOUGH if done < _MOST_DRAWS else 1):
            return 0
        if done >= _MOST_DRAWS:
            raise self._failure(f"the relative error stays at {shortfall * goal.precision:.2g}")
        return min(math.ceil(done * min((shortfall / _AIM) ** 2 - 1, 8)), _MOST_DRAWS)

    def _needs_tuning(self, length: int, draws: int) -> bool:
        effort = draws * self._teams * (self._goal.precision / DEFAULT_PRECISION) ** 2
        return length == _FIRST_DRAWS or (length < _THOROUGH_WARM_UP and effort > _SLOW_MIXING)


def r_hat(draws: Floats) -> float:
    """Gelman and Rubin's ratio for draws x quantities x chains, pooled over the quantities."""
    within = draws.var(axis=0, ddof=1).mean() + 1e-20
    between = draws.mean(axis=0).var(axis=-1, ddof=1).mean()
    return math.sqrt(1 - 1 / len(draws) + between / within)


def unsampled_probability(curve: Curve, sampled: Floats, prior: Prior) -> float:
    """The posterior probability where the curve is only an approximation."""
    outside = (curve.nodes[1:] <= sampled[0]) | (curve.nodes[:-1] >= sampled[-1])
    return float(np.exp(curve.log_shares(prior))[outside].sum())


def _joined(guide: Curve, nodes: Floats, found: bridge.Bridge) -> Curve:
    """The sampled curve, continued at both ends with the shape of the guide."""
    before, after = guide.nodes < nodes[0], guide.nodes > nodes[-1]
    offsets = found.logs[[0, -1]] - np.interp(nodes[[0, -1]], guide.nodes, guide.logs)
    logs = [guide.logs[before] + offsets[0], found.logs, guide.logs[after] + offsets[1]]
    deviations = np.pad(found.deviations(), ((0, 0), (before.sum(), after.sum())), mode="edge")
    all_nodes = np.concatenate([guide.nodes[before], nodes, guide.nodes[after]])
    return Curve(all_nodes, np.concatenate(logs), deviations)
