"""The contours of a joint posterior, on a grid that is fine enough for them."""

from collections.abc import Sequence

from heplimits.inference.bayes.joint import JointPosterior, joint_posterior
from heplimits.inference.bayes.priors import PriorChoice, Range
from heplimits.inference.calculators.settings import Settings
from heplimits.inference.regions.outlines import Outline, outline_below, signed_area
from heplimits.inference.regions.pieces import too_thin
from heplimits.models.base import Model

_GRIDS = (241, 1001)
_AREA_CHANGE = 0.04
"""Allowed when every second node is left out. The full grid's error is about a third of this."""
_SPECK = 3e-4
"""A smaller share of the area is a single node, cut off by the grid where the region tapers."""


def credible_outlines(
    model: Model,
    indices: list[int],
    cl: Sequence[float],
    settings: Settings,
    prior: PriorChoice | None,
    prior_range: Range | None,
) -> tuple[JointPosterior, list[Outline]]:
    """The posterior, and for each of the ascending levels the outline of its densest part."""
    for points in _GRIDS:
        joint = joint_posterior(model, indices, cl[-1], settings, prior, prior_range, points=points)
        outlines = [_outline(joint, level, 1) for level in cl]
        if all(map(_agree, outlines, (_outline(joint, level, 2) for level in cl))):
            return joint, outlines
    raise too_thin([model.parameters.names[index] for index in indices])


def _outline(joint: JointPosterior, cl: float, step: int) -> Outline:
    x, y, density = (grid[::step, ::step] for grid in (*joint.mesh, joint.density))
    curves = outline_below(x, y, -density, -joint.threshold(cl))
    area = sum(map(signed_area, curves))
    return tuple(curve for curve in curves if abs(signed_area(curve)) > _SPECK * area)


def _agree(fine: Outline, coarse: Outline) -> bool:
    area, coarse_area = (sum(map(signed_area, outline)) for outline in (fine, coarse))
    return abs(coarse_area - area) < _AREA_CHANGE * area
