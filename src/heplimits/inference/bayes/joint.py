"""The marginal posterior of two parameters, for credible regions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heplimits.arrays import Floats
from heplimits.inference.bayes.conditionals import Conditionals, cell_means, spaced, span
from heplimits.inference.bayes.credible import with_poi_confined
from heplimits.inference.bayes.marginal import marginalise
from heplimits.inference.bayes.priors import PriorChoice, Range, choose_prior, is_poi
from heplimits.inference.bayes.results import prior_notes
from heplimits.inference.bayes.settings import goal_and_run
from heplimits.inference.calculators.settings import Settings
from heplimits.models.base import Model


@dataclass(frozen=True, kw_only=True, eq=False)
class JointPosterior:
    """``density[i, k]`` is the posterior density at ``x[i]`` and ``y[k]``.

    If the posterior is a thin ridge, the grid follows it, and both ``x`` and ``y`` have the shape
    of ``density``.
    """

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
        x, y = (values.flat[np.argmax(self.density)] for values in self.mesh)
        return float(x), float(y)

    @property
    def mesh(self) -> tuple[Floats, Floats]:
        """``x`` and ``y`` in the shape of ``density``."""
        x, y = (self.x, self.y) if self.x.ndim == 2 else np.meshgrid(self.x, self.y, indexing="ij")
        return x, y

    def threshold(self, cl: float) -> float:
        """The density whose contour holds the probability ``cl``."""
        heights, denser = self._contents
        return float(np.interp(cl, denser, heights))

    @cached_property
    def _contents(self) -> tuple[Floats, Floats]:
        """Descending densities, and the probability above each."""
        (x_down, x_across), (y_down, y_across) = (np.gradient(values) for values in self.mesh)
        masses = self.density * abs(x_down * y_across - x_across * y_down)
        masses[[0, -1]] /= 2
        masses[:, [0, -1]] /= 2
        order = np.argsort(-self.density, axis=None)
        masses = masses.ravel()[order] / masses.sum()
        return self.density.ravel()[order], masses.cumsum() - masses / 2


def joint_posterior(
    model: Model,
    indices: list[int],
    cl: float,
    settings: Settings,
    prior: PriorChoice | None,
    prior_range: Range | None,
    *,
    points: int,
) -> JointPosterior:
    """``p(x, y) = p(x) p(y | x)``, on a grid that reaches well past the region of level ``cl``.

    Each factor is a posterior in one parameter. The prior is that of the POI if it is one of the
    two, and otherwise that of the first.
    """
    goal, run = goal_and_run("bayes-central", cl, settings)
    is_swapped = is_poi(model, indices[1])
    first, second = indices[::-1] if is_swapped else indices
    chosen = choose_prior(model, first, prior, prior_range)
    left_out, tolerance = (1 - goal.cl) / 500, goal.tolerance
    # The contour needs the density. A far quantile, on a long flat tail, is much harder to pin.
    goal = goal._replace(cl=max(1 - 5 * (1 - goal.cl), 0.5))
    outer = marginalise(with_poi_confined(model, indices, goal, run), first, chosen, goal, run)
    x = spaced([outer.table], np.ones(1), *span(outer.table, left_out), points)
    conditionals = Conditionals(outer, second, x, left_out=left_out, tolerance=tolerance)
    y = conditionals.grid()
    density = cell_means(outer.table, x)[:, None] * conditionals.densities(y)
    if y.ndim == 2:
        x = np.repeat(x[:, None], points, axis=1)
    is_sampled = outer.sampled is not None or conditionals.is_sampled
    return JointPosterior(
        x=y.T if is_swapped else x,
        y=x.T if is_swapped else y,
        density=density.T if is_swapped else density,
        prior=f"{chosen} for {model.parameters.names[first]}",
        calculator="hmc" if is_sampled else "quadrature",
        seed=run.seed if is_sampled else None,
        notes=outer.cut.notes + prior_notes(outer),
    )
