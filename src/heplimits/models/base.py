"""The one interface through which every method of inference sees a model."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Floats, as_floats
from heplimits.errors import ComputationError, InputError, unknown_name
from heplimits.fitting.covariance import Covariance
from heplimits.fitting.engine import Minima, Minimum
from heplimits.models.parameters import Constraints, NamedValues, Parameters

TOLERANCE = 1e-10
"""How far above its minimum the deviance of a fit may be, unless the caller asks otherwise."""

Values = Mapping[str, ArrayLike] | ArrayLike
"""Parameter values: a whole vector, or some by name with the others at their initial values."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Model(ABC):
    """A likelihood and its observed data. Models are immutable: methods return new ones.

    A data set is one vector, which ends with the auxiliary data of ``constraints``. A batch of
    data sets, of values or of bounds has one to a row. The *deviance* is -2 ln L less a constant
    that depends on the data alone.
    """

    parameters: Parameters
    constraints: Constraints
    data: Floats
    poi: str | None
    """The name of the parameter of interest."""
    declared_poi_upper: float = math.inf
    """The upper bound that a workspace gave the POI. Results say when they lie beyond it."""

    @abstractmethod
    def evaluate(self, data: Floats, values: Floats, *, gradient: bool = False) -> Minima:
        """The deviance, infinite where the likelihood is 0, for rows of data or of values."""

    @abstractmethod
    def expected_data(self, values: Floats) -> Floats:
        """The Asimov data set for ``values``."""

    @abstractmethod
    def draw(self, values: Floats, size: int, rng: "np.random.Generator") -> Floats:
        """``size`` data sets, drawn at one row of values or each at its own."""

    @abstractmethod
    def covariance(self, data: Floats, values: Floats, lower: Floats, upper: Floats) -> Covariance:
        """The covariance at a minimum. Equal bounds fix a parameter."""

    @abstractmethod
    def with_data(self, data: ArrayLike, *, auxiliary: ArrayLike | None = None) -> Self:
        """The same model with other observations."""

    @abstractmethod
    def _attempt(
        self, data: Floats, start: Floats, lower: Floats, upper: Floats, tolerance: float
    ) -> Minimum:
        """One fit from one start, as `heplimits.fitting.engine.Engine.minimise`."""

    @abstractmethod
    def _attempt_many(
        self, data: Floats, start: Floats, lower: Floats, upper: Floats, tolerance: float
    ) -> Minima:
        """A batch of such fits."""

    @abstractmethod
    def _saturated_twice_nll(self) -> float:
        """-2 ln L less the deviance, for the observed data."""

    def minimise(
        self,
        data: Floats,
        start: Floats,
        lower: Floats,
        upper: Floats,
        tolerance: float = TOLERANCE,
    ) -> Minimum:
        """Fit one data set, or raise. The deviance is infinite if no values are allowed."""
        found = self._attempt(data, start, lower, upper, tolerance)
        if math.isnan(found.deviance):
            found = self._retry(data, start, lower, upper, tolerance)
        if math.isnan(found.deviance):
            raise ComputationError(
                "the fit did not converge from any of several starts; look for parameters that "
                "can run off to infinity, or that the data cannot tell apart"
            )
        return found

    def minimise_many(
        self,
        data: Floats,
        start: Floats,
        lower: Floats,
        upper: Floats,
        tolerance: float = TOLERANCE,
    ) -> Minima:
        """Fit a batch. A fit that fails is retried from other starts, then has a NaN deviance.

        Each argument is one row for all fits, or a row for each. Equal bounds fix a parameter.
        """
        found = self._attempt_many(data, start, lower, upper, tolerance)
        for row in np.flatnonzero(np.isnan(found.deviance)):
            one = [item if item.ndim == 1 else item[row] for item in (data, start, lower, upper)]
            retried = self._retry(one[0], one[1], one[2], one[3], tolerance)
            found.values[row], found.deviance[row], found.gradient[row] = retried
        return found

    def _retry(
        self, data: Floats, start: Floats, lower: Floats, upper: Floats, tolerance: float
    ) -> Minimum:
        """A minimum that lies above ``start`` is the wrong one, and counts as a failure."""
        ceiling = self.evaluate(data, start.clip(lower, upper)).deviance[0] + 10 * tolerance
        for other_start in self._other_starts(start):
            found = self._attempt(data, other_start, lower, upper, tolerance)
            if found.deviance <= ceiling:
                return found
        return found._replace(deviance=math.nan)

    def _other_starts(self, start: Floats) -> Iterator[Floats]:
        yield self.parameters.initial
        rng = np.random.default_rng(0)
        for centre in (start, self.parameters.initial) * 2:
            yield centre + 0.1 * rng.standard_normal(len(centre)) * np.where(centre, centre, 1)

    def vector(self, values: Values | None = None) -> Floats:
        """``values`` as a checked vector."""
        if isinstance(values, NamedValues) and values.parameters is self.parameters:
            return values.array
        vector = self.parameters.initial.copy()
        if isinstance(values, Mapping):
            for name, value in values.items():
                place = self.parameters.place(name)
                vector[place] = as_floats(value, f"the value of {name!r}", like=vector[place])
        elif values is not None:
            vector = as_floats(values, "the parameter values", like=vector)
        return vector

    def twice_nll(self, values: Values | None = None) -> float:
        """-2 ln L of the observed data, with all its constants, as in pyhf."""
        return float(self.evaluate(self.data, self.vector(values)).deviance[0]) + self.nll_offset

    @cached_property
    def nll_offset(self) -> float:
        """What turns a deviance of the observed data into -2 ln L."""
        return self._saturated_twice_nll()

    @cached_property
    def poi_index(self) -> int:
        """The position of the POI, which must exist and be free."""
        if self.poi is None:
            raise InputError("the model has no parameter of interest; name one with poi=")
        if self.poi not in self.parameters.groups and self.poi not in self.parameters.names:
            error = unknown_name("parameter", self.poi, self.parameters.names)
            raise InputError(
                f"the parameter of interest is missing: {error}. If this is a background-only "
                "workspace, add a signal with a patch or a patchset"
            )
        index = self.parameters.index(self.poi)
        if self.parameters.fixed[index]:
            raise InputError(f"the parameter of interest {self.poi!r} is fixed; it must be free")
        return index

    @property
    def has_poi(self) -> bool:
        """Whether the POI is among the parameters. A background-only model's is not."""
        return self.poi in self.parameters.groups or self.poi in self.parameters.names

    @property
    def is_rugged(self) -> bool:
        """Whether `minimise` tries starts that `minimise_many` does not, and may end lower."""
        return False

    def check_testable(self) -> None:
        """Refuse a model on which limits, or tests of POI = 0, would mislead."""
        _ = self.poi_index

    def significance_notes(self) -> tuple[str, ...]:
        """What a reader of this model's significance should know."""
        return ()

    def physical(self) -> Self:
        """The same model, without the values that a fit may report but that cannot be true."""
        return self

    @property
    def default_expected_poi(self) -> float | None:
        """The POI of the nominal signal, for expected significances; None if there is none."""
        return 1.0

    def bounds_with(self, index: int, low: float, high: float) -> tuple[Floats, Floats]:
        """The bounds for a fit, with those of one parameter replaced."""
        lower, upper = self.parameters.bounds
        lower, upper = lower.copy(), upper.copy()
        lower[index], upper[index] = low, high
        return lower, upper

    def with_parameters(
        self,
        *,
        fixed: Mapping[str, ArrayLike] | None = None,
        free: Sequence[str] = (),
        initial: Mapping[str, ArrayLike] | None = None,
        bounds: Mapping[str, tuple[float, float]] | None = None,
    ) -> Self:
        """The same model with parameters fixed at values, freed, restarted or given hard bounds."""
        old = self.parameters
        is_fixed, lower, upper = old.fixed.copy(), old.lower.copy(), old.upper.copy()
        for name in [free] if isinstance(free, str) else free:
            is_fixed[old.place(name)] = False
        for name in fixed or {}:
            is_fixed[old.place(name)] = True
        for name, (low, high) in (bounds or {}).items():
            if not low < high:
                raise InputError(f"the bounds of {name!r} must increase, but are {low} and {high}")
            lower[old.place(name)], upper[old.place(name)] = low, high
        values = self.vector({**(initial or {}), **(fixed or {})})
        values = np.where(is_fixed, values, values.clip(lower, upper))
        new = replace(old, initial=values, lower=lower, upper=upper, fixed=is_fixed)
        declared = math.inf if self.poi in (bounds or {}) else self.declared_poi_upper
        return replace(self, parameters=new, declared_poi_upper=declared)

    def asimov(self, *, poi: float = 0.0, fit_channels: Sequence[str] = ()) -> Self:
        """The same model with Asimov data for ``poi``, so that any method can run blind.

        The other parameters take their initial values, or with ``fit_channels`` those from a fit
        to these channels at ``poi``. No other observation is read.
        """
        fixed = {self.poi: poi} if self.poi and (self.has_poi or poi != 0) else {}
        values = self.vector(fixed)
        if fit_channels:
            control = self.only_channels(fit_channels).with_parameters(fixed=fixed)
            values = control.best_fit().values
        data = self.expected_data(values)
        if not math.isfinite(self.evaluate(data, values).deviance[0]):
            raise InputError(f"there are no Asimov data at poi={poi}: a yield is negative there")
        return replace(self, data=data)

    def only_channels(self, channels: Sequence[str]) -> Self:
        """The same model, blind to the observations in all other channels."""
        raise InputError("this model has no channels to choose from")

    def best_fit(self, tolerance: float = TOLERANCE) -> Minimum:
        """The free fit to the observed data, which must be possible."""
        lower, upper = self.parameters.bounds
        found = self.minimise(self.data, self.parameters.initial, lower, upper, tolerance)
        if found.deviance == math.inf:
            raise self.impossible_data(found.values)
        return found

    def impossible_data(self, values: Floats) -> InputError:
        """The error for a fit that ended at ``values`` with a likelihood of 0."""
        return InputError("the likelihood is 0 for all parameter values within their bounds")

    def possible_data(self, values: Floats) -> Floats:
        """The observed data, less the events that cannot happen at ``values``."""
        return self.data

    def zero_yields(self, values: Floats) -> tuple[str, ...]:
        """The places whose yield is 0 at ``values``, though parameters can change it."""
        return ()

    def digest(self) -> str:
        """A fingerprint of the likelihood, its settings and its data."""
        parameters, digest = self.parameters, hashlib.sha256()
        digest.update(repr((self.poi, parameters.names)).encode())
        probes = [self.expected_data(values) for values in self._other_starts(parameters.initial)]
        for part in (self.data, *parameters.bounds, self.constraints.width):
            digest.update(part.tobytes())
        # Single precision hides the last bits, in which processors differ.
        digest.update(np.concatenate(probes).astype(np.float32).tobytes())
        return digest.hexdigest()


def check_model(model: object) -> None:
    """Refuse what is not a model, such as the path of a workspace."""
    if not isinstance(model, Model):
        raise InputError(
            "expected a model, such as hl.load(path) or hl.counting(...) gives, "
            f"but got {type(model).__name__}"
        )
