"""Goodness of fit, by the likelihood ratio to the saturated model."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import InputError, check_choice
from heplimits.files import PathLike
from heplimits.fitting.structure import COUNT
from heplimits.inference.calculators.choice import Choice
from heplimits.inference.calculators.counting import TailCount, failure_notes
from heplimits.inference.calculators.settings import Settings, checked_settings
from heplimits.inference.fit import FitResult, fit
from heplimits.inference.results import CalculatedResult
from heplimits.inference.statistics import TOY_TOLERANCE
from heplimits.jobs.settings import DEFAULT_SEED, Resources, task_rng
from heplimits.models.base import Model, check_model
from heplimits.models.binned import BinnedModel
from heplimits.results.rounding import number, with_error
from heplimits.results.summary import Summary

_TITLE = "Goodness of fit"
_BATCH = 250
_FEWEST_EVENTS = 10.0
_FEWEST_EVENTS_IN_ALL = 100.0
"""Over the degrees of freedom. With few of these, whole counts give the statistic large steps."""
_LARGEST_SHIFT = 0.05
"""Of the statistic's mean from that of chi-square, in standard deviations."""


class GoodnessResult(CalculatedResult):
    """The test of a fitted model against any other set of expected counts."""

    statistic: float
    """``-2 ln(L_max / L_saturated)``, constraint terms included."""
    degrees_of_freedom: int
    p_value: float
    p_value_error: float | None = None
    is_bound: bool = False
    """No toy fitted as badly as the data, and ``p_value`` is an upper limit at 95%."""

    @property
    def observed_error(self) -> float | None:
        """The Monte Carlo error of the p-value."""
        return self.p_value_error

    def summary(self) -> Summary:
        p_value = with_error(self.p_value, self.p_value_error or 0.0)
        rows = [
            ("statistic", number(self.statistic)),
            ("degrees of freedom", str(self.degrees_of_freedom)),
            ("p-value", f"below {self.p_value:.2g}" if self.is_bound else p_value),
        ]
        return self._summary(f"{_TITLE} (saturated model, {self.calculator})", rows)


