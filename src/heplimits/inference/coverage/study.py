"""A coverage study: the call that users make."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Floats, as_floats
from heplimits.errors import ComputationError, InputError, check_choice
from heplimits.files import PathLike
from heplimits.inference.calculators.choice import choose_calculator
from heplimits.inference.calculators.settings import (
    FEWEST_TOYS,
    Settings,
    checked_settings,
    refuse_prior,
)
from heplimits.inference.calculators.unified import choose_for_interval
from heplimits.inference.coverage.ensembles import (
    Ensemble,
    Judge,
    Study,
    Sums,
    judge_limit,
    judge_nothing,
    judge_profile,
    run_batch,
)
from heplimits.inference.coverage.results import CoverageResult
from heplimits.inference.coverage.rules import LIMITS, NamedMethod, Rule, RuleRunner, fingerprint
from heplimits.inference.hypotests import INTERVAL_METHODS
from heplimits.inference.intervals import free_profile, profile_interval
from heplimits.inference.normal import wilks_threshold
from heplimits.jobs.runner import Job
from heplimits.jobs.settings import DEFAULT_SEED, Resources, check_count
from heplimits.levels import ONE_SIGMA, check_level
from heplimits.models.base import Model, check_model
from heplimits.models.binned import BinnedModel

if TYPE_CHECKING:
    from heplimits.inference.bayes.priors import PriorChoice, Range

METHODS = (*INTERVAL_METHODS, *LIMITS)

_BATCHED_TOYS, _SINGLE_TOYS = 10_000, 1000
_MOST_VALUES = 10_000
_MOST_PULLS = 1_000_000


def coverage(
    model: Model,
    values: ArrayLike,
    *,
    method: str | Rule = "profile",
    parameter: str | None = None,
    truth: Mapping[str, ArrayLike] | None = None,
    cl: float | None = None,
    delta: float | None = None,
    prior: "PriorChoice | None" = None,
    prior_range: "Range | None" = None,
    calculator: str = "auto",
    toys: int | None = None,
    inner_toys: int | None = None,
    pulls: int = 1000,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    client: Any = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> CoverageResult:
    """``P(the method's interval holds the true value)``, from toys at each of ``values``.

    Each toy has new counts and new auxiliary data (Neyman, Phil. Trans. A 236 (1937) 333).

    Args:
        model: Any model.
        values: The true values of the parameter.
        method: A method of `heplimits.interval`, "cls" or "clsb"; or a function that takes a
            model and returns a result, a pair (lower, upper) or an upper limit.
        parameter: By default the POI.
        truth: True values of other parameters. The rest are fitted to the model's data.
        cl: The method's level: by default 0.95 for limits and one sigma otherwise. For a
            function it is only recorded.
        delta: For "profile", the drop in ln L that ends the interval, in place of ``cl``.
        prior: For the Bayesian methods, as in `heplimits.interval`.
        prior_range: Likewise.
        calculator: That of the method under study.
        toys: At each value. By default 10,000, or 1,000 if the method sees one toy at a time.
        inner_toys: Per hypothesis, for a method that draws toys itself.
        pulls: How many toys at each value get a pull, which costs a Hessian. The remaining
            options are those of `heplimits.upper_limit`.
    """
    check_model(model)
    resources = Resources(workers, client, scheduler, checkpoint, progress)
    inner = None if inner_toys is None else check_count(inner_toys, "inner_toys", least=FEWEST_TOYS)
    settings = checked_settings(calculator, inner, None, seed, Resources())
    toys = None if toys is None else check_count(toys, "toys", least=2)
    pulls = check_count(pulls, "pulls", _MOST_PULLS, least=0)
    cl = _level(method, cl, delta)
    ensembles = _ensembles(model, parameter, values, truth, settings.seed)
    name = model.parameters.names[ensembles[0].studied]
    chosen = _chosen(method, name, cl, settings, ensembles)
    if isinstance(chosen, NamedMethod) and chosen.name.startswith("bayes"):
        chosen = chosen._replace(prior=prior, prior_range=prior_range)
    else:
        refuse_prior(method, prior, prior_range)
    judge = _judge(chosen, model, delta)
    toys = toys or (_BATCHED_TOYS if judge else _SINGLE_TOYS)
    ensembles = [ensemble._replace(toys=toys) for ensemble in ensembles]
    study = Study(ensembles, judge or judge_nothing, pulls)

    def identity() -> object:
        truths = [ensemble.truth.astype(np.float32).tolist() for ensemble in ensembles]
        rule = fingerprint(chosen, ensembles[0])
        return "Coverage", model.digest(), truths, name, rule, toys, pulls, settings.seed

    with Job("Coverage", resources, identity) as job:
        sums, all_pulls, failure = _run(job, study, None if judge else chosen)
    return _result(study, chosen, cl, sums, all_pulls, failure)


def _level(method: str | Rule, cl: float | None, delta: float | None) -> float:
    if not callable(method):
        check_choice("method", method, METHODS)
    if delta is None:
        usual = 0.95 if method in (*LIMITS, "bayes-upper") else ONE_SIGMA
        return check_level(usual if cl is None else cl)
    if method != "profile" or cl is not None:
        raise InputError('delta sets the level of method="profile", in place of cl')
    if not isinstance(delta, Real) or not 0 < float(delta) <= 30:
        raise InputError(f"delta is a drop in ln L, above 0 and up to 30, not {delta!r}")
    return math.erf(math.sqrt(delta))


def _ensembles(
    model: Model,
    parameter: str | None,
    values: ArrayLike,
    truth: Mapping[str, ArrayLike] | None,
    seed: int,
) -> list[Ensemble]:
    """One for each true value, with no toys yet."""
    true_values = as_floats(values, "the true values").ravel()
    if not 1 <= len(true_values) <= _MOST_VALUES:
        raise InputError(f"give from 1 to {_MOST_VALUES} true values, not {len(true_values)}")
    parameters = model.parameters
    index = model.poi_index if parameter is None else parameters.index(parameter)
    if not isinstance(truth, Mapping | None):
        raise InputError(f"truth must be a dict by parameter name, not {truth!r:.60}")
    for name in truth or {}:
        places = np.atleast_1d(np.arange(len(parameters))[parameters.place(name)])
        if index in places:
            raise InputError(f"truth is for parameters other than {name!r}, which is under study")
        moved = model.vector(truth)[places] != parameters.initial[places]
        if (moved & parameters.fixed[places]).any():
            raise InputError(f"{name!r} is fixed in the model, so truth cannot change it")
    profile = free_profile(model.with_parameters(fixed=truth), parameters.names[index])
    ensembles = []
    for number, value in enumerate(true_values.tolist()):
        _check_within_bounds(model, model.vector({**(truth or {}), parameters.names[index]: value}))
        try:
            vector = profile.values_at(value)
        except InputError as error:
            raise InputError(f"at the true value {value:g}: {error}") from None
        # With the toys' typical data, a model looks for its minima where they will be.
        typical = replace(model, data=model.expected_data(vector))
        ensembles.append(Ensemble(typical, vector, index, (seed, number), 0))
    return ensembles


def _check_within_bounds(model: Model, values: Floats) -> None:
    parameters = model.parameters
    outside = ((values < parameters.lower) | (values > parameters.upper)) & ~parameters.fixed
    for index in np.flatnonzero(outside):
        raise InputError(
            f"the true value {values[index]:g} of {parameters.names[index]!r} is outside its "
            f"bounds [{parameters.lower[index]:g}, {parameters.upper[index]:g}]"
        )


def _chosen(
    method: str | Rule, parameter: str, cl: float, settings: Settings, ensembles: list[Ensemble]
) -> NamedMethod | Rule:
    """The method, with "auto" settled once for the whole study."""
    calculator, models = settings.calculator, [ensemble.model for ensemble in ensembles]
    if callable(method) or method.startswith("bayes"):
        if calculator != "auto" or settings.toys:
            raise InputError("calculator and inner_toys are for the frequentist methods by name")
        return method if callable(method) else NamedMethod(method, parameter, cl, settings)
    if method == "profile" and calculator in {"auto", "asymptotic"}:
        calculator = "asymptotic"
    elif method == "profile":
        method = "feldman-cousins"
    if method in LIMITS:
        if parameter != models[0].poi:
            raise InputError(f"limits are on the parameter of interest, not on {parameter!r}")
        models[0].check_testable()
    if calculator == "auto":
        choices = {_automatic(model, method, parameter, cl) for model in models}
        calculator = choices.pop() if len(choices) == 1 else "toys"
    return NamedMethod(method, parameter, cl, settings._replace(calculator=calculator))


def _automatic(model: Model, method: str, parameter: str, cl: float) -> str:
    if method in LIMITS:
        return choose_calculator(model).calculator
    profile = free_profile(model.physical(), parameter)
    return choose_for_interval(profile, profile_interval(profile, cl)).calculator


def _judge(method: NamedMethod | Rule, model: Model, delta: float | None) -> Judge | None:
    """The way to judge whole batches, if the method has one."""
    if not isinstance(method, NamedMethod) or method.settings.calculator != "asymptotic":
        return None
    if method.name == "profile":
        return partial(judge_profile, 2 * delta if delta else wilks_threshold(method.cl))
    if method.name in LIMITS and isinstance(model, BinnedModel):
        return partial(judge_limit, method.name, method.cl)
    return None


def _run(
    job: Job, study: Study, rule: NamedMethod | Rule | None
) -> tuple[Floats, list[Floats], str]:
    """A row of `Sums` and the pulls for each ensemble, and why toys failed if any did."""
    ensembles = study.ensembles
    sums = np.zeros((len(ensembles), len(Sums._fields)))
    pulls: list[list[Floats]] = [[np.empty(0)] for _ in ensembles]
    tasks = range(len(ensembles) * max(len(ensemble.batches) for ensemble in ensembles))
    for task, (batch_sums, batch_pulls) in enumerate(job.map(run_batch, study, tasks)):
        sums[task % len(ensembles)] += batch_sums
        pulls[task % len(ensembles)] += [batch_pulls] if len(batch_pulls) else []
    failure = "the fits did not converge"
    if rule is not None:
        runner = RuleRunner(rule, job)
        for done, ensemble in enumerate(ensembles):
            job.expect((len(ensembles) - done) * ensemble.toys)
            sums[done, :2] = runner.count(ensemble)
        failure = runner.last_failure or failure
    for ensemble, row in zip(ensembles, map(Sums._make, sums), strict=True):
        if row.failed == ensemble.toys or row.fitted < 2:
            raise ComputationError(f"every toy failed at the value {ensemble.value:g}: {failure}")
    return sums, [np.concatenate(parts) for parts in pulls], failure


def _result(
    study: Study,
    method: NamedMethod | Rule,
    cl: float,
    sums: Floats,
    pulls: list[Floats],
    failure: str,
) -> CoverageResult:
    first = study.ensembles[0]
    covered, failed, fitted, offset, squared_offset = sums.T
    toys, fraction, bias = first.toys, covered / first.toys, offset / fitted
    variance = np.maximum(squared_offset - fitted * bias**2, 0.0) / (fitted - 1)
    calculator = method.settings.calculator if isinstance(method, NamedMethod) else "auto"
    return CoverageResult(
        values=np.array([ensemble.value for ensemble in study.ensembles]),
        coverage=fraction,
        cl=cl,
        method=method.name if isinstance(method, NamedMethod) else "user-defined",
        parameter=first.model.parameters.names[first.studied],
        error=np.sqrt(toys * fraction * (1 - fraction) + 0.25) / (toys + 1),
        bias=bias,
        bias_error=np.sqrt(variance / fitted),
        pull_mean=tuple(float(row.mean()) if len(row) > 1 else None for row in pulls),
        pull_width=tuple(float(row.std(ddof=1)) if len(row) > 1 else None for row in pulls),
        pulls=tuple(pulls),
        calculator=None if calculator == "auto" else calculator,
        toys=toys,
        failed_toys=failed.astype(np.intp),
        seed=first.stream[0],
        notes=_notes(
            failure,
            failed=int(failed.sum()),
            unfitted=int((toys - fitted).sum()),
            without_pull=sum(min(study.pulls, toys) - len(row) for row in pulls),
        ),
    )


def _notes(failure: str, *, failed: int, unfitted: int, without_pull: int) -> tuple[str, ...]:
    notes = {
        f"The method failed for {failed} toys, which count as not covering: {failure}.": failed,
        f"The free fits of {unfitted} toys failed; these are left out of the bias.": unfitted,
        f"{without_pull} toys have no parabolic error, and so no pull.": without_pull,
    }
    return tuple(note for note, count in notes.items() if count)
