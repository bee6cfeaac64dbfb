"""Neyman's construction for any family: accept theta if the observation ranks high enough there."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from heplimits.arrays import Floats
from heplimits.distribution.family import Family
from heplimits.distribution.grids import innermost, out_to_bounds
from heplimits.distribution.likelihood import Likelihood, log_ratio
from heplimits.distribution.outcomes import Outcomes, Statistic
from heplimits.errors import ComputationError
from heplimits.onedim.levels import sigmas
from heplimits.onedim.search import positive_stretches

Score = Callable[[Family, float, Floats, int], Floats]

_SCORES: dict[str, Score] = {
    "upper": lambda family, theta, x, branch: x,
    "lower": lambda family, theta, x, branch: -x,
    "smallest": lambda family, theta, x, branch: family.log_density(x, theta, branch),
    "feldman-cousins": log_ratio,
}
ORDERINGS = ("central", *_SCORES)

LOG_TIE = 1e-9
"""Logarithms that are closer than this count as equal."""

_OPPOSITE = {"upper": "lower", "lower": "upper"}
# The spacing of the trial thetas, in sigmas. Steps in a discrete p-value can leave gaps.
_CONTINUOUS_STEP, _DISCRETE_STEP = 0.7, 0.05
_HALVINGS = 12
_MOST_STEPS_OUT = 40
_SETTLED = 1e-9


def accepted_thetas(likelihood: Likelihood, ordering: str, cl: float) -> Floats:
    """Rows (start, end) of the thetas whose acceptance set holds the observation."""
    family = likelihood.family
    inside = innermost(family.bounds)
    grid = _trial_thetas(likelihood, cl, inside)
    ordering = _oriented(ordering, family, grid[[0, -1]])

    @cache
    def margin(theta: float) -> float:
        outcomes = Outcomes(family, theta)
        return min(
            level - _outranking(likelihood, outcomes, theta, side)
            for side, level in _tests(ordering, cl)
        )

    middle = grid[len(grid) // 2]
    below, above = (_stepping_out(margin, middle, end, inside) for end in grid[[0, -1]])
    grid = np.unique([*below, *grid, *above])
    margins = np.vectorize(margin, otypes=[float])
    for _ in range(_HALVINGS if family.discrete else 0):
        grid = _halved_where_in_doubt(grid, margins(grid))
    pieces = positive_stretches(margins, grid, tolerance=1e-9)
    return out_to_bounds(pieces, grid, family.bounds)


def acceptance_probability(family: Family, theta: float, ordering: str, cl: float) -> float:
    """The probability of the acceptance set at ``theta``."""
    ordering = _oriented(ordering, family, _neighbours(family, theta))
    outcomes, rejected = Outcomes(family, theta), 0.0
    for side, level in _tests(ordering, cl):
        score: Statistic = partial(_SCORES[side], family, theta)
        rejected += 1 - outcomes.above(score, outcomes.cutoff(score, level) - _tie(family, side))
    return 1 - rejected


def _tests(ordering: str, cl: float) -> list[tuple[str, float]]:
    """The orderings, with their levels, that must all accept."""
    if ordering == "central":
        return [("upper", (1 + cl) / 2), ("lower", (1 + cl) / 2)]
    return [(ordering, cl)]


def _tie(family: Family, ordering: str) -> float:
    if ordering in ("upper", "lower"):
        return 0.5 if family.discrete else 0.0
    return LOG_TIE


def _outranking(likelihood: Likelihood, outcomes: Outcomes, theta: float, ordering: str) -> float:
    """The probability of the outcomes that rank strictly above the observation."""
    score: Statistic = partial(_SCORES[ordering], likelihood.family, theta)
    own = score(np.array([likelihood.x]), likelihood.branch).item()
    return 1.0 if own == -np.inf else outcomes.above(score, own + _tie(likelihood.family, ordering))


def _oriented(ordering: str, family: Family, thetas: Floats) -> str:
    """An upper limit rejects low x if x rises between two ``thetas``, but high x if it falls."""
    if ordering not in _OPPOSITE:
        return ordering
    first, last = (Outcomes(family, theta).centre for theta in thetas)
    return ordering if last >= first else _OPPOSITE[ordering]


def _neighbours(family: Family, theta: float) -> Floats:
    """Two ascending thetas near ``theta``, within the bounds."""
    low, high = family.bounds
    step = min(abs(theta) or 1.0, high - low) / 100
    return np.array([theta, theta + step] if theta + step < high else [theta - step, theta])


def _trial_thetas(likelihood: Likelihood, cl: float, inside: Floats) -> Floats:
    """Ascending thetas at even steps of the likelihood, which sets the scale of the problem."""
    step = _DISCRETE_STEP if likelihood.family.discrete else _CONTINUOUS_STEP
    pulls = np.arange(step, sigmas(cl) + 2, step)
    edges = np.concatenate(likelihood.within(pulls**2 / 2), axis=None)
    # On its very edge the likelihood may vanish, so look between the edges too.
    edges = np.unique(np.clip(edges[np.isfinite(edges)], *inside))
    if len(edges) < 2:
        raise ComputationError(f"the likelihood of x = {likelihood.x:g} is too flat to bound theta")
    return np.union1d(edges, [likelihood.peak()[0], (edges[0] + edges[-1]) / 2])


def _halved_where_in_doubt(grid: Floats, margins: Floats) -> Floats:
    """``grid``, with more points wherever a jump could hide a piece or a gap between two.

    Beside a jump, the margin moves about as fast as it does in a neighbouring step without one.
    """
    widths = np.diff(grid)
    slopes = np.pad(np.abs(np.diff(margins)) / widths, 1, constant_values=np.inf)
    reach = 4 * np.minimum(slopes[:-2], slopes[2:]) * widths
    in_doubt = np.minimum(np.abs(margins[:-1]), np.abs(margins[1:])) < reach
    return np.union1d(grid, (grid[:-1] + widths / 2)[in_doubt])


def _stepping_out(
    margin: Callable[[float], float], inner: float, outer: float, inside: Floats
) -> list[float]:
    """Thetas past ``outer``, until acceptance is settled from there to the bound.

    It is settled once the margin has stopped heading for zero.
    """
    points, step = [inner, outer], outer - inner
    for _ in range(_MOST_STEPS_OUT):
        previous, last = margin(points[-2]), margin(points[-1])
        heading_for_zero = previous * last > 0 and abs(last) < abs(previous) - _SETTLED
        # A bound is approached by degrees, as the distribution may be degenerate there.
        beyond = float(np.clip(points[-1] + step, *(inside + (points[-1] - inside) / 10)))
        if beyond == points[-1] or not (heading_for_zero or (last > 0 and len(points) == 2)):
            return points
        points.append(beyond)
        step *= 3
    raise ComputationError(f"the interval has no end within reach: it passes {points[-1]:g}")