def goodness_of_fit(
    model: Model,
    *,
    calculator: str = "auto",
    toys: int | None = None,
    precision: float | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    client: Any = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> GoodnessResult:
    """The p-value of ``2 sum_i (nu_i - n_i + n_i ln(n_i / nu_i))`` plus constraints, at the fit.

    See Baker and Cousins, Nucl. Instrum. Meth. 221 (1984) 437.

    Args:
        model: Any binned model.
        calculator: "asymptotic" takes the statistic to be chi-square. "toys" draws data at the
            best fit, and fits each. "auto" uses toys if counts are low or the fit is on a bound.
        toys: By default, as many as ``precision`` needs.
        precision: The relative Monte Carlo error to aim for: of p, or of ln p where that is
            below -1. The remaining options are those of `heplimits.upper_limit`.
    """
    check_model(model)
    check_choice("calculator", calculator, ("auto", "asymptotic", "toys"))
    resources = Resources(workers, client, scheduler, checkpoint, progress)
    settings = checked_settings(calculator, toys, precision, seed, resources)
    if not isinstance(model, BinnedModel):
        raise InputError("an unbinned likelihood has no saturated model; test model.binned()")
    best = fit(model)
    freedom, reason = _degrees_of_freedom(model, best), None
    if calculator == "auto":
        calculator, reason = _choose(model, best, freedom)
    statistic = max(best.minimum.deviance, 0.0)
    found = GoodnessResult(
        statistic=statistic,
        degrees_of_freedom=freedom,
        p_value=1.0,
        calculator=calculator,
        reason=reason,
    )
    if calculator == "asymptotic":
        from scipy.special import chdtrc

        return replace(found, p_value=float(chdtrc(freedom, statistic)))
    count = _count_toys(model, best.minimum.values, statistic, settings)
    return replace(
        found,
        p_value=count.p_value,
        p_value_error=max(count.error, 0.5 / count.toys),  # Not 0 when every toy is a hit.
        is_bound=count.is_bound,
        toys=count.toys + count.failed,
        failed_toys=count.failed,
        seed=settings.seed,
        notes=failure_notes(count.failed, count.toys + count.failed),
    )


def _degrees_of_freedom(model: BinnedModel, best: FitResult) -> int:
    """Measurements less free parameters, without those of either that play no part."""
    values, (lower, upper) = best.minimum.values, model.parameters.bounds
    free, alive = lower < upper, model.is_observed.copy()
    empty = (model.yields(values) == 0) & (model.likelihood.structure.term == COUNT)
    if empty.any() or not best.valid:
        slopes = model.jacobian(values)
        alive &= ~empty | slopes[:, free].any(axis=1)
    # A constrained parameter brings its own measurement. That of a fixed one tests its value.
    tests_a_value = ~free[model.constraints.parameter] & ~_is_placeholder(model, values)
    free[model.constraints.parameter] = False
    fitted = free.sum() if best.valid else _rank(slopes[alive][:, free])
    freedom = int(alive.sum() + tests_a_value.sum() - fitted)
    if freedom < 1:
        raise InputError(
            f"there is nothing to test: {fitted} free parameters can match all {alive.sum()} bins. "
            "Fix one, such as the parameter of interest, or add bins"
        )
    return freedom


def _is_placeholder(model: BinnedModel, values: Floats) -> Any:
    """Which constraints agree exactly with their parameter, as those do that nobody measured."""
    return model.constraints.expected(values) == model.data[model.bins :]


def _rank(slopes: Floats) -> int:
    sizes = np.linalg.norm(slopes, axis=0)
    return int(np.linalg.matrix_rank(slopes[:, sizes > 0] / sizes[sizes > 0], tol=1e-7))


def _choose(model: BinnedModel, best: FitResult, freedom: int) -> Choice:
    """A count of mean m adds about 1 / (6 m) too much (Williams, Biometrika 63 (1976) 33)."""
    allowed_shift = _LARGEST_SHIFT * math.sqrt(2 * freedom)
    # A parameter on its bound adds at most one degree of freedom, which hundreds of bins hide.
    if best.at_zero_yield or len(best.at_bound) > allowed_shift:
        return Choice("toys", "the best fit is on a boundary")
    structure, expected = model.likelihood.structure, model.expected_data(best.minimum.values)
    counted = model.is_observed & (structure.term == COUNT)
    means = (expected[: model.bins] * structure.weight)[counted]
    means = np.append(means[means > 0], expected[model.bins :][_free_counts(model)])
    least = means.min(initial=math.inf)
    if least < max(_FEWEST_EVENTS, _FEWEST_EVENTS_IN_ALL / freedom):
        return Choice("toys", f"a count is expected to be only {least:.3g}")
    if np.sum(1 / (6 * means)) > allowed_shift:
        return Choice("toys", "small deviations from chi-square add up over this many bins")
    return Choice("asymptotic", "every expected count is large")


def _free_counts(model: BinnedModel) -> Any:
    """Which auxiliary data are counts that measure a free parameter."""
    return model.constraints.is_poisson & ~model.parameters.fixed[model.constraints.parameter]


def _count_toys(
    model: BinnedModel, values: Floats, observed: float, settings: Settings
) -> TailCount:
    count, done, wanted = TailCount(), 0, settings.toys or settings.first_toys
    with settings.job(model, _TITLE) as job:
        while done < wanted:
            shared = model, values, observed, settings.seed, wanted
            for batch in job.map(_count_batch, shared, range(done, wanted, _BATCH)):
                count = count.plus(batch)
            goal = settings.precision * count.p_value * max(1.0, -math.log(count.p_value))
            done, wanted = wanted, settings.more_toys(wanted, count.error / goal)
    return count


def _count_batch(shared: tuple[BinnedModel, Floats, float, int, int], first: int) -> TailCount:
    model, values, observed, seed, end = shared
    data = model.draw(values, min(_BATCH, end - first), task_rng(seed, first))
    # What no degree of freedom stands for must not scatter either.
    idle = model.parameters.fixed[model.constraints.parameter] & _is_placeholder(model, values)
    data[:, model.bins :][:, idle] = model.data[model.bins :][idle]
    found = model.minimise_many(data, values, *model.parameters.bounds, TOY_TOLERANCE)
    return TailCount.of(found.deviance, observed)
