"""CLs, upper limits, significances and intervals: the calls that users make.

Each finds the asymptotic answer first, which is where the other calculators start from. These
are imported only when they run, so that an asymptotic command starts quickly.
"""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from heplimits.errors import ComputationError, InputError, check_choice
from heplimits.files import PathLike
from heplimits.inference.asymptotic import STATISTICS, AsymptoticTest, discovery_z
from heplimits.inference.calculators.choice import BEYOND_TOYS, choose_for_test
from heplimits.inference.calculators.settings import checked_settings, refuse_prior
from heplimits.inference.intervals import free_profile, profile_interval
from heplimits.inference.normal import tail
from heplimits.inference.profile import Profile
from heplimits.inference.results import (
    Calculated,
    CLsResult,
    IntervalResult,
    LimitResult,
    PValueCurve,
    SignificanceResult,
    range_notes,
)
from heplimits.jobs.settings import DEFAULT_SEED, Resources
from heplimits.levels import ONE_SIGMA, check_level
from heplimits.models.base import Model, check_model

if TYPE_CHECKING:
    from heplimits.inference.bayes.priors import PriorChoice, Range
    from heplimits.inference.bayes.results import CredibleInterval, CredibleLimit

LIMIT_METHODS = ("cls", "clsb", "bayes")
INTERVAL_METHODS = ("profile", "feldman-cousins", "bayes", "bayes-central", "bayes-upper")


