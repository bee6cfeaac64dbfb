"""Coordinates in which a likelihood that is piled up against a bound has no edge."""

import numpy as np

from heplimits.arrays import Floats

_NEAR = 4.0
"""A bound further than this many standard deviations from every mode is left as it is."""


class Coordinates:
    """Stretches the parameters that come near a bound, and leaves the others alone.

    The distance from the bound is ``s ln(1 + exp(y))``: exponential close to it, and straight
    further out, so that linear correlations stay linear. The other bound is rounded likewise.
    """

    def __init__(self, box: tuple[Floats, Floats], modes: Floats, sigmas: Floats) -> None:
        lower, upper = box
        near_lower = (modes - lower < _NEAR * sigmas).any(axis=0)
        near_upper = (upper - modes < _NEAR * sigmas).any(axis=0)
        self._columns = columns = np.flatnonzero(near_lower | near_upper)
        self._origin = np.where(near_lower, lower, upper)[columns]
        self._scale = (np.where(near_lower, 2.0, -2.0) * sigmas.max(axis=0))[columns]
        self._span = (upper - lower)[columns] / abs(self._scale)

    @property
    def is_plain(self) -> bool:
        """Whether no parameter is stretched."""
        return not len(self._columns)

    def points(self, positions: Floats) -> tuple[Floats, Floats]:
        """The parameter values at ``positions``, and ln of the Jacobian up to a constant."""
        if self.is_plain:
            return positions, np.zeros(positions.shape[:-1])
        y = positions[..., self._columns]
        rise, excess = _softplus(y), _softplus(y - self._span)
        points = positions.copy()
        points[..., self._columns] = self._origin + self._scale * (rise - excess)
        return points, (y - rise - excess).sum(axis=-1)

    def log_constant(self) -> float:
        """What `points` leaves out of ln of the Jacobian."""
        return float(np.log(abs(self._scale) * -np.expm1(-self._span)).sum())

    def gradient(self, positions: Floats, by_points: Floats) -> Floats:
        """The gradient of ln L plus ln of the Jacobian, from that of ln L by the parameters."""
        if not self.is_plain:
            y = positions[..., self._columns]
            rise, excess = logistic(y), logistic(y - self._span)
            slopes = by_points[..., self._columns] * self._scale * (rise - excess)
            by_points[..., self._columns] = slopes + 1 - rise - excess
        return by_points

    def centres(self, modes: Floats, sigmas: Floats) -> tuple[Floats, Floats]:
        """Positions near the modes but clear of the bounds, and d position / d parameter there."""
        distance = (modes[:, self._columns] - self._origin) / self._scale
        width = sigmas[:, self._columns] / abs(self._scale)
        # Where a Gaussian times the distance peaks, as seen from each end.
        below = _cleared(distance, width)
        above = _cleared(np.minimum(self._span - distance, 1e100), width)
        distance = np.where(np.isinf(self._span), below, below / (below + above) * self._finite)
        y = distance + np.log(np.expm1(-distance) / np.expm1(distance - self._span))
        centres, stretch = modes.copy(), np.ones(modes.shape)
        centres[:, self._columns] = y
        stretch[:, self._columns] = 1 / (self._scale * (logistic(y) - logistic(y - self._span)))
        return centres, stretch

    @property
    def _finite(self) -> Floats:
        return np.where(np.isinf(self._span), 0.0, self._span)


def logistic(values: Floats) -> Floats:
    """``1 / (1 + exp(-values))``, with no overflow."""
    return np.asarray(1 / (1 + np.exp(np.minimum(-values, 700.0))))


def _softplus(values: Floats) -> Floats:
    return np.asarray(np.maximum(values, 0.0) + np.log1p(np.exp(-abs(values))))


def _cleared(distance: Floats, width: Floats) -> Floats:
    return np.asarray((distance + np.hypot(distance, 2 * width)) / 2)
