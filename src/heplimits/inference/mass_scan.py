"""Limits and p-values against the mass of a peak."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from heplimits.arrays import Floats, as_floats
from heplimits.errors import Error, InputError, check_choice
from heplimits.files import PathLike
from heplimits.inference import look_elsewhere
from heplimits.inference.calculators.settings import Settings, checked_settings
from heplimits.inference.hypotests import significance, upper_limit
from heplimits.inference.profile import Profile
from heplimits.jobs.runner import Job
from heplimits.jobs.settings import DEFAULT_SEED, Resources, check_count
from heplimits.levels import check_level
from heplimits.models.options import named_items
from heplimits.models.peak.base import PeakModel
from heplimits.results.base import Result
from heplimits.results.rounding import number, percent, with_error
from heplimits.results.summary import Summary, Table

MOST_MASSES = 10_000
_MOST_GLOBAL_TOYS = 10**7
_STEPS_TO_A_WIDTH = 2
_PRECISION = 0.05
"""Of toys at each mass. A curve of many points needs less than a single limit does."""

Shape = Mapping[str, float | Callable[[float], float]]


class MassScanResult(Result):
    """Tests of a peak at each of some masses, and of its largest excess among them all."""

    parameter: str
    poi: str
    masses: Floats
    observed: Floats | None
    """The upper limits on the POI, if they were asked for."""
    observed_error: Floats | None
    expected: Floats | None
    """Five rows, from -2 to +2 sigma."""
    cl: float
    p_values: Floats
    """Local: each holds for a mass that was chosen before the data were seen."""
    significances: Floats
    calculators: tuple[str, ...]
    best_mass: float
    local_p_value: float
    local_significance: float
    global_p_value: float
    """The chance that background gives as large an excess at any of ``masses``."""
    global_p_value_error: float
    global_significance: float
    global_method: str
    global_is_bound: bool
    """No toy was as extreme as the data: the p-value is a 95% upper bound."""
    global_toys: int
    failed_toys: int
    seed: int

    def summary(self) -> Summary:
        header = [self.parameter, "local p", "local Z"]
        columns = [
            [f"{mass:.6g}" for mass in self.masses],
            [number(p, 3) for p in self.p_values],
            [f"{z:.2f}" for z in self.significances],
        ]
        if self.observed is not None and self.expected is not None:
            header += [f"{percent(self.cl)} limit on {self.poi}", "expected"]
            columns += [list(map(number, self.observed)), list(map(number, self.expected[2]))]
        tables = [Table(list(zip(*columns, strict=True)), header), Table(self._excess_rows())]
        notes = [f"{self.failed_toys} background toys failed to fit, and were left out."]
        return Summary(f"Scan of {self.parameter}", tables, notes if self.failed_toys else ())

    def _excess_rows(self) -> list[tuple[str, str]]:
        p, z = number(self.global_p_value, 2), f"{self.global_significance:.2f} sigma"
        if self.global_is_bound:
            overall = f"p < {p}, above {z}"
        elif self.global_p_value > 1e-4:
            overall = f"p = {with_error(self.global_p_value, self.global_p_value_error)}, {z}"
        else:
            overall = f"p = {p}, {z}"
        return [
            ("largest excess", f"{self.parameter} = {self.best_mass:.6g}"),
            ("local", f"p = {number(self.local_p_value, 3)}, {self.local_significance:.2f} sigma"),
            ("global", f"{overall} (by {self.global_method}, {self.global_toys:,} toys)"),
        ]


class _Plan(NamedTuple):
    model: PeakModel
    parameter: str
    names: tuple[str, ...]
    values: Floats
    """For each mass, those of the parameters ``names``. The mass itself is the first."""
    cl: float | None
    settings: Settings

    def model_at(self, point: int) -> PeakModel:
        return self.model.with_parameters(
            fixed=dict(zip(self.names, self.values[point], strict=True))
        )


def mass_scan(
    model: PeakModel,
    masses: ArrayLike | None = None,
    *,
    fixed: Shape | None = None,
    parameter: str | None = None,
    limits: bool = True,
    cl: float = 0.95,
    global_method: str = "auto",
    global_toys: int = 500,
    calculator: str = "auto",
    toys: int | None = None,
    precision: float | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    client: Any = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> MassScanResult:
    """CLs limits and local p-values against the mass of a peak, and the global p-value.

    The global p-value is ``P(max q0 >= its observed value | background)``, with the maximum over
    ``masses``. It comes from toys, or from their upcrossings: Gross and Vitells, EPJ C 70 (2010)
    525.

    Args:
        model: A peak model whose signal has no floating parameter but its mass and its yield.
        masses: By default these span the bounds of the mass, in steps of half the peak's width.
        fixed: Other parameters to hold, each at a number or at a function of the mass, such as
            ``{"sigma": lambda mass: 0.01 * mass}``.
        parameter: The one to scan, by default the mean of the peak whose yield is the POI.
        limits: False gives p-values alone.
        cl: The level of the limits.
        global_method: ``"toys"``, ``"upcrossings"``, or ``"auto"`` for toys if at least 50 of
            them have a larger excess than the data.
        global_toys: The number of background toys that are scanned.
        calculator: With ``toys`` and ``precision``, for the tests at each mass, as in
            `hl.upper_limit`, but with a precision of 5% by default. The seed and the options for
            where the work runs are as there too.
    """
    if not isinstance(model, PeakModel):
        raise InputError(f"a mass scan takes a model from hl.peak_model, not {model!r:.60}")
    check_choice("global_method", global_method, look_elsewhere.METHODS)
    global_toys = check_count(global_toys, "global_toys", _MOST_GLOBAL_TOYS, least=10)
    resources = Resources(workers, client, scheduler, checkpoint, progress)
    precision = _PRECISION if precision is None else precision
    settings = checked_settings(calculator, toys, precision, seed, Resources())
    cl = check_level(cl)
    fixed = dict(named_items(fixed, "fixed"))
    plan = _plan(model, masses, fixed, parameter, cl if limits else None, settings)

    def identity() -> tuple[object, ...]:
        options = plan.names, plan.values.tolist(), plan.cl, settings, global_toys
        return "mass scan", model.digest(), *options

    with Job("Mass scan", resources, identity) as job:
        tests = list(job.map(_test_mass, plan, range(len(plan.values))))
        p_values, sigmas, calculators, found = (np.array(part) for part in zip(*tests, strict=True))
        best = int(sigmas.argmax())
        search = _search(plan)
        overall = look_elsewhere.global_p_value(
            job, search, sigmas.item(best), global_method, global_toys
        )
    global_p = max(math.exp(overall.log_p), p_values.item(best))
    return MassScanResult(
        parameter=plan.parameter,
        poi=str(model.poi),
        masses=plan.values[:, 0],
        observed=found[:, 0] if limits else None,
        observed_error=found[:, 1] if limits else None,
        expected=found[:, 2:].T if limits else None,
        cl=cl,
        p_values=p_values,
        significances=sigmas,
        calculators=tuple(calculators.tolist()),
        best_mass=plan.values.item(best, 0),
        local_p_value=p_values.item(best),
        local_significance=sigmas.item(best),
        global_p_value=global_p,
        global_p_value_error=global_p * overall.relative_error,
        global_significance=min(
            max(-float(special.ndtri_exp(overall.log_p)), 0.0), sigmas.item(best)
        ),
        global_method=overall.method,
        global_is_bound=overall.is_bound,
        global_toys=global_toys,
        failed_toys=overall.failed_toys,
        seed=settings.seed,
    )


def _plan(
    model: PeakModel,
    masses: ArrayLike | None,
    fixed: Shape,
    parameter: str | None,
    cl: float | None,
    settings: Settings,
) -> _Plan:
    parameter = parameter or _mass_of_poi(model)
    if model.parameters.index(parameter) in model.constraints.parameter or parameter in fixed:
        raise InputError(f"{parameter!r} is to be scanned, so it cannot be constrained or held")
    if names := [name for name in model.floating_shape() if name not in (parameter, *fixed)]:
        raise InputError(
            f"a scan of {parameter!r} needs the rest of the signal's shape fixed or constrained, "
            f"but {', '.join(map(repr, names))} can float"
        )

    def values_at(mass: float) -> dict[str, float]:
        held = {name: item(mass) if callable(item) else item for name, item in fixed.items()}
        return {parameter: mass, **held}

    if masses is None:
        masses = _default_masses(model, parameter, values_at)
    grid = np.unique(as_floats(masses, "the masses"))
    if not 1 <= len(grid) <= MOST_MASSES:
        raise InputError(f"a scan takes from 1 to {MOST_MASSES:,} masses, not {len(grid):,}")
    index = model.parameters.index(parameter)
    low, high = model.parameters.lower[index], model.parameters.upper[index]
    for mass in grid[(grid < low) | (grid > high)]:
        raise InputError(f"the mass {mass:g} is outside [{low:g}, {high:g}], its bounds")
    rows = [list(values_at(mass).values()) for mass in grid.tolist()]
    return _Plan(model, parameter, (parameter, *fixed), as_floats(rows, "fixed"), cl, settings)


def _mass_of_poi(model: PeakModel) -> str:
    spectrum, index = model.spectrum, model.poi_index
    if index not in (spectrum.first[k] for k in spectrum.peaks):
        raise InputError(f"{model.poi!r} is not the yield of a built-in peak; give parameter=")
    return model.parameters.names[index + 1]


def _default_masses(
    model: PeakModel, parameter: str, values_at: Callable[[float], dict[str, float]]
) -> list[float]:
    """From a width inside one end of the fit range to a width inside the other, but no mask."""
    spectrum, index = model.spectrum, model.parameters.index(parameter)
    if index - 1 not in (spectrum.first[k] for k in spectrum.peaks):
        raise InputError(f"give the values at which to test {parameter!r}")
    (low, high), peak = model.fit_range, spectrum.first.index(index - 1)

    def width(mass: float) -> float:
        found = spectrum.mean_and_width(peak, model.vector(values_at(mass)))[1]
        # A peak within one bin looks the same wherever in that bin it is.
        return max(found, 10 * spectrum.axis.narrowest)

    masses: list[float] = []
    mass = max(model.parameters.lower.item(index), low + width(low))
    last = min(model.parameters.upper.item(index), high - width(high))
    while mass <= last and len(masses) <= MOST_MASSES:
        masses.append(mass)
        mass += width(mass) / _STEPS_TO_A_WIDTH
    if not masses:
        raise InputError("the peak is too wide to be moved within the fit range; give masses")
    return [mass for mass in masses if not any(a <= mass <= b for a, b in model.mask)]


def _test_mass(plan: _Plan, point: int) -> tuple[float, float, str, tuple[float, ...]]:
    """The local p-value, Z and calculator; then the limit, its error and the expected limits."""
    calculator, toys, precision, seed, _ = plan.settings
    try:
        model = plan.model_at(point)
        excess = significance(
            model, calculator=calculator, toys=toys, precision=precision, seed=seed
        )
        if plan.cl is None:
            return excess.p_value, excess.observed, excess.calculator, ()
        limit = upper_limit(
            model, cl=plan.cl, calculator=calculator, toys=toys, precision=precision, seed=seed
        )
    except Error as error:
        raise type(error)(f"at {plan.parameter} = {plan.values[point, 0]:g}: {error}") from error
    found = limit.observed, limit.observed_error or 0.0, *limit.expected
    return excess.p_value, excess.observed, limit.calculator, found


def _search(plan: _Plan) -> look_elsewhere.Search:
    model = plan.model_at(0)
    index, held = model.poi_index, [model.parameters.index(name) for name in plan.names]
    bounds = model.bounds_with(index, 0.0, model.parameters.upper.item(index))
    lower, upper = (np.tile(bound, (len(plan.values), 1)) for bound in bounds)
    lower[:, held] = upper[:, held] = plan.values
    null = Profile.observed(model, index, 0.0, bounds[1].item(index)).values_at(0.0)
    return look_elsewhere.Search(model, lower, upper, null, plan.settings.seed)
