"""The work on one signal point. Its failure is its own, and stops no other."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from heplimits.errors import Error, InputError
from heplimits.inference import hypotests
from heplimits.inference.asymptotic import AsymptoticTest
from heplimits.inference.calculators.choice import choose_for_test
from heplimits.inference.grid.results import Estimate, GridPoint
from heplimits.inference.results import CLsResult
from heplimits.models.base import Model
from heplimits.models.histfactory.model import workspace_model
from heplimits.models.workspace.grids import Background
from heplimits.models.workspace.patchsets import Point

_TOYS_AT_UNIT_ERROR = 2.5
"""Near a contour, the relative variance of CLs is about this over the toys per hypothesis."""


class Recipe(NamedTuple):
    """How a point becomes a model, and what is computed for it. The names are those of `grid`."""

    poi: str | None
    hard_bound: bool
    fixed: Mapping[str, ArrayLike] | None
    asimov: float | None
    fit_channels: Sequence[str]
    test_poi: float
    limits: bool
    cl: float
    statistic: str
    calculator: str
    toys: int | None
    precision: float
    seed: int

    def cls(self, model: Model) -> CLsResult:
        """Every point gets the same number of toys: enough for a CLs near a contour.

        Toys that stop at the precision of the observed CLs would be wasted where that is tiny, and
        too few where it is large, which is where the outer bands run.
        """
        toys = self.toys or math.ceil(_TOYS_AT_UNIT_ERROR / self.precision**2)
        return hypotests.cls(model, self.test_poi, toys=toys, **self._shared_options)

    def limit(self, model: Model) -> Any:
        return hypotests.upper_limit(
            model, cl=self.cl, toys=self.toys, precision=self.precision, **self._shared_options
        )

    @property
    def _shared_options(self) -> dict[str, Any]:
        return {"statistic": self.statistic, "calculator": self.calculator, "seed": self.seed}


Shared = tuple[Background, Recipe]


def compute_point(shared: Shared, point: Point) -> tuple[Any, ...]:
    """CLs and the limit, as plain tuples from which `as_grid_point` makes a record."""
    recipe, results, error = shared[1], list[Any](), None
    try:
        model = _model(shared, point)
        results.append(recipe.cls(model))
        if recipe.limits:
            results.append(recipe.limit(model))
    except Error as failure:
        error = str(failure)
    found = [(one.observed, one.expected, one.observed_error, one.is_bound) for one in results]
    cls, limit, *_ = *found, None, None
    notes = dict.fromkeys(note for one in results for note in one.notes)
    return cls and recipe.calculator, cls, limit, error, tuple(notes)


def as_grid_point(point: Point, computed: tuple[Any, ...]) -> GridPoint:
    """The record of a point, from what `compute_point` gave or a checkpoint kept."""
    calculator, cls, limit, error, notes = computed
    cls, limit = (found and Estimate(*found) for found in (cls, limit))
    return GridPoint(point.name, point.values, calculator, cls, limit, error, notes)


def raise_failure(shared: Shared, point: Point) -> None:
    """Raise a point's error. If all points fail, the cause lies in an option or the background."""
    try:
        shared[1].cls(_model(shared, point))
    except Error as failure:
        raise type(failure)(f"no point could be computed; at {point.name!r}: {failure}") from None


def choose_for_point(shared: Shared, point: Point) -> str:
    """The calculator that "auto" would take for this point alone; none if it cannot tell."""
    try:
        test = AsymptoticTest(_model(shared, point))
        return choose_for_test(test.asimov, test.bound, shared[1].test_poi).calculator
    except Error:
        return ""


def _model(shared: Shared, point: Point) -> Model:
    background, recipe = shared
    model = workspace_model(
        *background.with_signal(point),
        measurement=background.measurement,
        poi=recipe.poi,
        hard_bound=recipe.hard_bound,
    )
    if not point.patch and not model.has_poi:
        raise InputError("its patch is empty, so it has no signal")
    if recipe.fixed:
        model = model.with_parameters(fixed=recipe.fixed)
    if recipe.asimov is not None:
        model = model.asimov(poi=recipe.asimov, fit_channels=recipe.fit_channels)
    return model
