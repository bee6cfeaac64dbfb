"""The counting experiment, built as a workspace."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from heplimits.errors import InputError, check_choice
from heplimits.models.workspace import sizes
from heplimits.models.workspace.checks import check_finite
from heplimits.models.workspace.records import (
    Channel,
    Config,
    Histosys,
    Measurement,
    Modifier,
    Normfactor,
    Normsys,
    Observation,
    Sample,
    Scales,
    Setting,
    Templates,
    Workspace,
)

Distribution = Literal["gaussian", "lognormal"]

_POI = "mu"
_SIGNAL_PULL = "signal_pull"
_LARGEST_PULL = 1000.0
"""The format needs finite bounds. The constraint is exp(-500,000) at this one."""
_LARGEST_EXPONENT = 100.0
"""Keeps a log-normal factor finite within its bounds."""
_MOST_CONTROL_EVENTS = 1e12


def counting_workspace(
    observed: ArrayLike,
    signal: ArrayLike = 1.0,
    background: ArrayLike = 0.0,
    *,
    background_error: ArrayLike = 0.0,
    signal_error: ArrayLike = 0.0,
    constraint: Distribution = "gaussian",
    background_constraint: Distribution | None = None,
    signal_constraint: Distribution | None = None,
    control_count: ArrayLike | None = None,
    transfer_factor: ArrayLike | None = None,
    poi_bounds: tuple[float, float] = (0.0, 10.0),
) -> Workspace:
    """A counting experiment, ``n ~ Poisson(f * mu + b)``, with the parameter of interest ``mu``.

    An uncertain ``x`` (``f`` or ``b``), estimated as ``x0 +- sigma``, depends on a pull ``theta``
    that is measured by ``a ~ N(theta, 1)``, with ``a = 0`` observed:

    - ``"gaussian"``: ``x = x0 + sigma * theta``. The limits are ``f >= 0`` and
      ``f * mu + b >= 0``, so ``b`` itself may be negative.
    - ``"lognormal"``: ``x = x0 * (1 + sigma / x0) ** theta``, so that ``x0`` is the median. Within
      ``|theta| < 1`` this is normsys's polynomial, which matches it to 1e-5 for ``sigma <= x0``.

    Or the background is measured in a control region, ``m ~ Poisson(b / transfer_factor)``.

    Arrays give several bins, each a channel of its own. Their backgrounds are independent,
    while one pull moves the signal in all of them.

    Args:
        observed: The count ``n``.
        signal: ``f``, the signal events expected at ``mu = 1``. With the default, ``mu`` is the
            number of signal events.
        background: ``b``, in events. It may be 0, with or without a Gaussian error.
        background_error: The uncertainty on ``b``, in events. Its pull is ``background_pull``.
        signal_error: The uncertainty on ``f``, in events. Its pull is ``signal_pull``.
        constraint: The distribution of both uncertainties.
        background_constraint: That of the background alone, in place of ``constraint``.
        signal_constraint: That of the signal alone, in place of ``constraint``.
        control_count: The count ``m`` in the control region, the channel ``CR``. It takes the place
            of ``background`` and its error, and ``b`` becomes the free parameter ``background``.
        transfer_factor: The background expected in the signal region, ``SR``, for each event
            expected in the control region.
        poi_bounds: The bounds of ``mu``. A negative lower one lets fits find a deficit.
    """
    background_constraint = background_constraint or constraint
    signal_constraint = signal_constraint or constraint
    for choice in (constraint, background_constraint, signal_constraint):
        check_choice("constraint", choice, ("gaussian", "lognormal"))
    if (control_count is None) != (transfer_factor is None):
        raise InputError("control_count and transfer_factor must be given together")
    bins = _per_bin(
        {
            "observed": observed,
            "signal": signal,
            "signal_error": signal_error,
            "background": background,
            "background_error": background_error,
            "control_count": 0.0 if control_count is None else control_count,
            "transfer_factor": 1.0 if transfer_factor is None else transfer_factor,
        }
    )
    draft = _Draft(poi_bounds)
    for index, given in enumerate(bins):
        # Padded, since channels are put in order of name.
        suffix = f"_{index:0{len(str(len(bins) - 1))}}" if len(bins) > 1 else ""
        if control_count is None:
            known = draft.estimated_background(given, background_constraint, suffix)
        else:
            known = draft.measured_background(given, suffix)
        samples = [draft.signal(given, signal_constraint), known]
        draft.add_channel(f"SR{suffix}", samples, given["observed"])
    return draft.finish()


def _per_bin(arguments: dict[str, ArrayLike]) -> list[dict[str, float]]:
    """The value of each argument in each bin. A single number serves every bin."""
    columns = {name: _numbers(values, name) for name, values in arguments.items()}
    bins = len(columns["observed"])
    sizes.check_size(bins, sizes.MOST_BINS, "bins")
    for name, column in columns.items():
        if len(column) not in (1, bins):
            raise InputError(f"{name} has length {len(column)}, but observed has length {bins}")
        if min(column) < 0:
            raise InputError(f"{name} cannot be negative, but is {min(column)}")
    return [
        {name: column[index % len(column)] for name, column in columns.items()}
        for index in range(bins)
    ]


def _numbers(values: ArrayLike, name: str) -> list[float]:
    try:
        array = np.array(values, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a number or a list of numbers: {error}") from error
    if array.ndim > 1 or not array.size:
        raise InputError(
            f"{name} must be a number or a list of numbers, not of shape {array.shape}"
        )
    numbers: list[float] = array.tolist()
    check_finite(numbers, name)
    return numbers


class _Draft:
    """The parts of the workspace, as they are gathered bin by bin."""

    def __init__(self, poi_bounds: tuple[float, float]) -> None:
        ends = _numbers(poi_bounds, "poi_bounds")
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise InputError(f"poi_bounds must be a lower and a higher number, not {poi_bounds}")
        self.channels: list[Channel] = []
        self.observations: list[Observation] = []
        self.bounds = {_POI: (ends[0], ends[1])}
        self.initial = {_POI: min(max(1.0, ends[0]), ends[1])}

    def add_channel(self, name: str, samples: list[Sample], count: float) -> None:
        self.channels.append(Channel(name, samples))
        self.observations.append(Observation(name, [count]))

    def signal(self, given: dict[str, float], constraint: Distribution) -> Sample:
        value, error = given["signal"], given["signal_error"]
        modifiers = self._uncertainty(_SIGNAL_PULL, "signal", value, error, constraint)
        if error and constraint == "gaussian":
            # Just short of f = 0, so that rounding cannot make the signal negative.
            self._confine(_SIGNAL_PULL, -value / error * (1 - 1e-12), _LARGEST_PULL)
        return Sample("signal", [value], [Normfactor(_POI, None), *modifiers])

    def estimated_background(
        self, given: dict[str, float], constraint: Distribution, suffix: str
    ) -> Sample:
        value, error = given["background"], given["background_error"]
        pull = f"background_pull{suffix}"
        modifiers = self._uncertainty(pull, "background", value, error, constraint)
        return Sample("background", [value], modifiers)

    def measured_background(self, given: dict[str, float], suffix: str) -> Sample:
        """Add the control region, and give the signal region's sample."""
        if given["background"] or given["background_error"]:
            raise InputError("give either background and its error, or control_count; not both")
        count, transfer = given["control_count"], given["transfer_factor"]
        if not transfer:
            raise InputError("transfer_factor must be positive")
        name = f"background{suffix}"
        self.initial[name] = count * transfer
        self.bounds[name] = (0.0, max(_MOST_CONTROL_EVENTS, 10 * count) * transfer)
        free: list[Modifier] = [Normfactor(name, None)]
        self.add_channel(f"CR{suffix}", [Sample("background", [1 / transfer], free)], count)
        return Sample("background", [1.0], free)

    def _uncertainty(
        self, pull: str, what: str, value: float, error: float, constraint: Distribution
    ) -> list[Modifier]:
        if not error:
            return []
        if constraint == "gaussian":
            self._confine(pull, -_LARGEST_PULL, _LARGEST_PULL)
            # With equal steps up and down, the interpolation of a histosys is a straight line.
            return [Histosys(pull, Templates([value + error], [value - error]))]
        if not value:
            raise InputError(f"a {what} of 0 cannot have a log-normal error; use a Gaussian one")
        reach = _LARGEST_EXPONENT / max(
            math.log1p(error / value), _LARGEST_EXPONENT / _LARGEST_PULL
        )
        self._confine(pull, -reach, reach)
        return [Normsys(pull, Scales(1 + error / value, value / (value + error)))]

    def _confine(self, pull: str, lower: float, upper: float) -> None:
        old_lower, old_upper = self.bounds.get(pull, (lower, upper))
        self.bounds[pull] = (max(lower, old_lower), min(upper, old_upper))

    def finish(self) -> Workspace:
        settings = [
            Setting(name, inits=[self.initial.get(name, 0.0)], bounds=[ends])
            for name, ends in self.bounds.items()
        ]
        measurement = Measurement("counting", Config(_POI, settings))
        return Workspace(self.channels, self.observations, [measurement], "1.0.0")
