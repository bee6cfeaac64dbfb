"""CLs and limits for every point of a signal grid."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from heplimits.errors import InputError, as_mapping, as_names, check_choice
from heplimits.files import PathLike
from heplimits.inference.asymptotic import STATISTICS
from heplimits.inference.calculators.choice import CALCULATORS
from heplimits.inference.grid.planes import Coordinates, Plane, Selection
from heplimits.inference.grid.points import (
    Recipe,
    as_grid_point,
    choose_for_point,
    compute_point,
    raise_failure,
)
from heplimits.inference.grid.results import GridPoint, GridResult
from heplimits.inference.normal import z_value
from heplimits.jobs.runner import Job
from heplimits.jobs.settings import (
    DEFAULT_SEED,
    Resources,
    check_count,
    check_precision,
    check_seed,
)
from heplimits.levels import check_level
from heplimits.models.workspace.grids import Background, SignalGrid, read_grid
from heplimits.models.workspace.patchsets import Point

_DEFAULT_PRECISION = 0.05
"""A relative error of 5% in CLs moves a contour by 0.025 sigma, far less than its interpolation."""

_NEAR = 0.5
"""How many sigmas beyond the outermost contour a point still counts as near."""


def grid(
    background: Any,
    patchset: Any = None,
    *,
    measurement: str | None = None,
    patch: Any = None,
    region: str | None = None,
    signal: str | Sequence[str] = (),
    select: Selection | None = None,
    poi: str | None = None,
    hard_bound: bool = False,
    fixed: Mapping[str, ArrayLike] | None = None,
    asimov: float | None = None,
    fit_channels: Sequence[str] = (),
    test_poi: float = 1.0,
    limits: bool = False,
    cl: float = 0.95,
    contour: bool = False,
    x: str | None = None,
    y: str | None = None,
    log_x: bool = False,
    log_y: bool = False,
    statistic: str = "qtilde",
    calculator: str = "auto",
    toys: int | None = None,
    precision: float | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    client: Any = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> GridResult:
    """Observed and expected CLs, and on request upper limits, for each point of a patchset.

    A point that cannot be computed has the reason in its ``error``, and stops no other.

    Args:
        background: A background-only workspace, or a HEPData archive that holds its patchset too.
        patchset: Its signal points. These two, ``measurement``, ``patch``, ``region``, ``poi``
            and ``hard_bound`` are as in `load`.
        signal: The names of the only points to compute.
        select: The same by their values, such as ``{"mn1": 60}`` or ``{"mn2-mn1": 130}``.
        fixed: Parameters to hold at the given values.
        asimov: Run blind, on Asimov data for this POI, as `Model.asimov` with ``fit_channels``.
        test_poi: The value of the POI that is tested.
        limits: Find each point's upper limit too.
        cl: The level of the limits and of the contours.
        contour: Trace the exclusion contour, as `GridResult.exclusion` does. Any of its options
            ``x``, ``y``, ``log_x`` and ``log_y`` implies this. A grid along one label has none.
        calculator: With ``"auto"``, one choice is made for all points near a contour, so that it
            has no steps, and toys are drawn for those alone. Any other is used for all points.
        precision: The relative Monte Carlo error of a limit, and of a CLs near a contour; by
            default 0.05. The remaining options are as in `cls`.
    """
    check_choice("statistic", statistic, STATISTICS)
    check_choice("calculator", calculator, CALCULATORS)
    if fit_channels and asimov is None:
        raise InputError("fit_channels says how to make Asimov data; give asimov too")
    recipe = Recipe(
        poi=poi,
        hard_bound=hard_bound,
        fixed=as_mapping(fixed, "fixed"),
        asimov=asimov,
        fit_channels=fit_channels,
        test_poi=test_poi,
        limits=limits,
        cl=check_level(cl),
        statistic=statistic,
        calculator="asymptotic" if calculator == "auto" else calculator,
        toys=None if toys is None else check_count(toys, "toys"),
        precision=_DEFAULT_PRECISION if precision is None else check_precision(precision),
        seed=check_seed(seed),
    )
    select = as_mapping(select, "select")
    source = read_grid(background, patchset, region=region, measurement=measurement, patch=patch)
    points = _chosen_points(source, as_names(signal, "signal"), select)
    plane = Plane(x, y, log_x, log_y)
    coordinates = Coordinates(source.labels, [point.values for point in points])
    contour = any(plane) or (contour and len(coordinates.varying()) != 1)
    if contour:  # A plane that makes no sense is refused before the work, not after it.
        coordinates.plane(plane)
    resources = Resources(workers, client, scheduler, checkpoint, progress)
    identity = partial(_identity, source.background, points, recipe, calculator)
    notes: tuple[str, ...] = ()
    with Job("Signal points", resources, identity) as job:
        rows = _compute(job, source.background, recipe, points)
        if not any(row.cls for row in rows):
            raise_failure((source.background, recipe), points[0])
        if calculator == "auto":
            calculator, notes = _refine(job, source.background, recipe, points, rows)
    result = GridResult(
        labels=source.labels,
        points=tuple(rows),
        test_poi=test_poi,
        cl=recipe.cl,
        statistic=statistic,
        calculator=calculator,
        seed=recipe.seed,
        selection=select,
        notes=notes,
    )
    return _with_contour(result, plane) if contour else result


def _with_contour(result: GridResult, plane: Plane) -> GridResult:
    try:
        contour = result.exclusion(x=plane.x, y=plane.y, log_x=plane.log_x, log_y=plane.log_y)
    except InputError as error:  # Failed points may leave too few; the others' results stand.
        return replace(result, notes=(*result.notes, f"There is no contour: {error}."))
    return replace(result, contour=contour)


def _chosen_points(source: SignalGrid, names: Sequence[str], select: Selection) -> list[Point]:
    points = list(source.points)
    if names:
        by_name = {point.name: point for point in points}
        for name in names:
            check_choice("signal", name, by_name)
        points = [by_name[name] for name in names]
    kept = Coordinates(source.labels, [point.values for point in points]).matching(select)
    return [points[index] for index in np.flatnonzero(kept)]


def _compute(
    job: Job, background: Background, recipe: Recipe, points: Sequence[Point]
) -> list[GridPoint]:
    slow = recipe.calculator != "asymptotic"
    computed = job.map(compute_point, (background, recipe), points, slow=slow)
    return [as_grid_point(point, found) for found, point in zip(computed, points, strict=True)]


def _refine(
    job: Job, background: Background, recipe: Recipe, points: Sequence[Point], rows: list[GridPoint]
) -> tuple[str, tuple[str, ...]]:
    """Make auto's choice, and replace asymptotic ``rows`` by its results. Give it, with notes."""
    choices = partial(job.map, choose_for_point, (background, recipe))
    near = [k for k, row in enumerate(rows) if _is_near_a_contour(row, recipe.cl)]
    votes = set(choices([points[k] for k in near] or points)) - {""}
    if votes <= {"asymptotic"}:
        return "asymptotic", ()
    if votes == {"exact"}:  # Sums are quick, so every point that can have one does.
        calculator = "exact"
        redone = [k for k, choice in enumerate(choices(points)) if choice == "exact"]
    else:
        calculator, redone = "toys", near
        if near:
            job.announce(
                f"few events, so the {len(near)} points near a contour get toys, which can take "
                "minutes; the calculator asymptotic gives a quick look"
            )
    better = _compute(
        job, background, recipe._replace(calculator=calculator), [points[k] for k in redone]
    )
    for k, row in zip(redone, better, strict=True):
        rows[k] = row
    note = "There are too few events for asymptotic formulae."
    if redone:
        note += f" {len(redone)} of {len(rows)} points use {calculator!r}."
    if any(row.calculator == "asymptotic" for row in rows):
        kept = "CLs and limits" if recipe.limits else "CLs"
        note += (
            f" Points far from every contour keep approximate, asymptotic {kept}; "
            f"set the calculator to {calculator!r} to redo them."
        )
    return calculator if redone else "asymptotic", (note,)


def _is_near_a_contour(row: GridPoint, cl: float) -> bool:
    """A point is far if its six CLs values are all well on one side of the level."""
    if row.cls is None:
        return False
    level, values = z_value(1 - cl), row.cls_values
    return z_value(max(values)) < level + _NEAR and z_value(min(values)) > level - _NEAR


def _identity(
    background: Background, points: Sequence[Point], recipe: Recipe, calculator: str
) -> tuple[str, ...]:
    """What a checkpoint must match."""
    operations = [patch.operations for patch in background.patches]
    parts = background.workspace, operations, background.measurement, points, recipe
    encoded = msgspec.json.encode(parts, enc_hook=lambda array: np.asarray(array).tolist())
    return "grid", hashlib.sha256(encoded).hexdigest(), calculator
