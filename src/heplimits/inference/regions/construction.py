"""Putting a confidence region together from the pieces around all minima."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.inference.regions.outlines import Outline, encloses
from heplimits.inference.regions.pieces import Piece, merged, trace_piece
from heplimits.inference.regions.surface import LowerMinimum, Surface
from heplimits.inference.regions.tips import check_tips

Correction = Callable[[Surface, Floats, Piece], Piece]
"""Turns the asymptotic piece around a minimum, whose values it is given, into a better one."""

SCOUTED = 0.75
"""How many sigmas beyond the asymptotic region a corrected one is looked for in any case."""


class Construction(NamedTuple):
    """The outline of each level, and the best fit's two values."""

    outlines: list[Outline]
    best_fit: Floats


def construct(surface: Surface, levels: Floats, correct: Correction | None) -> Construction:
    """The region below each of ``levels``. It is begun anew whenever a lower minimum turns up."""
    while True:
        try:
            return _construct(surface, levels, correct)
        except LowerMinimum as lower:
            surface = surface.refitted(lower.values)


def _construct(surface: Surface, levels: Floats, correct: Correction | None) -> Construction:
    outlines: list[Outline] = [()] * len(levels)
    traced: list[tuple[Floats, Piece]] = []
    for values in surface.minima(levels[-1] + (SCOUTED if correct else 0.0)):
        chart = surface.chart(values, levels[-1])
        origins = np.reshape([piece.chart.origin for _, piece in traced], (-1, 2))
        repeated = (np.abs(chart.offsets(origins)) < 1e-2 * chart.size).all(axis=1).any()
        if not repeated and not encloses(outlines[-1], *chart.origin):
            piece = trace_piece(partial(surface.heights, values), chart, levels, surface.names)
            outlines = list(map(merged, outlines, piece.outlines))
            traced.append((values, piece))
    for values, piece in traced:
        check_tips(surface, values, piece.outlines[-1], outlines[-1], levels[-1])
    if correct:
        outlines = [()] * len(levels)
        for values, piece in traced:
            if not encloses(outlines[-1], *piece.chart.origin):
                outlines = list(map(merged, outlines, correct(surface, values, piece).outlines))
    return Construction(outlines, surface.best.values[surface.indices])
