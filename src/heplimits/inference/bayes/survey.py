"""Placing nodes wherever the posterior needs them, and finding a height at each."""

import math
from functools import cache

import numpy as np

from heplimits.arrays import Floats, Indices
from heplimits.errors import InputError
from heplimits.inference.bayes import quadrature
from heplimits.inference.bayes.curve import LEAST_NODES, Curve, divided
from heplimits.inference.bayes.priors import Prior
from heplimits.inference.bayes.slices import Slices, log_volumes, square_roots
from heplimits.inference.bayes.wells import known_minima
from heplimits.inference.intervals import step_size
from heplimits.inference.profile import Profile
from heplimits.jobs.pools import stop_if_abandoned
from heplimits.models.base import Model

_REACH = 1e7
"""Nodes go out to this many times the scale of the likelihood."""

_FINE, _COARSE = 0.4, 0.8
"""The spacing of the first nodes in widths, for quadrature and for sampling."""
_MOST_ROUNDS = 60
_MOST_NODES = 5000
_NEGLIGIBLE_DEVIANCE = 100.0
_VANISHED_DEVIANCE = 40.0


class Survey:
    """The nodes so far, with the conditional fit and the marginal likelihood at each.

    That is found by quadrature if ``exact``, and otherwise in Laplace's approximation.
    """

    def __init__(
        self,
        model: Model,
        index: int,
        prior: Prior,
        *,
        exact: bool,
        spread: quadrature.Spread | None = None,
    ) -> None:
        self._spread, self._first_level = spread, quadrature.SPREAD_LEVEL if spread else 0
        profile = Profile.observed(model, index, prior.low, prior.high)
        self.slices, self.exact = Slices(model, index, profile.best.values), exact
        self.best, self.width = profile.best_value, step_size(profile)
        self.width = min(self.width, (prior.high - prior.low) / 8)
        self._lowest = profile.best.deviance
        peaks = known_minima(model)[1:, index]
        self.nodes = _ladder(self.best, self.width, peaks, prior, _FINE if exact else _COARSE)
        self._failed: list[float] = []
        self.modes, self._deviances = self._fits(self.nodes)
        self._logs, self._deviations, self._levels = self._heights(
            self.nodes, self.modes, self._deviances
        )

    @property
    def scale(self) -> float:
        """Roughly where the likelihood begins to fall."""
        return abs(self.best) + 2 * self.width

    def outer_modes(self) -> tuple[Floats, Floats]:
        """The two ends of the range where the likelihood is high, and the modes there."""
        ends = np.flatnonzero(self._deviances < self._deviances.min() + 10)[[0, -1]]
        return self.nodes[ends], self.modes[ends]

    def refined(self, prior: Prior, tolerance: float, noise: float = math.inf) -> Curve:
        """Add nodes, and take larger rules, until the curve is good enough for this prior.

        ``tolerance`` and ``noise`` are the probabilities that interpolation and quadrature may
        misplace, in one panel and at one node.
        """
        for _ in range(_MOST_ROUNDS):
            stop_if_abandoned()
            alive = self._logs > -math.inf
            if not alive.any():
                break
            if alive.sum() < LEAST_NODES:
                self._add(divided(self.nodes, np.flatnonzero(alive[1:] | alive[:-1]), 4))
                continue
            curve = Curve(self.nodes, self._logs, self._deviations)
            log_shares = curve.log_shares(prior)
            if log_shares.max() == -math.inf:
                raise InputError(f"the prior, {prior}, is 0 wherever the likelihood is not")
            self._check_failed_fits(log_shares, tolerance)
            noisy = self._noisy(np.exp(log_shares), noise)
            if len(noisy):
                self._raise_levels(noisy)
                continue
            new = curve.missing_nodes(log_shares, tolerance, self.width)
            if not len(new):
                return curve
            if len(self.nodes) + len(new) > _MOST_NODES:
                break
            self._add(new)
        raise self.slices.failure("the integral over the other parameters does not settle")

    def modes_at(self, nodes: Floats) -> tuple[Floats, Floats]:
        """The conditional fits and their deviances, each started from the nearest so far."""
        known = np.flatnonzero(np.isfinite(self._deviances))
        nearest = known[
            np.interp(nodes, self.nodes[known], np.arange(len(known))).round().astype(int)
        ]
        return self._fits(nodes, self.modes[nearest])

    def _fits(self, nodes: Floats, start: Floats | None = None) -> tuple[Floats, Floats]:
        """Absurdly far out a fit may fail. L counts as 0 there, unless that proves to matter."""
        modes, deviances, _ = self.slices.fit(nodes, start)
        failed = np.isnan(deviances)
        self._failed += nodes[failed].tolist()
        deviances[failed] = math.inf
        return modes, deviances

    def _check_failed_fits(self, log_shares: Floats, tolerance: float) -> None:
        for node in self._failed:
            place = int(np.searchsorted(self.nodes, node))
            if log_shares[max(place - 1, 0) : place + 1].max() > math.log(tolerance):
                raise self.slices.failure(f"the fit at {node:g} did not converge")

    def _add(self, nodes: Floats) -> None:
        modes, deviances = self.modes_at(nodes)
        logs, deviations, levels = self._heights(nodes, modes, deviances)
        self.nodes, order = np.unique(np.append(self.nodes, nodes), return_index=True)
        self.modes = np.concatenate([self.modes, modes])[order]
        self._deviances = np.append(self._deviances, deviances)[order]
        self._levels = np.append(self._levels, levels)[order]
        self._logs = np.append(self._logs, logs)[order]
        self._deviations = np.hstack([self._deviations, deviations])[:, order]

    def _heights(
        self, nodes: Floats, modes: Floats, deviances: Floats
    ) -> tuple[Floats, Floats, Indices]:
        """First estimates of ln L, their deviations, and the levels of the rules that gave them."""
        logs, deviations = -deviances / 2, np.zeros((quadrature.DEVIATIONS, len(nodes)))
        levels = np.full(len(nodes), self._first_level)
        if not modes.shape[1]:
            return logs, deviations, levels
        if not self.exact:
            high = deviances < self._lowest + _NEGLIGIBLE_DEVIANCE
            central = self._log_volume(self.best, self.slices.best[self.slices.free])
            for node in np.flatnonzero(high):
                logs[node] += self._log_volume(nodes[node], modes[node]) - central
            return logs, deviations, levels
        # Far down, the profile serves. Its large error calls for a rule if a prior leads there.
        high = deviances < self._lowest + _VANISHED_DEVIANCE
        high = high if high.any() else deviances < math.inf
        if high.any():
            found, deviations[:, high] = quadrature.integrate(
                self.slices, nodes[high], modes[high], self._first_level, self._spread
            )
            logs += (found - logs[high]).max()
            logs[high] = found
        low = ~high & (deviances < math.inf)
        deviations[0, low], levels[low] = 1.0, self._first_level - 1
        return logs, deviations, levels

    def _log_volume(self, node: float, mode: Floats) -> float:
        covariance = self.slices.covariances(np.array([node]), mode[None])
        return float(log_volumes(square_roots(covariance))[0])

    def _noisy(self, shares: Floats, noise: float) -> Indices:
        weights = np.zeros(len(self.nodes))
        weights[1:] = shares
        weights[:-1] += shares
        errors = abs(self._deviations).sum(axis=0) * weights / 2
        can_rise = self._levels < quadrature.top_level(len(self.slices.free))
        return np.flatnonzero((errors > noise) & can_rise)

    def _raise_levels(self, noisy: Indices) -> None:
        self._levels[noisy] += 1
        for level in np.unique(self._levels[noisy]):
            some = noisy[self._levels[noisy] == level]
            found = quadrature.integrate(
                self.slices, self.nodes[some], self.modes[some], level, self._spread
            )
            self._logs[some], self._deviations[:, some] = found


