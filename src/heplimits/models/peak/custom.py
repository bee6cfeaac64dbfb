"""Shapes that users bring: templates, and cumulative distribution functions."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from typing import Any, Protocol

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.histograms.record import Histogram

_GRID_POINTS = 257
_STEP = 2e-5  # of the fit range


class CustomShape(Protocol):
    """A shape that Python evaluates. It need not be normalised."""

    def cumulative(self, x: Floats, values: Floats) -> Floats:
        """The area below each x."""

    def density(self, x: Floats, values: Floats) -> Floats:
        """Its slope."""

    def landmarks(self) -> Floats:
        """Points in the fit range between which the density is straight, or nearly so."""


@dataclass(frozen=True)
class Template:
    """A histogram as a shape, flat within each of its bins."""

    histogram: Histogram
    low: float
    high: float

    def __post_init__(self) -> None:
        counts = self.histogram.counts
        if counts.min() < 0:
            place = self.histogram.place(int(counts.argmin()))
            raise InputError(f"the template is negative in {place}; merge or smooth its bins")

    def cumulative(self, x: Floats, values: Floats) -> Floats:
        totals = np.append(0, self.histogram.counts.cumsum())
        return np.asarray(np.interp(x, self.histogram.edges, totals))

    def density(self, x: Floats, values: Floats) -> Floats:
        heights = np.pad(self.histogram.counts / self.histogram.widths, 1)
        inside = np.minimum(x, np.nextafter(self.high, -np.inf))
        return heights[np.searchsorted(self.histogram.edges, inside, side="right")]

    def landmarks(self) -> Floats:
        edges = self.histogram.edges
        steps = edges[(edges > self.low) & (edges < self.high)]
        return np.append(steps, np.nextafter(steps, -np.inf))


@dataclass(frozen=True)
class Function:
    """A user's ``cdf(x, ...)`` as a shape."""

    cdf: Callable[..., Any]
    low: float
    high: float

    @cached_property
    def defaults(self) -> dict[str, float]:
        """The arguments after x, and their default values: NaN where there is none."""
        try:
            _, *arguments = inspect.signature(self.cdf).parameters.values()
        except ValueError:
            raise InputError(
                "a shape must be a function cdf(x, ...) with named arguments"
            ) from None
        return {
            item.name: float(item.default) if isinstance(item.default, Real) else np.nan
            for item in arguments
            if item.kind in (item.POSITIONAL_OR_KEYWORD, item.KEYWORD_ONLY)
        }

    def cumulative(self, x: Floats, values: Floats) -> Floats:
        from heplimits.models.function import UserFunction

        at_x = partial(self.cdf, x.copy())
        return UserFunction(at_x, list(self.defaults), {"data": x.shape})(values)

    def density(self, x: Floats, values: Floats) -> Floats:
        """By a difference of the fourth order, which never looks outside the fit range."""
        step = _STEP * (self.high - self.low)
        centres = x.clip(self.low + 2 * step, self.high - 2 * step)
        probes = centres + step * np.array([[-2.0], [-1.0], [1.0], [2.0]])
        far_below, below, above, far_above = self.cumulative(probes.ravel(), values).reshape(4, -1)
        slopes: Floats = (8 * (above - below) - (far_above - far_below)) / (12 * step)
        return np.maximum(slopes, 0.0)

    def landmarks(self) -> Floats:
        return np.linspace(self.low, self.high, _GRID_POINTS)
