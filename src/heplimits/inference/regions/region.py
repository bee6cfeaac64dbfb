"""Regions of two parameters: the call that users make."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import InputError, check_choice
from heplimits.files import PathLike
from heplimits.inference.calculators.choice import ENOUGH_EVENTS, Choice, choose
from heplimits.inference.calculators.effort import effort
from heplimits.inference.calculators.exact import obstacle, outcome_count
from heplimits.inference.calculators.settings import (
    Settings,
    checked_settings,
    open_calculator,
    refuse_prior,
)
from heplimits.inference.intervals import profile_ends
from heplimits.inference.profile import Profile
from heplimits.inference.regions.calibration import Calibration
from heplimits.inference.regions.construction import Construction, construct
from heplimits.inference.regions.outlines import shadow
from heplimits.inference.regions.results import RegionResult
from heplimits.inference.regions.surface import Surface
from heplimits.inference.results import range_notes
from heplimits.jobs.runner import Job
from heplimits.jobs.settings import DEFAULT_SEED, Resources, check_count
from heplimits.levels import ONE_SIGMA, check_level
from heplimits.models.base import Model, check_model
from heplimits.models.binned import BinnedModel

if TYPE_CHECKING:
    from heplimits.inference.bayes.priors import PriorChoice

DEFAULT_LEVELS = (ONE_SIGMA, 0.95)

_MOST_LEVELS = 10
_MOST_POINTS = 256
_QUICK_OUTCOMES = 5000
_LEAST_TOY_P_VALUE = 1e-3


def region(
    model: Model,
    x: str,
    y: str,
    *,
    cl: float | Sequence[float] = DEFAULT_LEVELS,
    method: str = "profile",
    calculator: str = "auto",
    points: int | None = None,
    prior: "PriorChoice | None" = None,
    prior_range: tuple[float, float] | None = None,
    toys: int | None = None,
    precision: float | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    client: Any = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> RegionResult:
    """The points (x, y) that a likelihood-ratio test accepts, or a credible region.

    The statistic is ``t = -2 ln(L(x, y) / L_max)``, with the other parameters fitted and the
    maximum taken within all bounds. A point is accepted if ``P(t >= observed t) > 1 - cl``. That
    is ``t < -2 ln(1 - cl)`` by Wilks' theorem; toys at each point make it the construction of
    Feldman and Cousins, Phys. Rev. D 57 (1998) 3873.

    Args:
        model: Any model.
        x: The first parameter.
        y: The second.
        cl: One level or several.
        method: "profile" leaves the choice to ``calculator``. "feldman-cousins" is the same, but
            never by Wilks' theorem. "bayes" gives the densest part of the marginal posterior.
        calculator: "auto" uses Wilks' theorem unless the sensitivity rests on few events.
        points: How many points round the outermost contour are tested by toys or by a sum. By
            default 32 (64 for sums), and twice as many where interpolation proves poor.
        prior: For "bayes", as in `heplimits.interval`.
        prior_range: Likewise.
        toys: At each point; by default as many as ``precision`` needs.
        precision: The Monte Carlo error to aim for, relative to a contour's distance from the
            best fit. The remaining options are those of `heplimits.upper_limit`.
    """
    check_model(model)
    check_choice("method", method, ("profile", "feldman-cousins", "bayes"))
    resources = Resources(workers, client, scheduler, checkpoint, progress)
    settings = checked_settings(calculator, toys, precision, seed, resources)
    indices, levels = _free_indices(model, x, y), _checked_levels(cl)
    if method == "bayes":
        if points is not None:
            raise InputError("points is an option of frequentist methods; leave it out for bayes")
        return _credible(model, indices, levels, settings, prior, prior_range)
    refuse_prior(method, prior, prior_range)
    if method == "feldman-cousins" and calculator == "asymptotic":
        raise InputError('the asymptotic region is that of method="profile"')
    if points is not None:
        points = check_count(points, "points", _MOST_POINTS, least=8)
    return _confidence(model, indices, levels, method, settings, points)


def _free_indices(model: Model, x: str, y: str) -> list[int]:
    indices = [model.parameters.index(name) for name in (x, y)]
    if indices[0] == indices[1]:
        raise InputError(f"a region needs two different parameters, but got {x!r} twice")
    for name, index in zip((x, y), indices, strict=True):
        if model.parameters.bounds[0][index] == model.parameters.bounds[1][index]:
            raise InputError(f"{name!r} is fixed, so it has no region")
    return indices


def _checked_levels(cl: float | Sequence[float]) -> tuple[float, ...]:
    levels = sorted({check_level(level) for level in np.ravel(np.array(cl, dtype=object))})
    if not 1 <= len(levels) <= _MOST_LEVELS:
        raise InputError(f"cl takes from 1 to {_MOST_LEVELS} levels, but got {len(levels)}")
    return tuple(levels)


def _confidence(
    model: Model,
    indices: list[int],
    cl: tuple[float, ...],
    method: str,
    settings: Settings,
    points: int | None,
) -> RegionResult:
    heights, reason = np.sqrt(-2 * np.log1p(-np.array(cl))), None
    # The few fits of the observed data are not worth a cluster or a checkpoint.
    local = Resources(settings.resources.workers, progress=False)
    with Job("Region", local, tuple) as job:
        surface = Surface(model, indices, model.best_fit(), job)
        if settings.calculator == "auto":
            name, reason = _choose(surface, heights[-1], method)
            settings = settings._replace(calculator=name)
        if settings.calculator == "asymptotic":
            found = _asymptotic(surface, cl, heights)
        else:
            model = model.physical()
            surface = Surface(model, indices, model.best_fit(), job)
            found = _calibrated(surface, cl, heights, settings, points)
    return replace(found, reason=reason)


def _choose(surface: Surface, sigmas: float, method: str) -> Choice:
    """Wilks' theorem if it is good for both parameters, and otherwise a sum or toys."""
    model, reason = surface.model, "the method calls for a construction"
    profiles = [
        Profile(model, model.data, index, low, high, surface.best)
        for index, (low, high) in zip(surface.indices, surface.bounds.tolist(), strict=True)
    ]
    if method == "profile":
        choices = []
        for profile in profiles:
            towards = profile.high if profile.best_value < profile.high else profile.low
            choices.append(choose(profile.asimov(profile.best_value), towards, 2 * ENOUGH_EVENTS))
        name, reason = max(choices, key=lambda choice: choice.calculator != "asymptotic")
        if name == "asymptotic":
            return Choice(name, reason)
    if isinstance(model, BinnedModel) and not obstacle(model, surface.indices):
        ends = [(p, end.position) for p in profiles for end in profile_ends(p, sigmas**2)]
        tips = [profile.at(end).values for profile, end in ends if math.isfinite(end)]
        if len(tips) == len(ends) and outcome_count(model, tips) <= _QUICK_OUTCOMES:
            return Choice("exact", reason)
    if method == "profile" and math.exp(-(sigmas**2) / 2) < _LEAST_TOY_P_VALUE:
        return Choice("asymptotic", f"the level is too high for toys, although {reason}")
    return Choice("toys", reason)


