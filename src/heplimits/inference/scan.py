"""Profile scans."""

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Floats, as_floats
from heplimits.errors import InputError
from heplimits.inference.intervals import free_profile, profile_ends, step_size
from heplimits.inference.profile import Profile
from heplimits.models.base import Model, check_model
from heplimits.results.base import Result
from heplimits.results.rounding import number
from heplimits.results.summary import Summary, Table

_DEFAULT_RISE = 9.0
_MOST_POINTS = 100_000


class ScanResult(Result):
    """The profile likelihood of one parameter."""

    parameter: str
    best_fit: float
    values: Floats
    delta_twice_nll: Floats
    """``-2 ln(L / L_max)`` at each value: infinite where a yield would have to be negative."""

    def summary(self) -> Summary:
        pairs = zip(self.values, self.delta_twice_nll, strict=True)
        rows = [(number(value), f"{rise:.4f}") for value, rise in pairs]
        title = f"Profile of {self.parameter} (best fit {number(self.best_fit)})"
        return Summary(title, [Table(rows, (self.parameter, "-2 ln(L / L_max)"))])


def scan(
    model: Model, parameter: str | None = None, *, values: ArrayLike | None = None, points: int = 41
) -> ScanResult:
    """The profile ``-2 ln(L(x) / L_max)``, with all other parameters fitted at each value x.

    Args:
        model: Any model.
        parameter: The parameter to scan; by default the POI.
        values: Where to evaluate the profile; by default across three sigmas on each side.
        points: How many values that default has.
    """
    check_model(model)
    if not isinstance(points, int | np.integer) or not 2 <= points <= _MOST_POINTS:
        raise InputError(f"points must be a whole number from 2 to {_MOST_POINTS}, not {points!r}")
    profile = free_profile(model, parameter)
    grid = _default_values(profile, points) if values is None else as_floats(values, "values")
    grid = grid.ravel()
    deviances, revisions = np.empty(len(grid)), -1
    while revisions != profile.revisions:  # A lower minimum puts earlier points in doubt.
        revisions = profile.revisions
        for i in np.argsort(np.abs(grid - profile.best_value)):
            deviances[i] = profile.at(grid.item(i)).deviance
    rise = deviances - profile.best.deviance
    # Beyond the parameter's bounds the likelihood may truly exceed that of the best fit.
    within = (profile.low <= grid) & (grid <= profile.high)
    return ScanResult(
        parameter=model.parameters.names[profile.index],
        best_fit=profile.best_value,
        values=grid,
        delta_twice_nll=np.where(within, np.maximum(rise, 0.0), rise),
    )


def _default_values(profile: Profile, points: int) -> Floats:
    ends = np.array([end.position for end in profile_ends(profile, _DEFAULT_RISE)])
    fallback = profile.best_value + 10 * step_size(profile) * np.array([-1, 1])
    low, high = np.where(np.isfinite(ends), ends, fallback)
    return np.linspace(low, high, points)
