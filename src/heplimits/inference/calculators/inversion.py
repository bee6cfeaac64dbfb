"""Inverting a test: where do p-values that are noisy, and may jump, last exceed ``1 - cl``?

Positions are distances from a point that is surely accepted. The search adds positions until the
outermost crossing is bracketed, and toys at the positions that leave it in doubt.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.inference.calculators.distribution import Estimate
from heplimits.inference.calculators.settings import Settings

LEEWAYS = 2.0 ** np.arange(-20, 8, 0.5)
"""The amounts by which `Point.lenient` lowers the observed statistic."""

_REACH = 1e3
"""Nothing is looked for this many times further out than the first positions."""
_WIDEST_GAP = 20
"""Nor is anything accepted this many times further out than a position that surely is not."""
_SURE_MARGIN = 0.25
_EXACT_WIDTH = 1e-6
_EXACT_GAP = 1e-4
_SHIFTS = (-3.0, -2.0, 2.0, 3.0)
_CURVE_POINTS = 41
_STEEPEST = 2.5
"""The largest fall of ln p across a bracket in which it is taken to be straight."""
_RELATIVE_SLOPE = 3
"""No outcome's statistic gains on the observed one faster than this times the latter's slope."""


class Point(NamedTuple):
    """What was measured at one position."""

    estimates: tuple[Estimate, ...]
    """One for each curve."""
    toys: int
    is_discrete: bool = False
    observed: float = 0.0
    lenient: Floats | None = None
    """ln p of the first curve for each of `LEEWAYS`, if gaps in it are to be spanned."""


class End(NamedTuple):
    """Where a curve crosses for the last time. The position is infinite if it never does."""

    position: float
    error: float = 0.0
    is_bound: bool = False
    """The toys only bounded the p-value there, so that the true position may be further in."""


Measure = Callable[[Mapping[float, int]], Sequence[Point]]
"""From positions, each with its toys per hypothesis, to what is found at them."""


class _Reading(NamedTuple):
    position: float
    margin: float
    """ln(p / (1 - cl)), positive where the position is accepted."""
    error: float
    is_bound: bool
    point: Point

    def is_within(self, errors: float) -> bool:
        return abs(self.margin) <= errors * self.error + 1e-9


class Inversion:
    """One search over one or more curves. The first is the observed one, held to the precision.

    The others, the expected ones, get `Settings.usual_toys` and a coarser bracket. ``scale`` gives
    the length to which the precision is relative, for a crossing at some position.
    """

    def __init__(
        self,
        measure: Measure,
        settings: Settings,
        *,
        cl: float,
        curves: int,
        bound: float,
        scale: Callable[[float], float],
    ) -> None:
        self._measure, self._settings, self._bound, self._scale = measure, settings, bound, scale
        self._log_size, self._curves = math.log1p(-cl), curves
        self._is_random = settings.calculator in ("toys", "hybrid")
        self._origin = self._outermost_start = 0.0
        self.points = {0.0: Point((Estimate(0.0),) * curves, toys=2**62)}

    def run(self, starts: Sequence[float], *, first_is_origin: bool = False) -> list[End]:
        """Search, beginning with these positions. The first may stand for all below it."""
        self._origin = starts[0] * first_is_origin
        requests = dict.fromkeys((min(x, self._bound) for x in starts), self._settings.first_toys)
        self._outermost_start = max(requests)
        for turn in count():
            requests = dict(sorted(requests.items()))
            self.points.update(zip(requests, self._measure(requests), strict=True))
            curves = [self._readings(curve) for curve in range(self._curves)]
            requests = {}
            for curve, readings in enumerate(curves):
                for position, toys in self._wishes(readings, curve == 0, turn).items():
                    if position not in self.points or toys > self.points[position].toys:
                        requests[position] = max(toys, requests.get(position, 0))
            if not requests:
                break
        return [self._end(readings) for readings in curves]

    def curve_points(self) -> dict[float, Point]:
        """The points of the search, and evenly spaced ones too where they cost no toys."""
        if self._is_random:
            return self.points
        even = np.linspace(0.0, max(self.points), _CURVE_POINTS)[1:].tolist()
        return self.points | dict(zip(even, self._measure(dict.fromkeys(even, 0)), strict=True))

    def _readings(self, curve: int) -> list[_Reading]:
        readings, horizon = [], math.inf
        for position, point in sorted(self.points.items()):
            log_p, error, is_bound = point.estimates[curve]
            reading = _Reading(position, log_p - self._log_size, error, is_bound, point)
            if position > horizon and reading.margin > 0:
                break
            if horizon < math.inf and reading.margin > 0 and is_bound:
                continue  # A loose bound is no reason to doubt a rejection further in.
            if reading.margin < -_SURE_MARGIN - 3 * error and position > self._origin:
                horizon = min(horizon, _WIDEST_GAP * position)
            readings.append(reading)
        return readings

    def _end(self, readings: list[_Reading]) -> End:
        position, inner = _crossing(readings)
        if inner == len(readings) - 1:
            return End(math.inf)
        if position <= self._origin:
            return End(0.0)
        if not self._is_random:
            return End(position)
        bracket = readings[inner : inner + 2]
        is_jump = any(reading.point.is_discrete for reading in bracket)
        is_jump |= not any(reading.is_within(1.5) for reading in bracket)
        jump_error = is_jump * (bracket[1].position - bracket[0].position) / math.sqrt(12)
        return End(position, math.hypot(_error(readings), jump_error), bracket[0].is_bound)

    def _wishes(self, readings: list[_Reading], is_observed: bool, turn: int) -> dict[float, int]:
        """The positions to measure next for one curve, with their toys; none once it is done."""
        settings, (position, inner) = self._settings, _crossing(readings)
        if inner == len(readings) - 1:
            return dict.fromkeys(self._further(position), settings.first_toys)
        if position <= self._origin:
            return {}
        bracket, scale = readings[inner : inner + 2], self._scale(position)
        added = self._narrower(bracket, position, is_observed, turn)
        added = added or self._islands(readings[inner + 1 :], scale)
        if added or not self._is_random:
            return dict.fromkeys(added, settings.first_toys)
        if is_observed and not settings.toys:
            shortfall = _error(readings) / (settings.precision * scale)
            doubtful = [reading for reading in readings if reading.is_within(3)] or bracket
            if bracket[0].is_bound:
                shortfall, doubtful = math.inf, bracket[:1]
            wanted = [(one, settings.more_toys(one.point.toys, shortfall)) for one in doubtful]
            # The largest samples wait for the others, whose noise is the likelier cause.
            least = min(
                (one.point.toys for one, toys in wanted if toys > one.point.toys), default=0
            )
            wanted = [(one, toys) for one, toys in wanted if one.point.toys <= 2 * least]
        else:
            doubtful = [reading for reading in readings if is_observed and reading.is_within(2.5)]
            wanted = [(one, settings.usual_toys) for one in bracket + doubtful]
        return {one.position: toys for one, toys in wanted}

    def _further(self, last: float) -> list[float]:
        if last >= min(self._bound, _REACH * self._outermost_start):
            return []
        return [min(last * min(max(last / self._outermost_start, 1.25), 10), self._bound)]

    def _narrower(
        self, bracket: list[_Reading], position: float, is_observed: bool, turn: int
    ) -> list[float]:
        """A position within a bracket that is too wide to interpolate in."""
        low, high = bracket[0].position, bracket[1].position
        width, scale = high - low, self._scale(position)
        widest = self._smooth_width * scale
        if width <= _EXACT_WIDTH * self._scale(max(position, 1e-3 * self._outermost_start)):
            return []
        is_steep = bracket[0].margin - bracket[1].margin > _STEEPEST or bracket[1].is_bound
        may_jump = self._is_random and any(reading.point.is_discrete for reading in bracket)
        if is_observed and (is_steep or may_jump):
            widest = self._resolution * scale
        if width > widest:
            return [min(max(position, low + 0.2 * width), high - 0.2 * width)]
        if self._is_random and (not is_observed or width <= self._resolution * scale):
            return []
        if any(reading.is_within(1.5) for reading in bracket):
            return []
        # Interpolation is quick on a smooth curve, and halving is sure at a jump.
        return [position if turn % 3 < 2 and low < position < high else (low + high) / 2]

    def _islands(self, outside: list[_Reading], scale: float) -> list[float]:
        """The middle of each step between rejected positions that may hide accepted ones.

        With discrete data, p jumps whenever an outcome passes the observed one in rank. Counting
        all outcomes that are near enough to do so within a step bounds p throughout it.
        """
        found = []
        for near, far in pairwise(outside):
            change, lenient = abs(far.point.observed - near.point.observed), far.point.lenient
            may_jump = not self._is_random or near.point.is_discrete or far.point.is_discrete
            finest = self._resolution if may_jump else self._smooth_width
            if lenient is None or far.position - near.position <= finest * scale:
                continue
            leeway = np.searchsorted(LEEWAYS[:-1], _RELATIVE_SLOPE * change)
            if lenient[leeway] + change / 2 + far.error > self._log_size:
                found.append((near.position + far.position) / 2)
        return found

    @property
    def _smooth_width(self) -> float:
        """The relative width over which a smooth ln p is straight enough for the precision."""
        return min(1.8 * math.sqrt(self._settings.precision), 0.3)

    @property
    def _resolution(self) -> float:
        """The relative width within which a jump is placed, and an island may be missed."""
        toys = self._settings.toys
        if not self._is_random:
            return _EXACT_GAP
        return min(self._settings.precision, 1 / math.sqrt(toys or 1))


def _crossing(readings: list[_Reading], shift: float = 0.0) -> tuple[float, int]:
    """The last crossing of the margins, moved by ``shift`` errors, and the reading before it."""
    margins = [reading.margin + shift * reading.error for reading in readings]
    inner = max(index for index, margin in enumerate(margins) if margin > 0)
    if inner == len(readings) - 1:
        return readings[inner].position, inner
    low, high = readings[inner].position, readings[inner + 1].position
    drop = margins[inner] - margins[inner + 1]
    return low + (high - low) * (margins[inner] / drop if drop < math.inf else 0.5), inner


def _error(readings: list[_Reading]) -> float:
    """From moves of several errors each way, which also see a plateau or an island at the level."""
    position = _crossing(readings)[0]
    return max(abs((_crossing(readings, shift)[0] - position) / shift) for shift in _SHIFTS)