def _asymptotic(surface: Surface, cl: tuple[float, ...], heights: Floats) -> RegionResult:
    built = construct(surface, heights, None)
    found = _result(surface.model, surface.indices, cl, built, "profile", "asymptotic")
    touched = [
        name
        for axis, name in enumerate(surface.names)
        if np.isin(shadow(built.outlines[-1], axis), surface.bounds[axis]).any()
    ]
    notes = list(found.notes)
    if touched:
        notes.append(
            f"The region meets a bound of {' and of '.join(touched)}, near which Wilks' theorem "
            "overcovers. The method feldman-cousins does not."
        )
    if found.pieces() > 1:
        notes.append("With several minima, Wilks' theorem can undercover. Prefer feldman-cousins.")
    return replace(found, notes=tuple(notes))


def _calibrated(
    surface: Surface, cl: tuple[float, ...], heights: Floats, settings: Settings, points: int | None
) -> RegionResult:
    model, indices = surface.model, surface.indices
    with open_calculator(model, indices, settings, "Region", indices, cl, points) as calculator:
        calibration = Calibration(calculator, heights, settings, points)
        built = construct(surface, heights, calibration)
    found = _result(model, indices, cl, built, "feldman-cousins", settings.calculator)
    found = replace(found, contour_error=calibration.errors, tested=calibration.tested)
    return effort(model, calculator, settings, 0.0).record(found)


def _credible(
    model: Model,
    indices: list[int],
    cl: tuple[float, ...],
    settings: Settings,
    prior: "PriorChoice | None",
    prior_range: tuple[float, float] | None,
) -> RegionResult:
    from heplimits.inference.regions.credible import credible_outlines

    joint, outlines = credible_outlines(model, indices, cl, settings, prior, prior_range)
    built = Construction(outlines, np.array(joint.mode))
    found = _result(model, indices, cl, built, "bayes", joint.calculator)
    return replace(found, prior=joint.prior, seed=joint.seed, notes=(*found.notes, *joint.notes))


def _result(
    model: Model,
    indices: list[int],
    cl: tuple[float, ...],
    built: Construction,
    method: str,
    calculator: str,
) -> RegionResult:
    (x, y), (lower, upper) = indices, model.parameters.bounds
    notes: tuple[str, ...] = ()
    for axis, index in enumerate(indices):
        reach = shadow(built.outlines[-1], axis).max(initial=-math.inf)
        notes += range_notes(model, reach, index=index)
    return RegionResult(
        parameters=(model.parameters.names[x], model.parameters.names[y]),
        best_fit=(built.best_fit.item(0), built.best_fit.item(1)),
        cl=cl,
        contours=tuple(built.outlines),
        bounds=((lower.item(x), upper.item(x)), (lower.item(y), upper.item(y))),
        method=method,
        calculator=calculator,
        notes=notes,
    )