def cls(
    model: Model,
    test_poi: float = 1.0,
    *,
    statistic: str = "qtilde",
    calculator: str = "auto",
    toys: int | None = None,
    precision: float | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    client: Any = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> CLsResult:
    """``CLs = CLs+b / CLb`` for one value of the POI (Read, J. Phys. G 28 (2002) 2693).

    Args:
        model: Any model with a POI.
        test_poi: The value to test.
        statistic: ``"qtilde"``, or ``"q"``, whose free fit may have a negative POI.
        calculator: ``"asymptotic"``, ``"exact"``, ``"toys"``, ``"hybrid"``, or ``"auto"`` to
            choose among the first three by the expected counts.
        toys: How many to draw per hypothesis, if toys are used; by default as many as
            ``precision`` needs.
        precision: The relative Monte Carlo error to aim for; by default 0.02.
        seed: Of the random numbers. The options after it do not change the result.
        workers: Threads on this machine; by default one to a core.
        client: A Dask client, whose workers are used instead.
        scheduler: The address of a Dask scheduler, for the same.
        checkpoint: A file that keeps finished toys, from which a killed run resumes.
        progress: Whether to show a progress bar; by default only on a terminal.
    """
    check_model(model)
    check_choice("statistic", statistic, STATISTICS)
    resources = Resources(workers, client, scheduler, checkpoint, progress)
    settings = checked_settings(calculator, toys, precision, seed, resources)
    test_poi = _check_poi(test_poi, "test_poi")
    test = AsymptoticTest(model, statistic)
    found, reason = test.p_values(test_poi), None
    if calculator == "auto":
        calculator, reason = choose_for_test(test.asimov, test.bound, test_poi, found.cls)
    rough = CLsResult(
        poi=str(model.poi),
        test_poi=test_poi,
        observed=found.cls,
        expected=found.expected_cls,
        clsb=found.clsb,
        clb=found.clb,
        statistic=statistic,
        calculator=calculator,
        reason=reason,
        notes=range_notes(model, test_poi),
    )
    if calculator == "asymptotic":
        return rough
    from heplimits.inference.calculators.limits import calculate_cls

    result = calculate_cls(test, rough, settings._replace(calculator=calculator))
    return _unresolved(rough) if result.is_bound and settings.is_automatic else result


def upper_limit(
    model: Model,
    *,
    cl: float = 0.95,
    method: str = "cls",
    statistic: str = "qtilde",
    prior: "PriorChoice | None" = None,
    prior_range: "Range | None" = None,
    calculator: str = "auto",
    toys: int | None = None,
    precision: float | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    client: Any = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> "LimitResult | CredibleLimit":
    """The POI at which CLs, or CLs+b, falls to ``1 - cl``, and the five expected limits.

    Args:
        model: Any model with a POI.
        cl: The confidence level, as a probability.
        method: ``"cls"``, ``"clsb"``, or ``"bayes"`` for the ``cl`` quantile of the posterior.
        prior: For ``"bayes"``: ``"flat"`` (the default), ``"1/sqrt"``, ``"sqrt"``,
            ``"log-uniform"``, any power of the POI, a scipy distribution or a function.
        prior_range: Where the prior is not 0; by default from 0 to infinity.
        precision: The relative Monte Carlo error of the observed limit; by default 0.02, and
            0.01 for ``"bayes"``. The other options are those of `cls`.
    """
    check_model(model)
    cl = check_level(cl)
    check_choice("method", method, LIMIT_METHODS)
    check_choice("statistic", statistic, STATISTICS)
    resources = Resources(workers, client, scheduler, checkpoint, progress)
    settings = checked_settings(calculator, toys, precision, seed, resources)
    if method == "bayes":
        from heplimits.inference.bayes.credible import credible_limit

        return credible_limit(model, cl, settings, prior, prior_range)
    refuse_prior(method, prior, prior_range)
    test = AsymptoticTest(model, statistic)
    found, reason = _asymptotic_limit(test, cl, method), None
    if calculator == "auto":
        reach = max(limit for limit in (0.0, found.observed, found.expected[2]) if limit < math.inf)
        calculator, reason = choose_for_test(test.asimov, test.bound, reach)
    if calculator != "asymptotic":
        from heplimits.inference.calculators.limits import calculate_limit

        found = calculate_limit(test, found, settings._replace(calculator=calculator))
    if found.observed == math.inf:
        where = f" up to its hard bound, {test.bound:g}" if test.bound < math.inf else ""
        raise ComputationError(
            f"no value of {model.poi!r} is excluded{where}"
            + ("" if where else "; the signal's uncertainty lets it vanish at any strength")
        )
    notes = range_notes(model, found.observed, *found.expected) + found.notes
    if found.observed == 0:
        notes += ("The deficit is so large that CLs+b excludes every signal. Prefer CLs.",)
    return replace(found, reason=reason, notes=notes) if reason or notes else found


def significance(
    model: Model,
    *,
    expected_poi: float | None = None,
    calculator: str = "auto",
    toys: int | None = None,
    precision: float | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    client: Any = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> SignificanceResult:
    """The significance of an excess over POI = 0, from the statistic q0.

    Args:
        model: Any model with a POI.
        expected_poi: The POI for the expected significance; by default that of the nominal signal.
        precision: The Monte Carlo error of Z, relative to Z or to 1 if that is more; by default
            0.02. The other options are those of `cls`.
    """
    check_model(model)
    resources = Resources(workers, client, scheduler, checkpoint, progress)
    settings = checked_settings(calculator, toys, precision, seed, resources)
    model.check_testable()
    index = model.poi_index
    profile = Profile.observed(model, index, 0.0, model.parameters.upper.item(index))
    profile.at(0.0)
    observed, expected, reason = discovery_z(profile), None, None
    expected_poi = model.default_expected_poi if expected_poi is None else expected_poi
    if expected_poi is not None:
        expected = discovery_z(profile.asimov(_check_poi(expected_poi, "expected_poi")))
    if calculator == "auto":
        reach = max(profile.best_value, expected_poi or 0.0)
        calculator, reason = choose_for_test(
            profile.asimov(0.0), profile.high, reach, tail(observed), tests_signal=False
        )
    rough = SignificanceResult(
        poi=str(model.poi),
        observed=observed,
        p_value=tail(observed),
        expected=expected,
        expected_poi=expected_poi,
        calculator=calculator,
        reason=reason,
        notes=range_notes(model, profile.best_value) + model.significance_notes(),
    )
    if calculator == "asymptotic":
        return rough
    from heplimits.inference.calculators.discovery import calculate_significance

    result = calculate_significance(profile, rough, settings._replace(calculator=calculator))
    return _unresolved(rough) if result.is_bound and settings.is_automatic else result


def interval(
    model: Model,
    *,
    method: str = "profile",
    parameter: str | None = None,
    cl: float = ONE_SIGMA,
    prior: "PriorChoice | None" = None,
    prior_range: "Range | None" = None,
    calculator: str = "auto",
    toys: int | None = None,
    precision: float | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    client: Any = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> "IntervalResult | CredibleInterval":
    """A two-sided interval on one parameter, by default the POI.

    Args:
        model: Any model.
        method: ``"profile"``, where -2 ln L has risen by the threshold of Wilks' theorem;
            ``"feldman-cousins"``, where the calculator gives the threshold at each value; or
            ``"bayes"`` (the shortest), ``"bayes-central"`` or ``"bayes-upper"``. A profile
            interval whose calculator is exact, toys or hybrid is the Feldman-Cousins one.
        parameter: The name of any free parameter.
        precision: The Monte Carlo error of each end, relative to its distance from the best fit.
            The other options are those of `upper_limit`.
    """
    check_model(model)
    cl = check_level(cl)
    check_choice("method", method, INTERVAL_METHODS)
    resources = Resources(workers, client, scheduler, checkpoint, progress)
    settings = checked_settings(calculator, toys, precision, seed, resources)
    if method.startswith("bayes"):
        from heplimits.inference.bayes.credible import credible_interval

        return credible_interval(model, method, parameter, cl, settings, prior, prior_range)
    refuse_prior(method, prior, prior_range)
    if method == "profile" and calculator in ("auto", "asymptotic"):
        reason = "Wilks' theorem defines a profile interval" if calculator == "auto" else None
        profile = free_profile(model, parameter)
        found = profile_interval(profile, cl)
        return replace(found, reason=reason, trace=partial(_wilks_curve, profile, found))
    from heplimits.inference.calculators.unified import feldman_cousins

    return feldman_cousins(free_profile(model.physical(), parameter), cl, settings)


def _check_poi(value: float, name: str) -> float:
    if not isinstance(value, int | float | np.number) or not 0 <= value < math.inf:
        raise InputError(f"{name} must be a finite number, 0 or more, not {value!r}")
    return float(value)


def _unresolved(rough: Calculated) -> Calculated:
    return replace(rough, calculator=BEYOND_TOYS.calculator, reason=BEYOND_TOYS.reason)


def _asymptotic_limit(test: AsymptoticTest, cl: float, method: str) -> LimitResult:
    expected = test.expected_limits(cl, method)
    scale = expected[2] if 0 < expected[2] < math.inf else 1.0
    observed = test.observed_limit(cl, method, scale)
    reach = 1.15 * max(limit for limit in (observed, scale, *expected) if limit < math.inf)
    return LimitResult(
        poi=str(test.model.poi),
        observed=observed,
        expected=expected,
        cl=cl,
        method=method,
        statistic=test.statistic,
        calculator="asymptotic",
        trace=partial(_trace, test, method, min(reach, test.bound)),
    )


def _trace(test: AsymptoticTest, method: str, reach: float) -> PValueCurve:
    values = np.linspace(0.0, reach, 61)
    found = [test.p_values(value) for value in values.tolist()]
    observed = [point.cls if method == "cls" else point.clsb for point in found]
    expected = [point.expected_cls if method == "cls" else point.expected_clsb for point in found]
    return PValueCurve(values, np.array(observed), np.array(expected).T)


def _wilks_curve(profile: Profile, found: IntervalResult) -> PValueCurve:
    best = found.best_fit
    arms = [end - best if math.isfinite(end) else 0.0 for end in (found.lower, found.upper)]
    low, high = max(best + 2 * arms[0], profile.low), min(best + 2 * arms[1], profile.high)
    values = np.union1d(np.linspace(low, high, 61), best)
    observed = [2 * tail(math.sqrt(profile.rise(value)[0])) for value in values.tolist()]
    return PValueCurve(values, np.array(observed), np.empty((0, len(values))))
