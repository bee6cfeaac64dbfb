"""The Neyman construction in a plane, with toys or sums spent only near the contours.

A point is in the region if the p-value of its likelihood ratio exceeds ``1 - cl``. By Wilks'
theorem ``sqrt(-2 ln p)`` would equal the surface's height. It differs by a shift that is small and
changes slowly, so the shift is measured at points along the contours, and interpolated.
"""

import math
from functools import partial

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import ComputationError, InputError
from heplimits.inference.calculators.distribution import Calculator, Question
from heplimits.inference.calculators.settings import Settings
from heplimits.inference.regions.chart import MARGIN
from heplimits.inference.regions.construction import SCOUTED
from heplimits.inference.regions.kriging import Kriging, distances
from heplimits.inference.regions.pieces import Piece, trace_piece
from heplimits.inference.regions.results import TestedPoints
from heplimits.inference.regions.surface import Surface
from heplimits.inference.statistics import Statistic
from heplimits.jobs.settings import check_count

_FEWEST_HITS, _USUAL_HITS = 5, 25
"""Toys expected beyond the highest level's critical value: the least allowed, and by default."""
_TOY_POINTS, _EXACT_POINTS = 32, 64
_SCOUTS = 7
"""Along each side of a first, coarse grid, which looks for accepted points off the contours."""
_NEAR = 0.3
"""A test within this many sigmas of a contour tells of that contour's error."""
_MOST_ROUNDS = 30
_MOST_TESTS = 3000
_EXACT_VARIANCE = 1e-6


class Calibration:
    """A `heplimits.inference.regions.construction.Correction` that records its tests."""

    def __init__(
        self, calculator: Calculator, levels: Floats, settings: Settings, points: int | None
    ) -> None:
        self._calculator, self._levels, self._points = calculator, levels, points
        self._toys = 0 if settings.calculator == "exact" else _toys_per_point(settings, levels)
        self._noise = _relative_errors(levels, self._toys) if self._toys else np.zeros_like(levels)
        self._tolerated = 1.5 * np.maximum(self._noise, settings.precision)
        self._surface: Surface | None = None
        self._tests: list[tuple[float, ...]] = []
        self._roughness: list[Floats] = []

    @property
    def tested(self) -> TestedPoints:
        """Every point that has been tested."""
        return TestedPoints(*np.transpose(self._tests))

    @property
    def errors(self) -> tuple[float, ...]:
        """Of each contour: that of one test, or of the interpolation if that is larger."""
        return tuple(np.max([self._noise, *self._roughness], axis=0).tolist())

    def __call__(self, surface: Surface, values: Floats, piece: Piece) -> Piece:
        """Test along the contours and move them, until they pass no untested place."""
        if surface is not self._surface:  # Earlier p-values belong to a higher minimum.
            self._surface, self._tests, self._roughness = surface, [], []
        shift, highest = _Shift(surface, values, piece, self._levels[-1]), self._levels[-1]
        points = self._points or (_TOY_POINTS if self._toys else _EXACT_POINTS)
        most_points = self._points or 2 * points
        scouts = piece.chart.points(*np.indices((_SCOUTS, _SCOUTS)).reshape(2, -1) / (_SCOUTS - 1))
        scouts = scouts[surface.heights(values, scouts) < highest + SCOUTED]
        for _ in range(_MOST_ROUNDS):
            curves = [curve for outline in reversed(piece.outlines) for curve in outline]
            untested = shift.untested(np.vstack([piece.chart.origin, *curves, scouts]), points)
            if len(shift) + len(untested) > _MOST_TESTS:
                break
            if len(untested):
                shift.add(untested, *self._measure(surface, values, untested))
                piece = trace_piece(shift.heights, piece.chart, self._levels, surface.names)
                scouts = scouts[:0]
            elif points < most_points and (shift.roughness(self._levels) > self._tolerated).any():
                points = most_points
            else:
                self._roughness.append(shift.roughness(self._levels))
                return piece
        raise ComputationError("the region's contours do not settle; ask for fewer points")

    def _measure(self, surface: Surface, start: Floats, points: Floats) -> tuple[Floats, Floats]:
        """``sqrt(-2 ln p)`` at each point, and its variance."""
        questions = list(map(partial(_question, surface, start), points))
        answers = self._calculator.answer([(question, self._toys) for question in questions])
        p_values = np.exp([found.log_tail(found.observed).item() for found in answers])
        self._tests += zip(*points.T.tolist(), p_values.tolist(), strict=True)

        resolved = p_values.clip(0.5 / self._toys if self._toys else 1e-12, 1 - 1e-9)
        measured = np.sqrt(-2 * np.log(resolved))
        variances = np.full(len(points), _EXACT_VARIANCE)
        if self._toys:
            variances = (measured * _relative_errors(measured, self._toys)) ** 2
        # With no toy as extreme as the data, the height is only known to be at least this.
        wilks = np.sqrt([question.observed for question in questions])
        return np.where(p_values < resolved, np.maximum(measured, wilks), measured), variances


