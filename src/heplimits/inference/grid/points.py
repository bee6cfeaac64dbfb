"""The work on one signal point. Its failure is its own, and stops no other."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from heplimits.errors import Error
from heplimits.inference import hypotests
from heplimits.inference.calculators.choice import choose_calculator
from heplimits.inference.grid.results import Estimate, GridPoint
from heplimits.models.base import Model
from heplimits.models.histfactory.model import workspace_model
from heplimits.models.workspace.grids import Background
from heplimits.models.workspace.patchsets import Point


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

    @property
    def test_options(self) -> dict[str, Any]:
        """The keywords that `cls` and `upper_limit` share."""
        options: dict[str, Any] = {"statistic": self.statistic, "calculator": self.calculator}
        if self.calculator != "asymptotic":
            options |= {"toys": self.toys, "precision": self.precision, "seed": self.seed}
        return options


Shared = tuple[Background, Recipe]


def compute_point(shared: Shared, point: Point) -> tuple[Any, ...]:
    """CLs and the limit, as plain tuples from which `as_grid_point` makes a record."""
    recipe, cls, limit, error = shared[1], None, None, None
    notes: tuple[str, ...] = ()
    options = recipe.test_options
    try:
        model = _model(shared, point)
        test = hypotests.cls(model, recipe.test_poi, **options)
        cls, notes = (test.observed, test.expected, test.observed_error), test.notes
        if recipe.limits:
            found: Any = hypotests.upper_limit(model, cl=recipe.cl, **options)
            limit, notes = (
                (found.observed, found.expected, found.observed_error),
                notes + found.notes,
            )
    except Error as failure:
        error = str(failure)
    return cls and recipe.calculator, cls, limit, error, tuple(dict.fromkeys(notes))


def as_grid_point(point: Point, computed: tuple[Any, ...]) -> GridPoint:
    """The record of a point, from what `compute_point` gave or a checkpoint kept."""
    calculator, cls, limit, error, notes = computed
    cls, limit = (found and Estimate(*found) for found in (cls, limit))
    return GridPoint(point.name, point.values, calculator, cls, limit, error, notes)


def raise_failure(shared: Shared, point: Point) -> None:
    """Raise a point's error. If all points fail, the cause lies in an option or the background."""
    try:
        hypotests.cls(_model(shared, point), shared[1].test_poi, **shared[1].test_options)
    except Error as failure:
        raise type(failure)(f"no point could be computed; at {point.name!r}: {failure}") from None


def choose_for_point(shared: Shared, point: Point) -> str:
    """The calculator that "auto" would take for this point alone; none if it cannot tell."""
    try:
        return choose_calculator(_model(shared, point)).calculator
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
    if recipe.fixed:
        model = model.with_parameters(fixed=recipe.fixed)
    if recipe.asimov is not None:
        model = model.asimov(poi=recipe.asimov, fit_channels=recipe.fit_channels)
    return model
