"""The marginal posterior of two parameters, for credible regions."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.inference.bayes.credible import free_index, with_poi_confined
from heplimits.inference.bayes.marginal import Marginal, marginalise
from heplimits.inference.bayes.priors import PriorChoice, Range, choose_prior, is_poi
from heplimits.inference.bayes.settings import Goal, Run
from heplimits.inference.bayes.table import Table
from heplimits.inference.normal import tail, z_value
from heplimits.jobs.settings import DEFAULT_SEED, check_count
from heplimits.models.base import Model

_MOST_POINTS = 1001
_SAMPLED_CUTS = 11
_LEVELS = np.array([tail(-z) for z in np.linspace(-5.5, 5.5, 441)])
"""The quantiles by which neighbouring conditional posteriors are matched."""


@dataclass(frozen=True, kw_only=True, eq=False)
class JointPosterior:
    """``density[i, k]`` is the posterior density at ``x[i]`` and ``y[k]``."""

    x: Floats
    y: Floats
    density: Floats
    prior: str
    calculator: str
    seed: int | None
    notes: tuple[str, ...]

    @property
    def mode(self) -> tuple[float, float]:
        """The densest point of the grid."""
        i, k = np.unravel_index(np.argmax(self.density), self.density.shape)
        return float(self.x[i]), float(self.y[k])

    @cached_property
    def credibility(self) -> Floats:
        """The probability of all denser points. The smallest region is where it is at most cl."""
        heights, denser = self._contents
        return np.asarray(np.interp(self.density, heights, denser, right=0.0))

    def threshold(self, cl: float) -> float:
        """The density whose contour holds the probability ``cl``."""
        heights, denser = self._contents
        return float(np.interp(cl, denser[::-1], heights[::-1]))

    @cached_property
    def _contents(self) -> tuple[Floats, Floats]:
        """Ascending densities, and the probability above each."""
        heights = (self.density[1:] + self.density[:-1]) / 2
        heights = ((heights[:, 1:] + heights[:, :-1]) / 2).ravel()
        masses = heights * np.outer(np.diff(self.x), np.diff(self.y)).ravel()
        order = np.argsort(heights)
        masses = masses[order] / masses.sum()
        return heights[order], 1 - masses.cumsum() + masses / 2


class _Conditionals(NamedTuple):
    """What is needed to find the posterior of ``inner`` at a value of the outer parameter."""

    outer: Marginal
    inner: int


def joint_posterior(
    model: Model,
    parameters: tuple[str, str],
    *,
    cl: float = 0.95,
    points: int = 81,
    prior: PriorChoice | None = None,
    prior_range: Range | None = None,
    precision: float | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    progress: bool | None = None,
) -> JointPosterior:
    """``p(x, y) = p(x) p(y | x)``, on a grid that reaches well past the region of level ``cl``.

    Each factor is a posterior in one parameter. The prior is that of the POI if it is one of the
    two, and otherwise that of the first. The other options are those of `credible_limit`.
    """
    goal, run = Goal.checked("bayes-central", cl, precision), Run.checked(seed, workers, progress)
    points = check_count(points, "points", _MOST_POINTS, least=5)
    indices = [free_index(model, name) for name in parameters]
    if len(indices) != 2 or indices[0] == indices[1]:
        raise InputError(f"a region needs two different parameters, not {parameters!r}")
    is_swapped = is_poi(model, indices[1])
    first, second = indices[::-1] if is_swapped else indices
    chosen = choose_prior(model, first, prior, prior_range)
    outer = marginalise(with_poi_confined(model, indices, goal, run), first, chosen, goal, run)
    left_out = (1 - goal.cl) / 500
    x = np.linspace(*_span(outer.table, left_out), points)
    y, conditional = _conditional_densities(_Conditionals(outer, second), x, left_out)
    density = _cell_means(outer.table, x)[:, None] * conditional
    return JointPosterior(
        x=y if is_swapped else x,
        y=x if is_swapped else y,
        density=density.T if is_swapped else density,
        prior=str(chosen),
        calculator=outer.calculator,
        seed=None if outer.sampled is None else run.seed,
        notes=outer.cut.notes,
    )


def _span(table: Table, left_out: float) -> tuple[float, float]:
    """All but two tails, or the whole way to an end of the range that is close."""
    (low, high), (first, last) = table.quantile([left_out, 1 - left_out]), table.points[[0, -1]]
    margin = (high - low) / 20
    return first if low - first < margin else low, last if last - high < margin else high


def _cell_means(table: Table, values: Floats) -> Floats:
    """The density, averaged around each value if it has a pole that no grid could hold."""
    density = table.pdf(values)
    edges = np.concatenate([values[:1], (values[1:] + values[:-1]) / 2, values[-1:]])
    means = np.diff(table.cdf(edges)) / np.diff(edges)
    return np.where(density > 2 * means, means, density)


def _conditional_densities(
    task: _Conditionals, x: Floats, left_out: float
) -> tuple[Floats, Floats]:
    """A grid of y, and a row of p(y | x) for each x.

    Sampling affords only a few values of x. Between them, points of equal rank are joined.
    """
    outer = task.outer
    cuts = x.copy()
    if outer.sampled is not None and len(x) > _SAMPLED_CUTS:
        ranks = [tail(z) for z in z_value(left_out) * np.linspace(1, -1, _SAMPLED_CUTS)]
        cuts = (outer.table.quantile(ranks) + np.linspace(x[0], x[-1], _SAMPLED_CUTS)) / 2
    cuts[[0, -1]] += 1e-6 * (x[-1] - x[0]) * np.array([1, -1])  # At an end, L may be 0.
    cuts = cuts[outer.table.pdf(cuts) > 0]
    with outer.run.job("Integrating") as job:
        found = list(job.map(_ranked, task, cuts.tolist(), slow=outer.sampled is not None))
    places = np.interp(x, cuts, np.arange(len(cuts)))
    before = np.minimum(places.astype(int), len(cuts) - 2)
    share, ranked = (places - before)[:, None, None], np.array(found)
    quantiles, logs = ((1 - share) * ranked[before] + share * ranked[before + 1]).swapaxes(0, 1)
    masses = np.outer(_cell_means(outer.table, x), np.gradient(_LEVELS))
    y = np.linspace(*_pooled_span(quantiles, masses, left_out), len(x))
    rows = [_density(y, *row) for row in zip(quantiles, logs, strict=True)]
    return y, np.array(rows)


def _ranked(task: _Conditionals, value: float) -> Floats:
    """The quantiles of the inner parameter at one value of the outer, and ln density there."""
    outer = task.outer
    model = outer.model.with_parameters(fixed={outer.model.parameters.names[outer.index]: value})
    # The cuts' errors are independent, so each may have a larger one than the region.
    goal = outer.goal._replace(precision=2 * outer.goal.precision)
    prior = choose_prior(model, task.inner, None, None)
    table = marginalise(model, task.inner, prior, goal, outer.run).table
    quantiles = table.quantile(_LEVELS)
    return np.array([quantiles, np.log(table.pdf(quantiles) + 1e-300)])


def _pooled_span(quantiles: Floats, masses: Floats, left_out: float) -> tuple[float, float]:
    order = np.argsort(quantiles, axis=None)
    values, cumulative = quantiles.ravel()[order], masses.ravel()[order].cumsum()
    return _span(Table(values, np.ones(len(values)), cumulative / cumulative[-1]), left_out)


def _density(y: Floats, quantiles: Floats, logs: Floats) -> Floats:
    # The outermost quantiles fall just short of a bound, at which the density may be highest.
    slack = 1e-3 * (y[1] - y[0])
    inside = (y > quantiles[0] - slack) & (y < quantiles[-1] + slack)
    return np.asarray(np.exp(np.interp(y, quantiles, logs)) * inside)
