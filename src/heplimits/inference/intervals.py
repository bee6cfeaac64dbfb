"""Profile-likelihood intervals, by our own search and by MINOS."""

import math
from dataclasses import replace

from heplimits.errors import ComputationError, InputError
from heplimits.inference.normal import wilks_threshold
from heplimits.inference.profile import Profile
from heplimits.inference.results import IntervalResult, range_notes
from heplimits.inference.search import Crossing
from heplimits.models.base import Model


def free_profile(model: Model, parameter: str | None) -> Profile:
    """The observed profile of a parameter, by default the POI, within its own bounds."""
    index = model.poi_index if parameter is None else model.parameters.index(parameter)
    if model.parameters.fixed[index]:
        raise InputError(f"{parameter!r} is fixed, so it has no profile")
    lower, upper = model.parameters.lower.item(index), model.parameters.upper.item(index)
    return Profile(model, model.data, index, lower, upper, model.best_fit())


def profile_ends(
    profile: Profile, threshold: float, guesses: tuple[float, float] | None = None
) -> tuple[Crossing, Crossing]:
    """Where the profile has risen by ``threshold``, below and above its lowest minimum."""
    while True:
        improvements, best = profile.improvements, profile.best_value
        if guesses is None or not guesses[0] < best < guesses[1]:
            reach = math.sqrt(threshold) * step_size(profile)
            guesses = best - reach, best + reach
        lower = profile.crossing(threshold, guess=guesses[0], bound=profile.low)
        upper = profile.crossing(threshold, guess=guesses[1], bound=profile.high)
        if profile.improvements == improvements:
            return lower, upper
        guesses = None


def step_size(profile: Profile) -> float:
    """About one standard deviation of the profile's parameter."""
    model, index = profile.model, profile.index
    bounds = model.bounds_with(index, profile.low, profile.high)
    variance = model.covariance(profile.data, profile.best.values, *bounds).variances.item(index)
    size = math.sqrt(variance) if 0 < variance < math.inf else max(abs(profile.best_value), 1.0)
    # On a bound the profile rises with a slope, which may be the faster.
    slope = abs(profile.best.gradient.item(index))
    return min(size, 1 / slope) if slope else size


def profile_interval(
    profile: Profile, cl: float, guesses: tuple[float, float] | None = None
) -> IntervalResult:
    """The values with ``-2 ln(L / L_max) <= chi2_1(cl)`` (Wilks' theorem)."""
    lower, upper = profile_ends(profile, wilks_threshold(cl), guesses)
    model = profile.model
    return IntervalResult(
        parameter=model.parameters.names[profile.index],
        best_fit=profile.best_value,
        lower=lower.position,
        upper=upper.position,
        at_lower_bound=lower.at_bound,
        at_upper_bound=upper.at_bound,
        new_minimum=profile.improvements > 0,
        cl=cl,
        method="profile",
        calculator="asymptotic",
        notes=range_notes(model, upper.position, index=profile.index),
    )


def minos_interval(profile: Profile, cl: float) -> IntervalResult:
    """The same interval from iminuit's MINOS, which is given the profile as its cost.

    MINOS stops within 1% of the threshold, so its ends are then refined with the exact slope.
    """
    from heplimits.fitting.minuit import run_minos

    try:
        ends = run_minos(
            lambda value: profile.at(value).deviance,
            best=profile.best_value,
            step=step_size(profile),
            bounds=(profile.low, profile.high),
            threshold=wilks_threshold(cl),
        )
    except ComputationError:  # Minuit tries values that the interval does not need.
        ends = None
    interval = profile_interval(profile, cl, ends and (ends.lower, ends.upper))
    new_minimum = interval.new_minimum or (ends is not None and ends.new_minimum)
    return replace(interval, method="minos", new_minimum=new_minimum)
