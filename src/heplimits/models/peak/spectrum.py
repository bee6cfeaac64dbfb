"""A sum of signals and backgrounds over a fit range, and the guards that keep it positive."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate, pairwise

import numpy as np

from heplimits.arrays import Floats, Indices
from heplimits.models.parameters import Parameters
from heplimits.models.peak import shapes
from heplimits.models.peak.catalogue import Axis, Component, Variable

_PIECES = 16


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The components, signals first. Their variables, end to end, are the parameters."""

    axis: Axis
    components: tuple[Component, ...]
    parameters: Parameters
    """With the user's settings, and rough values where the user gave none."""
    guard_points: Floats | None = None
    """If given, guards at these places replace those that follow the peaks' dips."""

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(item for component in self.components for item in component.variables)

    @cached_property
    def first(self) -> list[int]:
        """The index of each component's amplitude, then the number of parameters."""
        return [0, *accumulate(len(component.variables) for component in self.components)]

    @cached_property
    def peaks(self) -> list[int]:
        """The components that are built-in peaks."""
        return [k for k, component in enumerate(self.components) if component.is_peak]

    @property
    def dips(self) -> list[int]:
        """The peaks whose dips have a guard."""
        return self.peaks if self.guard_points is None else []

    @property
    def unit(self) -> float:
        """The length that turns a density into events, in which the engine has its tolerances."""
        return self.axis.length / 100

    @property
    def is_compiled(self) -> bool:
        """Whether a fit can do without Python: no user's function has a parameter."""
        return all(item.custom is None or len(item.variables) == 1 for item in self.components)

    def shape_places(self, k: int) -> slice:
        """Where the parameters of component k's shape are."""
        return slice(self.first[k] + 1, self.first[k + 1])

    def shape(self, k: int, values: Floats | None = None) -> Floats:
        """Component k's array for the kernels of `shapes`, not yet prepared."""
        shape = np.zeros(shapes.SLOTS)
        shape[shapes.LOW], shape[shapes.HIGH] = self.axis.low, self.axis.high
        for slot, constant in self.components[k].constants.items():
            shape[slot] = constant
        if values is not None:
            shape[: len(self.components[k].variables) - 1] = values[self.shape_places(k)]
        return shape

    def mean_and_width(self, k: int, values: Floats) -> tuple[float, float]:
        """Where peak k is, and the standard deviation of a Gaussian that is about as wide."""
        shape = self.shape(k, values)
        return float(shape[shapes.MEAN]), shapes.peak_width(self.components[k].code, shape)

    @cached_property
    def fixed_points(self) -> Floats:
        """Where the total density has a guard: at both ends, and at custom shapes' landmarks."""
        ends = np.array([self.axis.low, self.axis.high])
        landmarks = [item.custom.landmarks() for item in self.components if item.custom]
        landmarks += [] if self.guard_points is None else [self.guard_points]
        return np.unique(np.concatenate([ends, *landmarks])) if landmarks else ends

    def cells(self, values: Floats, count: int) -> Floats:
        """Edges between which the density changes little: they crowd around each peak."""
        low, high = self.axis[:2]
        parts = [np.linspace(low, high, count + 1), self.fixed_points]
        if low > 0:
            parts.append(np.geomspace(low, high, math.ceil(count * math.log(high / low) / 8) + 1))
        for k in self.peaks:
            mean, width = self.mean_and_width(k, values)
            reach = np.arcsinh((np.array([low, high]) - mean) / (2 * width))
            parts.append(mean + 2 * width * np.sinh(np.linspace(reach[0], reach[1], count)[1:-1]))
        for k, component in enumerate(self.components):
            if component.code == shapes.ARGUS:  # Its slope is infinite at the endpoint.
                endpoint = values[self.first[k] + 1]
                parts.append(endpoint - (endpoint - low) * np.linspace(0, 1, count)[:-1] ** 4)
        return np.unique(np.concatenate(parts).clip(low, high))

    @cached_property
    def control(self) -> Floats:
        """Sums of parameters that keep each polynomial positive, as guards x parameters."""
        blocks = [np.zeros((0, len(self.variables)))]
        for terms in self._polynomials():
            factors = [self.components[k].constants[shapes.NORM] * self.unit for k in terms]
            points = _control_points(len(terms) - 1)
            blocks.append(np.zeros((len(points), len(self.variables))))
            blocks[-1][:, [self.first[k] for k in terms]] = points * factors
        return np.concatenate(blocks)

    @property
    def guards(self) -> int:
        """The number of rows that only keep the density positive."""
        return len(self.fixed_points) + len(self.dips) + len(self.control)

    def guard_place(self, guard: int) -> str:
        """What to call a guard in a message."""
        dip = guard - len(self.fixed_points)
        if dip < 0:
            return f"the density at {self.fixed_points[guard]:g}"
        if dip < len(self.dips):
            return f"the density under the {self.components[self.dips[dip]].name}"
        return "the density of the background"

    def by_name(self, rows: Floats) -> dict[str, Floats]:
        """A row for each component, summed for each signal and each background."""
        sums: dict[str, Floats] = {}
        for component, row in zip(self.components, rows, strict=True):
            sums[component.name] = sums.get(component.name, 0.0) + row
        return sums

    def _polynomials(self) -> list[list[int]]:
        terms: dict[str, list[int]] = {}
        for k, component in enumerate(self.components):
            if component.code == shapes.LEGENDRE:
                terms.setdefault(component.name, []).append(k)
        return [found for found in terms.values() if len(found) > 1]


@cache
def _control_points(degree: int) -> Floats:
    """The Bernstein coefficients, piece by piece, of each Legendre polynomial up to ``degree``.

    A polynomial is no lower than its lowest Bernstein coefficient, and on short pieces the two
    nearly agree. So these linear guards suffice, and forbid little else.
    """
    orders: Indices = np.arange(degree + 1)
    nodes = np.linspace(0, 1, degree + 1)[:, None]
    binomials = [math.comb(degree, order) for order in orders]
    bernstein = binomials * nodes**orders * (1 - nodes) ** (degree - orders)
    points = [(-1.0) ** orders]
    for low, high in pairwise(np.linspace(-1, 1, 1 + (_PIECES if degree > 1 else 1))):
        heights = np.polynomial.legendre.legvander(low + (high - low) * nodes[:, 0], degree)
        points += list(np.linalg.solve(bernstein, heights)[1:])
    return np.array(points)
