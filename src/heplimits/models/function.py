"""A model defined by a Python function from named parameters to expected counts."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from heplimits.arrays import Floats, as_floats
from heplimits.errors import ComputationError, InputError
from heplimits.fitting.engine import Minimum
from heplimits.fitting.likelihood import Likelihood
from heplimits.fitting.structure import COUNT, GAUSSIAN, Structure, build_structure
from heplimits.models import options
from heplimits.models.base import TOLERANCE
from heplimits.models.callbacks import callback_likelihood, natural_scales
from heplimits.models.parameters import Constraints, Parameters
from heplimits.models.tracing.recording import record
from heplimits.models.tracing.tape import replay_engine
from heplimits.models.wells import DEFAULT_STARTS, MultiStartModel

Bins = Mapping[str, ArrayLike] | ArrayLike
"""A number for each bin: in one array of any shape, or in one for each named channel."""

_ONLY_CHANNEL = "data"
_MOST_STARTS = 100_000


@dataclass(frozen=True)
class UserFunction:
    """The user's function as one from a vector to a vector, with its faults put into words."""

    function: Callable[..., Bins]
    names: Sequence[str]
    shapes: Mapping[str, tuple[int, ...]]
    """The shape of each channel's observations."""

    def __call__(self, values: Floats) -> Floats:
        try:
            return self.flattened(self.unchecked(values), float)
        except ArithmeticError:  # Where numpy would give an infinity, `math` raises.
            return np.full(sum(map(math.prod, self.shapes.values())), np.nan)
        except Exception as error:
            cause = error if isinstance(error, InputError) else f"it raised {error!r}"
            raise InputError(f"the model's function at {self.where(values)}: {cause}") from error

    def unchecked(self, values: Any) -> Bins:
        """What the function returns."""
        return self.function(**dict(zip(self.names, values, strict=True)))

    def flattened(self, bins: Bins, kind: type) -> NDArray[Any]:
        """``bins`` as one vector, if they are laid out as the observations are."""
        channels = _by_channel(bins)
        if channels.keys() != self.shapes.keys():
            raise InputError(f"expected the channels {list(self.shapes)}, found {list(channels)}")
        parts = []
        for name, shape in self.shapes.items():
            part = np.asarray(channels[name])
            if channels[name] is None or part.dtype.kind not in "iufO":
                raise InputError(f"expected real numbers, found {channels[name]!r:.60}")
            if part.shape != shape and not part.size == math.prod(shape) == 1:
                place = "" if name == _ONLY_CHANNEL else f" in channel {name!r}"
                raise InputError(f"the data{place} have shape {shape}, but found {part.shape}")
            parts.append(part.ravel())
        return np.concatenate(parts, dtype=kind, casting="unsafe")

    def where(self, values: Floats) -> str:
        """``values`` by name, for messages."""
        return ", ".join(f"{name}={x:.6g}" for name, x in zip(self.names, values, strict=True))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FunctionModel(MultiStartModel):
    """The model that `function_model` builds."""

    function: UserFunction
    compiled: bool
    """Whether fits replay a recording of the function, rather than call it."""

    @property
    def default_expected_poi(self) -> float | None:
        """The POI's initial value, since 1 need not mean anything in the user's units."""
        initial = self.parameters.initial.item(self.poi_index)
        return initial if initial > 0 else None

    def minimise(
        self,
        data: Floats,
        start: Floats,
        lower: Floats,
        upper: Floats,
        tolerance: float = TOLERANCE,
    ) -> Minimum:
        try:
            return super().minimise(data, start, lower, upper, tolerance)
        except ComputationError:
            _check_finite(self.function, np.clip(start, lower, upper))
            raise


def function_model(
    expected: Callable[..., Bins],
    observed: Bins,
    *,
    initial: Mapping[str, float],
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    constraints: Mapping[str, tuple[float, float]] | None = None,
    fixed: Mapping[str, float] | None = None,
    errors: Bins | None = None,
    poi: str | None = None,
    starts: int = DEFAULT_STARTS,
) -> FunctionModel:
    """The model ``L = prod_i Poisson(n_i | nu_i(theta)) prod_k Normal(a_k | theta_k, sigma_k)``.

    Args:
        expected: The function nu. It takes each parameter by name, and returns the expected
            counts, laid out as ``observed`` is.
        observed: The counts n: a number, an array, or a dict of arrays by channel.
        initial: Where each free parameter starts.
        bounds: Physical limits, as (lower, upper) with None for an open side.
        constraints: Gaussian measurements of parameters, as (a, sigma). A sigma of 0 fixes one.
        fixed: Parameters held at the given values.
        errors: If given, ``observed`` are Gaussian measurements with these standard deviations.
        poi: The parameter of interest; by default the first in ``initial``.
        starts: How many scattered starts look for other minima. With 1, fits are only local.
    """
    if not callable(expected):
        raise InputError(f"the first argument must be a function, not {expected!r:.60}")
    if not isinstance(starts, int | np.integer) or not 1 <= starts <= _MOST_STARTS:
        raise InputError(f"starts must be a whole number from 1 to {_MOST_STARTS}, not {starts!r}")
    parameters, measured, auxiliary = _parameters(initial, bounds, constraints, fixed)
    if poi is not None:
        parameters.index(poi)
    channels = {
        name: as_floats(bins, "the observed data") for name, bins in _by_channel(observed).items()
    }
    sizes = [bins.size for bins in channels.values()]
    if not sizes or 0 in sizes:
        raise InputError("the observed data have no bins")
    shapes = {name: bins.shape for name, bins in channels.items()}
    function = UserFunction(expected, parameters.names, shapes)
    _check_finite(function, parameters.initial)
    structure = _structure(function, sum(sizes), errors, measured)
    scales = natural_scales(structure, function, parameters)
    recorded = _recorded_likelihood(structure, function, parameters, scales)
    ends = np.cumsum(sizes).tolist()
    model = FunctionModel(
        parameters=parameters,
        constraints=measured,
        data=np.append(np.zeros(sum(sizes)), auxiliary),
        poi=poi or parameters.names[0],
        channels=dict(zip(channels, map(slice, [0, *ends], ends), strict=False)),
        likelihood=recorded or callback_likelihood(structure, function, parameters, scales),
        scales=scales,
        starts=int(starts),
        function=function,
        compiled=recorded is not None,
    )
    return model.with_data({name: bins.ravel() for name, bins in channels.items()})


