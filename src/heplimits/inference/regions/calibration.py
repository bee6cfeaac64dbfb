"""The Neyman construction in a plane, with toys or sums spent only near the contours.

A point is in the region if the p-value of its likelihood ratio exceeds ``1 - cl``. By Wilks'
theorem ``sqrt(-2 ln p)`` would equal the surface's height. It differs by a shift that is small and
changes slowly, so the shift is measured at points along the contours, and interpolated.
"""

import math

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import ComputationError, InputError
from heplimits.inference.calculators.distribution import Calculator, Question
from heplimits.inference.calculators.settings import Settings
from heplimits.inference.regions.construction import SCOUTED
from heplimits.inference.regions.kriging import Kriging, distances
from heplimits.inference.regions.pieces import Piece, trace_piece
from heplimits.inference.regions.results import TestedPoints
from heplimits.inference.regions.surface import Surface, conditional_fit
from heplimits.inference.statistics import Statistic
from heplimits.jobs.settings import check_count

_FEWEST_HITS, _USUAL_HITS = 5, 25
"""Toys expected beyond the highest level's critical value: the least allowed, and by default."""
_SCOUTS = 11
_PERIMETER = 2.5
"""Of an ellipse in its chart."""
_MOST_ROUNDS = 30
_MOST_TESTS = 3000
_EXACT_VARIANCE = 1e-6


def toys_per_point(settings: Settings, levels: Floats) -> int:
    """The toys that were asked for, or as many as place each contour to the precision."""
    smallest = math.exp(-(levels[-1] ** 2) / 2)
    if settings.toys is None:
        needed = (relative_errors(levels, 1).max() / settings.precision) ** 2
        return check_count(math.ceil(max(needed, _USUAL_HITS / smallest)), "the toys at each point")
    if settings.toys * smallest < _FEWEST_HITS * (1 - 1e-9):
        raise InputError(
            f"{settings.toys} toys cannot tell a p-value of {smallest:.3g}; give at least "
            f"{round(_FEWEST_HITS / smallest)}, or leave their number open"
        )
    return settings.toys


def relative_errors(heights: Floats, toys: int) -> Floats:
    """The binomial error of ``sqrt(-2 ln p)``, as a fraction of it."""
    errors: Floats = np.sqrt(np.expm1(heights**2 / 2) / toys) / heights**2
    return errors


class Calibration:
    """A `heplimits.inference.regions.construction.Correction`. Exact sums have no ``toys``."""

    def __init__(self, calculator: Calculator, levels: Floats, toys: int | None, points: int):
        self._calculator, self._levels, self._toys = calculator, levels, toys
        self._spacing = _PERIMETER / points
        self._asked: list[Question] = []
        self._p_values: list[float] = []

    @property
    def tested(self) -> TestedPoints:
        """Every point that has been tested."""
        x, y = np.transpose([question.statistic.tested for question in self._asked])
        return TestedPoints(x, y, np.array(self._p_values))

    def __call__(self, surface: Surface, values: Floats, piece: Piece) -> Piece:
        """Test along the contours and move them, until they pass no untested place."""
        first = piece.chart
        size = first.size
        places, shifts, variances = np.empty((0, 2)), np.empty(0), np.empty(0)

        def placed(points: Floats) -> Floats:
            return first.offsets(points) / size

        def corrected(points: Floats) -> Floats:
            return np.maximum(surface.heights(values, points) + shift(placed(points)), 0.0)

        scouts = first.points(*np.indices((_SCOUTS, _SCOUTS)).reshape(2, -1) / (_SCOUTS - 1))
        scouts = scouts[surface.heights(values, scouts) < self._levels[-1] + SCOUTED]
        candidates = np.vstack([first.origin, *_curves(piece), scouts])
        for _ in range(_MOST_ROUNDS):
            candidates = candidates[np.isfinite(surface.heights(values, candidates))]
            points = candidates[_spaced(placed(candidates), places, self._spacing)]
            if not len(points):
                return piece
            if len(places) + len(points) > _MOST_TESTS:
                break
            new_shifts, new_variances = self._measure(surface, values, points)
            places = np.vstack([places, placed(points)])
            shifts, variances = np.append(shifts, new_shifts), np.append(variances, new_variances)
            shift = Kriging(places, shifts, variances)
            piece = trace_piece(corrected, piece.chart, self._levels, surface.names)
            candidates = np.vstack([first.origin, *_curves(piece)])
        raise ComputationError("the region's contours do not settle; ask for fewer points")

    def _measure(self, surface: Surface, start: Floats, points: Floats) -> tuple[Floats, Floats]:
        """The shift at each point, and its variance."""
        questions = [_question(surface, start, point) for point in points]
        answers = self._calculator.answer([(question, self._toys or 0) for question in questions])
        p_values = np.exp([found.log_tail(found.observed).item() for found in answers])
        self._asked += questions
        self._p_values += p_values.tolist()

        heights = np.sqrt([question.observed for question in questions])
        resolved = p_values.clip(0.5 / self._toys if self._toys else 1e-12, 1 - 1e-9)
        measured = np.sqrt(-2 * np.log(resolved))
        # With no toy as extreme as the data, the height is only known to be at least this.
        shifts = np.where(p_values < resolved, np.maximum(measured, heights), measured) - heights
        if self._toys is None:
            return shifts, np.full(len(points), _EXACT_VARIANCE)
        return shifts, (measured * relative_errors(measured, self._toys)) ** 2


def _question(surface: Surface, start: Floats, point: Floats) -> Question:
    fit = conditional_fit(surface.model, surface.indices, start, point)
    statistic = Statistic.two_sided(surface.model, surface.indices, point.tolist())
    return Question(statistic, max(fit.deviance - surface.best.deviance, 0.0), (fit.values,))


def _curves(piece: Piece) -> list[Floats]:
    return [curve for outline in reversed(piece.outlines) for curve in outline]


def _spaced(candidates: Floats, taken: Floats, spacing: float) -> list[int]:
    """The candidates, in order, that keep their distance from each other and from ``taken``."""
    # A contour has usually moved a little off the points that were tested for it.
    free = (distances(candidates, taken) > 0.75 * spacing).all(axis=1)
    chosen = []
    while free.any():
        chosen.append(int(free.argmax()))
        free &= distances(candidates, candidates[chosen[-1:]])[:, 0] > spacing
    return chosen