class _Shift:
    """Measured height less that of Wilks' theorem, in and around one piece.

    It is a function of a *place*: the position relative to the piece, and the Wilks height. The
    latter keeps the contours of a thin region apart, so that each gets its own tests.
    """

    def __init__(self, surface: Surface, values: Floats, piece: Piece, highest: float) -> None:
        self._wilks, self._highest = partial(surface.heights, values), highest
        self._chart, self._size = piece.chart, piece.chart.size
        if piece.outlines[-1]:
            span = np.ptp(piece.chart.offsets(np.vstack(piece.outlines[-1])), axis=0)
            self._size = np.maximum(MARGIN * span, self._size / 4)
        self._places, self._tests = np.empty((0, 3)), np.empty((3, 0))

    def __len__(self) -> int:
        return len(self._places)

    def untested(self, candidates: Floats, points: int) -> Floats:
        """Some of ``candidates``, spaced as ``points`` would be round the outermost contour."""
        wilks, spacing = self._wilks(candidates), math.pi / MARGIN / points
        places = self._placed(candidates, wilks)
        # A contour has usually moved a little off the points that were tested for it.
        free = np.isfinite(wilks) & (distances(places, self._places) > 0.75 * spacing).all(axis=1)
        chosen = []
        while free.any():
            chosen.append(int(free.argmax()))
            free &= distances(places, places[chosen[-1:]])[:, 0] > spacing
        return candidates[chosen]

    def add(self, points: Floats, measured: Floats, variances: Floats) -> None:
        """Take more tests into account."""
        wilks = self._wilks(points)
        self._places = np.vstack([self._places, self._placed(points, wilks)])
        self._tests = np.hstack([self._tests, [measured, measured - wilks, variances]])
        self._kriging = Kriging(self._places, self._tests[1], self._tests[2])

    def heights(self, points: Floats) -> Floats:
        """The estimate of ``sqrt(-2 ln p)``."""
        wilks = self._wilks(points)
        return np.maximum(wilks + self._kriging(self._placed(points, wilks)), 0.0)

    def roughness(self, levels: Floats) -> Floats:
        """How far, beyond their noise, the tests near each level are from what the others say."""
        measured, _, variances = self._tests
        near = np.abs(measured - self._kriging.misses - levels[:, None]) < _NEAR
        excess = near @ (self._kriging.misses**2 - variances) / np.maximum(near.sum(axis=1), 1)
        relative: Floats = np.sqrt(np.maximum(excess, 0.0)) / levels
        return relative

    def _placed(self, points: Floats, wilks: Floats) -> Floats:
        height = np.minimum(wilks / self._highest, 2.0) / (2 * MARGIN)
        return np.column_stack([self._chart.offsets(points) / self._size, height])


def _toys_per_point(settings: Settings, levels: Floats) -> int:
    """The toys that were asked for, or as many as place each contour to the precision."""
    smallest = math.exp(-(levels[-1] ** 2) / 2)
    if settings.toys is None:
        needed = (_relative_errors(levels, 1).max() / settings.precision) ** 2
        return check_count(math.ceil(max(needed, _USUAL_HITS / smallest)), "the toys at each point")
    if settings.toys * smallest < _FEWEST_HITS * (1 - 1e-9):
        raise InputError(
            f"{settings.toys} toys cannot tell a p-value of {smallest:.3g}; give at least "
            f"{math.ceil(_FEWEST_HITS / smallest - 1e-6)}, or leave their number open"
        )
    return settings.toys


def _relative_errors(heights: Floats, toys: int) -> Floats:
    """The binomial error of ``sqrt(-2 ln p)``, as a fraction of it."""
    errors: Floats = np.sqrt(np.expm1(heights**2 / 2) / toys) / heights**2
    return errors


def _question(surface: Surface, start: Floats, point: Floats) -> Question:
    fit = surface.fit_at(start, point)
    statistic = Statistic.two_sided(surface.model, surface.indices, point.tolist())
    return Question(statistic, max(fit.deviance - surface.best.deviance, 0.0), (fit.values,))