def _ladder(best: float, width: float, peaks: Floats, prior: Prior, spacing: float) -> Floats:
    """The first nodes: close together in the bulk, then ever further apart, out to the reach."""
    near, far = _rungs(spacing)
    offsets = np.append(width * near, (abs(best) + 2 * width) * far)
    offsets = offsets[np.append(True, offsets[1:] > np.maximum.accumulate(offsets)[:-1])]
    if offsets[-1] > 10 * offsets[len(near) - 1] and abs(best) > 4 * width:
        offsets = np.append(offsets, np.geomspace(width * near[-1], offsets[len(near)], 6)[1:-1])
    nodes = np.concatenate([best - offsets, best + offsets[1:], prior.landmarks()])
    for peak in peaks[abs(peaks - best) > 4 * width]:
        nodes = np.append(nodes, peak + width * np.arange(-3, 4, 1.5))
    if prior.high - prior.low < math.inf and prior.high - prior.low > 100 * width:
        nodes = np.append(nodes, np.linspace(prior.low, prior.high, 34)[1:-1])  # for other peaks
    clearance = spacing * width / 3 * prior.is_flat
    nodes = nodes[(nodes > prior.low + clearance) & (nodes < prior.high - clearance)]
    ends = [end for end in (prior.low, prior.high) if math.isfinite(end)]
    if spacing == _FINE and best > prior.low > -math.inf:  # ln L bends most where yields are least.
        ends.append((prior.low + nodes.min(initial=best)) / 2)
    return np.unique(np.append(nodes, ends))


@cache
def _rungs(spacing: float) -> tuple[Floats, Floats]:
    """Offsets in widths, and offsets in scales."""
    return 5 * np.sinh(np.arange(0, 2.3, spacing / 5)), np.geomspace(50, 2 * _REACH, 5)