def _by_channel(bins: Bins) -> Mapping[str, ArrayLike]:
    return bins if isinstance(bins, Mapping) else {_ONLY_CHANNEL: bins}


def _check_finite(function: UserFunction, values: Floats) -> None:
    with np.errstate(all="ignore"):
        yields = function(values)
    for index in np.flatnonzero(~np.isfinite(yields)):
        raise InputError(
            f"the model's function gives {yields[index]} in bin {index} at "
            f"{function.where(values)}; choose initial values and bounds where it is defined"
        )


def _parameters(
    initial: Any, bounds: Any, constraints: Any, fixed: Any
) -> tuple[Parameters, Constraints, Floats]:
    """The parameters, their constraints, and the auxiliary data."""
    held, measured = options.held_and_measured(fixed, constraints)
    values = options.named_values(initial, "initial")
    values |= {name: pair[0] for name, pair in measured.items() if name not in values} | held
    if not values:
        raise InputError("the model has no parameters; give each a value in initial=")
    names, start = list(values), np.array(list(values.values()))
    is_fixed = np.array([name in held for name in names])
    places = {name: index for index, name in enumerate(names)}
    lower, upper = options.named_bounds(
        bounds, places, np.repeat([[-np.inf], [np.inf]], len(names), 1)
    )
    for index in np.flatnonzero((start < lower) | (start > upper)):
        if names[index] in held or names[index] in initial:
            raise InputError(
                f"{names[index]!r} is set to {start[index]:g}, outside its bounds "
                f"[{lower[index]:g}, {upper[index]:g}]"
            )
    parameters = Parameters(
        groups=places,
        initial=start.clip(lower, upper),
        lower=lower,
        upper=upper,
        fixed=is_fixed,
    )
    return parameters, *options.gaussian_constraints(measured, places)


def _structure(
    function: UserFunction, bins: int, errors: Bins | None, constraints: Constraints
) -> Structure:
    return build_structure(
        is_local=np.zeros(len(function.names), dtype=bool),
        term=np.full(bins, COUNT if errors is None else GAUSSIAN),
        weight=np.ones(bins) if errors is None else _sigmas(function, bins, errors) ** -2.0,
        constraints=(constraints.parameter, constraints.is_poisson, constraints.width),
    )[0]


def _sigmas(function: UserFunction, bins: int, errors: Any) -> Floats:
    try:
        sigmas = errors if np.isscalar(errors) else function.flattened(errors, float)
    except ValueError as error:
        raise InputError(f"errors: {error}") from None
    sigmas = as_floats(sigmas, "errors", like=np.empty(bins))
    if sigmas.min() <= 0:
        raise InputError(f"errors must be positive, but bin {sigmas.argmin()} has {sigmas.min():g}")
    return sigmas


def _recorded_likelihood(
    structure: Structure, function: UserFunction, parameters: Parameters, scales: Floats
) -> Likelihood | None:
    """The likelihood of a recording, if the function has one that reproduces it."""
    tape = record(
        lambda symbols: function.flattened(function.unchecked(symbols), object), len(parameters)
    )
    if tape is None:
        return None
    likelihood = Likelihood(structure, partial(replay_engine, tape, scales))
    # A function may catch the error that a symbol raises, or treat symbols and numbers apart.
    steps = np.random.default_rng(0).standard_normal((8, len(parameters))) * scales
    probes = parameters.initial + steps * np.geomspace(0.1, 100, len(steps))[:, None]
    for values in (parameters.initial, *probes.clip(parameters.lower, parameters.upper)):
        try:
            with np.errstate(all="ignore"):
                called = function(values)
        except InputError:
            return None
        replayed = likelihood.engine.predict(values)
        noise = 1e-12 * np.abs(called[np.isfinite(called)]).max(initial=0)
        if not np.allclose(replayed, called, rtol=1e-9, atol=noise, equal_nan=True):
            return None
    return likelihood
