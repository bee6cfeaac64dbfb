"""The marginal posterior of one parameter: choosing how to integrate, and keeping the outcome."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.inference.bayes import quadrature
from heplimits.inference.bayes.curve import Curve
from heplimits.inference.bayes.cutoff import CutOff, check_nuisances, cut_off
from heplimits.inference.bayes.priors import Prior
from heplimits.inference.bayes.sampling import Sampler, unsampled_probability
from heplimits.inference.bayes.settings import Goal, Run
from heplimits.inference.bayes.survey import Survey
from heplimits.inference.bayes.table import Table, tabulate
from heplimits.inference.bayes.wells import Wells, find_wells
from heplimits.models.base import Model

MOST_PARAMETERS = 6000
"""The sampler holds dense matrices over the free parameters."""

_QUADRATURE_PASSES = ((4.0, 0.03), (1.0, 0.03), (0.1, 0.5))
"""Each pass allows a node so much noise, and stands if it falls short by no more than so much."""
_GOOD_LIMIT = 0.2
"""A shortfall at which a limit stands in any pass: the next can take ten times as long."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Marginal:
    """The likelihood of one parameter, with the others integrated out, under a prior."""

    model: Model
    index: int
    prior: Prior
    goal: Goal
    run: Run
    curve: Curve
    cut: CutOff
    scale: float
    sampled: Floats | None = None
    """The nodes at which chains ran, if any did."""

    @property
    def calculator(self) -> str:
        return "quadrature" if self.sampled is None else "hmc"

    @cached_property
    def table(self) -> Table:
        """The posterior."""
        return tabulate(self.curve, self.cut.prior)

    @cached_property
    def ends(self) -> Floats:
        """Of the goal's interval."""
        return self.goal.ends(self.table)

    @cached_property
    def errors(self) -> Floats:
        """Of the ends. That of interpolation counts only where no sampling error hides it."""
        if self.sampled is not None:
            return self._noise
        misplaced = self.curve.misplaced(self.cut.prior, self.ends)
        density = self.table.pdf(self.ends)
        return np.hypot(self._noise, misplaced / np.where(density > 0, density, np.inf))

    @property
    def shortfall(self) -> float:
        return self.goal.shortfall(self.table, self.ends, self._noise)

    @cached_property
    def _noise(self) -> Floats:
        return self.goal.errors(self.curve, self.table, self.ends)

    def under(self, prior: Prior) -> "Marginal":
        """The same for another prior, integrating again only if that leads where this did not."""
        if self.prior.low <= prior.low and prior.high <= self.prior.high:
            name = self.model.parameters.names[self.index]
            other = replace(
                self, prior=prior, cut=cut_off(self.curve, prior, self.goal, self.scale, name)
            )
            if other._is_resolved():
                return other
        return marginalise(self.model, self.index, prior, self.goal, self.run)

    def _is_resolved(self) -> bool:
        curve, prior, tolerance = self.curve, self.cut.prior, self.goal.tolerance
        if len(curve.missing_nodes(curve.log_shares(prior), 20 * tolerance, np.inf)):
            return False
        if self.sampled is None:
            return self.goal.shortfall(self.table, self.ends, self.errors) < 0.3
        is_covered = unsampled_probability(curve, self.sampled, prior) < 2 * tolerance
        return is_covered and self.shortfall < 3


def marginalise(model: Model, index: int, prior: Prior, goal: Goal, run: Run) -> Marginal:
    """Integrate by quadrature if that can reach the goal, and otherwise by sampling."""
    lower, upper = model.bounds_with(index, 0.0, 0.0)
    nuisances = int((lower < upper).sum())
    if nuisances > MOST_PARAMETERS:
        raise InputError(
            f"the model has {nuisances:,} free nuisance parameters, but Bayesian methods take at "
            f"most {MOST_PARAMETERS:,}"
        )
    exact = nuisances <= quadrature.MOST_PARAMETERS
    survey = Survey(model, index, prior, exact=exact)
    check_nuisances(survey.slices, goal)
    wells = find_wells(survey.slices, *survey.outer_modes()) if nuisances else []
    spread = quadrature.Spread.of(survey.slices, wells)
    if spread:
        survey = Survey(model, index, prior, exact=True, spread=spread)
    if exact and (spread or not wells) and (found := _by_quadrature(survey, prior, goal, run)):
        return found
    if exact:
        survey = Survey(model, index, prior, exact=False)
    return _sampled(survey, wells, _surveyed(survey, prior, goal, run, 10 * goal.tolerance, np.inf))


def _by_quadrature(survey: Survey, prior: Prior, goal: Goal, run: Run) -> Marginal | None:
    # With nothing to integrate, nodes cost so little that the curve can be all but exact.
    tolerance = goal.tolerance * (0.4 if len(survey.slices.free) else 1e-4)
    for noise, shortfall in _QUADRATURE_PASSES:
        found = _surveyed(survey, prior, goal, run, tolerance, noise * goal.tolerance)
        if found.shortfall < max(shortfall, _GOOD_LIMIT * goal.is_limit):
            return found
    return None


def _surveyed(
    survey: Survey, prior: Prior, goal: Goal, run: Run, tolerance: float, noise: float
) -> Marginal:
    slices = survey.slices
    curve = survey.refined(prior, tolerance, noise)
    cut = cut_off(curve, prior, goal, survey.scale, slices.name)
    if cut.was_open:  # The tail beyond the cut-off may have drawn the nodes away from the bulk.
        curve = survey.refined(cut.prior, tolerance, noise)
    return Marginal(
        model=slices.model,
        index=slices.index,
        prior=prior,
        goal=goal,
        run=run,
        curve=curve,
        cut=cut,
        scale=survey.scale,
    )


def _sampled(survey: Survey, wells: list[Wells], guide: Marginal) -> Marginal:
    prior, goal, run = guide.prior, guide.goal, guide.run
    with run.job("Integrating") as job:
        curve, nodes = Sampler(survey, wells, guide.cut.prior, goal, job, run.seed).run(guide.curve)
    cut = cut_off(curve, prior, goal, survey.scale, survey.slices.name)
    return replace(guide, curve=curve, cut=cut, sampled=nodes)
