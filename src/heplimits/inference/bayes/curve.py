"""The marginal likelihood, known at nodes and interpolated between them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heplimits.arrays import Flags, Floats, Indices
from heplimits.errors import InputError
from heplimits.inference.bayes.priors import Prior

LEAST_NODES = 5
"""A cubic and its error estimate need this many nodes at which the likelihood is not 0."""

_GRID_POINTS = 800
_MOST_PIECES = 8


@dataclass(frozen=True, eq=False)
class Curve:
    """The logarithm is a cubic through the four nearest nodes.

    A *panel* lies between two nodes. The curve is 0 in a panel that ends in a 0.
    """

    nodes: Floats
    logs: Floats
    deviations: Floats
    """Rows of changes in ``logs``, whose effects on a result add in quadrature to its error."""

    def __call__(self, values: Floats) -> Floats:
        panels = np.searchsorted(self.nodes[1:-1], values, side="right")
        return self._within(panels, values)

    def between(self, low: float, high: float) -> "Curve":
        """The fewest panels that cover a range, and enough more for a cubic."""
        first = max(int(np.searchsorted(self.nodes, low, side="right")) - 1, 0)
        kept = slice(first, int(np.searchsorted(self.nodes, high)) + 1)
        if (self.logs[kept] > -math.inf).sum() < LEAST_NODES:
            return self
        return Curve(self.nodes[kept], self.logs[kept], self.deviations[:, kept])

    @cached_property
    def grid(self) -> tuple[Floats, Floats]:
        """A row of closely spaced values for each panel, without its end, and the curve there."""
        panels = len(self.nodes) - 1
        count = max(_GRID_POINTS // panels, 16)
        values = self.nodes[:-1, None] + self._widths[:, None] * (np.arange(count) / count)
        return values, self._within(np.arange(panels)[:, None], values)

    def log_shares(self, prior: Prior) -> Floats:
        """ln of a generous estimate of the posterior probability in each panel."""
        if prior not in self._known_shares:
            self._known_shares[prior] = self._log_shares(prior)
        return self._known_shares[prior]

    @cached_property
    def _known_shares(self) -> dict[Prior, Floats]:
        return {}

    def _log_shares(self, prior: Prior) -> Floats:
        values, logs = self.grid
        ends = np.maximum(self.logs[:-1], self.logs[1:])
        if not prior.is_flat:
            log_prior = prior.log_density(values + self._widths[:, None] / (2 * values.shape[1]))
            if log_prior.max() == math.inf:
                first = values[log_prior == math.inf][0]
                raise InputError(
                    f"the prior, {prior}, overflows near {first:.3g}; end it with prior_range"
                )
            logs, ends = logs + log_prior, ends + log_prior.max(axis=1)
        shares = np.where(self._is_dead, ends, logs.max(axis=1)) + np.log(self._widths)
        shares[(self.nodes[1:] <= prior.low) | (self.nodes[:-1] >= prior.high)] = -math.inf
        total = np.logaddexp.reduce(shares)
        return shares - total if total > -math.inf else shares

    def missing_nodes(self, log_shares: Floats, tolerance: float, resolution: float) -> Floats:
        """The nodes to add so that no panel's probability is wrong by ``tolerance``.

        A bump that is known only roughly may hide a peak, and is divided down to ``resolution``.
        """
        # Noise in the heights looks like roughness, but more nodes would not cure it.
        noise = abs(self.deviations[:, 1:] - self.deviations[:, :-1]).max(axis=0)
        errors = np.maximum(self._errors - np.minimum(noise, 0.1), 0.0)
        excess = np.exp(log_shares) * np.expm1(np.minimum(errors, 5.0)) / tolerance
        if errors.max() > 1:
            is_bump = self._has_peak & (errors > 1) & (self._widths > resolution)
            # Far out, where nodes are decades apart, a bump only shows a change of approximation.
            is_bump &= self._widths < np.maximum(abs(self.nodes[:-1]), abs(self.nodes[1:])) * 0.8
            excess[is_bump & (log_shares > -1e3)] += 2
        if excess.max() <= 1:
            return np.empty(0)
        rough = np.flatnonzero((excess > 1) & (self._widths > 1e-12 * abs(self.nodes[1:])))
        pieces = np.minimum(np.ceil(excess[rough] ** 0.2), _MOST_PIECES).astype(int)
        return divided(self.nodes, rough, np.maximum(pieces, 2))

    def misplaced(self, prior: Prior, values: Floats) -> Floats:
        """An estimate of the probability that interpolation moves across each of ``values``."""
        shares, is_below = np.exp(self.log_shares(prior)), self.nodes[:-1] < values[:, None]
        influence: Floats = abs(is_below - (is_below @ shares)[:, None])
        return np.asarray(influence @ (shares * np.minimum(self._errors, 1.0)))

    @cached_property
    def _has_peak(self) -> Flags:
        """Which panels end in a node that is higher than its neighbours."""
        rises = np.ones(len(self.nodes) + 1, bool)
        rises[1:-1], rises[-1] = self.logs[1:] > self.logs[:-1], False
        peaks = rises[:-1] > rises[1:]
        return peaks[1:] | peaks[:-1]

    @cached_property
    def _ceilings(self) -> Floats:
        """A cubic can overshoot wildly in a wide panel. Only beside a peak may it pass its ends."""
        ceilings = np.where(self._has_peak, math.inf, np.maximum(self.logs[:-1], self.logs[1:]))
        ceilings[self._is_dead] = -math.inf
        return ceilings

    @cached_property
    def _widths(self) -> Floats:
        return self.nodes[1:] - self.nodes[:-1]

    @cached_property
    def _is_dead(self) -> Flags:
        return np.asarray(np.minimum(self.logs[1:], self.logs[:-1]) == -math.inf)

    @cached_property
    def _cubics(self) -> tuple[Floats, Floats]:
        """For each panel, the four nodes of its cubic and five divided differences."""
        alive = self.logs > -math.inf
        nodes, difference = self.nodes[alive], self.logs[alive]
        first = np.minimum(np.maximum(np.cumsum(alive)[:-1] - 2, 0), len(nodes) - 4)
        differences = np.empty((5, len(first)))
        for order in range(4):
            differences[order] = difference[first]
            gaps = nodes[order + 1 :] - nodes[: -order - 1]
            difference = (difference[1:] - difference[:-1]) / gaps
        fourth = abs(difference)
        differences[4] = np.maximum(
            fourth.take(first - 1, mode="clip"), fourth.take(first, mode="clip")
        )
        return nodes[first + np.arange(4)[:, None]], differences

    @cached_property
    def _errors(self) -> Floats:
        """Of the logarithm, in the middle of each panel."""
        nodes, differences = self._cubics
        middles = self.nodes[:-1] + self._widths / 2
        return np.where(self._is_dead, 1.0, differences[4] * abs((middles - nodes).prod(axis=0)))

    def _within(self, panels: Indices, values: Floats) -> Floats:
        nodes, differences = (part[:, panels] for part in self._cubics)
        logs = differences[3]
        for order in (2, 1, 0):
            logs = differences[order] + (values - nodes[order]) * logs
        return np.asarray(np.minimum(logs, self._ceilings[panels]))


def divided(nodes: Floats, panels: Indices, pieces: Indices | int = 2) -> Floats:
    """The new nodes that cut ``panels`` into pieces: by ratio where they span a large one."""
    new = [np.empty(0)]
    for panel, count in np.broadcast(panels, pieces):
        start, end, fractions = nodes[panel], nodes[panel + 1], np.arange(1, count) / count
        by_ratio = start * end > 0 and not 1 / 3 < end / start < 3
        new.append(
            start * (end / start) ** fractions if by_ratio else start + (end - start) * fractions
        )
    return np.concatenate(new)
