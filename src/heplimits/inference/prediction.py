"""A binned model's yields, with the uncertainty that its parameters give them."""

from collections.abc import Callable, Mapping
from dataclasses import field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.inference.fit import FitResult
from heplimits.inference.prefit import prefit
from heplimits.models.base import Model
from heplimits.models.binned import BinnedModel
from heplimits.results.base import Result
from heplimits.results.rounding import with_error
from heplimits.results.summary import Summary, Table

_STEP = 1e-4
"""Of a finite difference, in units of the parameter's error."""
_ROWS_AT_ONCE = 256
_MOST_SLOPES = 100_000_000


class Yields(NamedTuple):
    """The expected counts of a channel or a sample: in each bin, and summed over its bins."""

    values: Floats
    errors: Floats
    sum: float
    sum_error: float


class Prediction(Result):
    """The yields of a model, before or after a fit, and their correlated errors."""

    model: BinnedModel = field(repr=False)
    after_fit: bool
    values: Floats = field(repr=False)
    """The parameter vector."""
    variances: Floats = field(repr=False)
    """Of the parameters."""
    times_covariance: Callable[[Floats], Floats] = field(repr=False)

    @cached_property
    def totals(self) -> Mapping[str, Yields]:
        """For each channel, the yields of all its samples together."""
        yields = self.model.yields(self.values)
        return {
            name: self._yields(yields[bins], self._jacobian[bins])
            for name, bins in self.model.channels.items()
        }

    @cached_property
    def samples(self) -> Mapping[str, Mapping[str, Yields]]:
        """The yields by channel, then by sample."""

        def all_cells(values: Floats) -> Floats:
            channels = self.model.sample_yields(values).values()
            return np.concatenate([part for samples in channels for part in samples.values()])

        slopes, start = self._slopes(all_cells), 0
        found: dict[str, dict[str, Yields]] = {}
        for channel, samples in self.model.sample_yields(self.values).items():
            for sample, part in samples.items():
                rows = slopes[start : (start := start + len(part))]
                found.setdefault(channel, {})[sample] = self._yields(part, rows)
        return found

    @cached_property
    def covariance(self) -> Floats:
        """The covariance of the total yields, for the bins of all channels in order."""
        jacobian = np.concatenate([self._jacobian[bins] for bins in self.model.channels.values()])
        return self.times_covariance(jacobian) @ jacobian.T

    def errors_of(self, function: Callable[[Floats], Floats]) -> Floats:
        """The errors of any array that ``function`` makes from the parameter vector."""
        return self._errors(self._slopes(function))

    def json_fields(self) -> dict[str, Any]:
        channels = {
            name: {
                "observed": observed,
                "total": self.totals[name]._asdict(),
                "samples": {key: found._asdict() for key, found in self.samples[name].items()},
            }
            for name, observed in self.model.observed.items()
        }
        return {"after_fit": self.after_fit, "channels": channels}

    def summary(self) -> Summary:
        observed = self.model.observed
        rows = [
            (name, f"{observed[name].sum():.10g}", with_error(total.sum, total.sum_error))
            for name, total in self.totals.items()
        ]
        title = f"Yields {'after' if self.after_fit else 'before'} the fit"
        return Summary(title, [Table(rows, ("channel", "observed", "expected"))])

    @cached_property
    def _jacobian(self) -> Floats:
        return self.model.jacobian(self.values)

    def _yields(self, values: Floats, slopes: Floats) -> Yields:
        sum_error = self._errors(slopes.sum(axis=0, keepdims=True)).item()
        return Yields(values, self._errors(slopes), float(values.sum()), sum_error)

    def _errors(self, slopes: Floats) -> Floats:
        parts = np.split(slopes, range(_ROWS_AT_ONCE, len(slopes), _ROWS_AT_ONCE))
        variances = [np.einsum("ij,ij->i", self.times_covariance(part), part) for part in parts]
        return np.asarray(np.sqrt(np.maximum(np.concatenate(variances), 0.0)))

    def _slopes(self, function: Callable[[Floats], Floats]) -> Floats:
        """d function / d parameter by central differences, one-sided at a bound."""
        shape = len(function(self.values)), len(self.values)
        if shape[0] * shape[1] > _MOST_SLOPES:
            raise InputError(
                f"the errors of {shape[0]:,} yields from {shape[1]:,} parameters need more than "
                f"{_MOST_SLOPES:,} derivatives; use those of the totals"
            )
        slopes, parameters = np.zeros(shape), self.model.parameters
        sizes = np.where(np.isinf(self.variances), np.abs(self.values), np.sqrt(self.variances))
        for index in np.flatnonzero(sizes > 0):
            step = max(_STEP * sizes[index], 1e-10 * abs(self.values[index]))
            below, above = self.values.copy(), self.values.copy()
            below[index] = max(below[index] - step, parameters.lower[index])
            above[index] = min(above[index] + step, parameters.upper[index])
            slopes[:, index] = (function(above) - function(below)) / (above[index] - below[index])
        return slopes


def prediction(source: FitResult | Model, *, bins: ArrayLike | None = None) -> Prediction:
    """The yields ``nu`` of a fit, or of a model before any fit, with errors from ``J V J^T``.

    ``J = d nu / d theta``. After a fit, ``V`` is its covariance, correlations included. Before,
    the parameters have their initial values and the independent widths of their constraints,
    while those without a constraint, such as the POI, have no error.

    An unbinned peak model gives its yields in ``bins``: a number of them, or their edges.
    """
    model = source.model if isinstance(source, FitResult) else source
    if hasattr(model, "binned"):
        model = model.binned(bins)
    elif bins is not None:
        raise InputError("bins= is for an unbinned peak model")
    if not isinstance(model, BinnedModel):
        raise InputError(
            f"only a model with bins, or its fit, has yields; got {type(model).__name__}"
        )
    if isinstance(source, FitResult):
        values, variances = source.minimum.values, source.curvature.variances
        times: Callable[[Floats], Floats] = source.curvature.times
    else:
        values, variances = model.parameters.initial, prefit(model).errors ** 2
        times = variances.__mul__
    return Prediction(
        model=model,
        after_fit=isinstance(source, FitResult),
        values=values,
        variances=variances,
        times_covariance=times,
    )
