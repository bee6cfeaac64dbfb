"""Starting values, bounds and constraints: pyhf's defaults under a measurement's settings."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import UNSET

from heplimits.arrays import Flags, Floats
from heplimits.errors import InputError
from heplimits.models.parameters import Constraints, Parameters
from heplimits.models.workspace.checks import by_name
from heplimits.models.workspace.parameter_sets import PerBinSet
from heplimits.models.workspace.records import Measurement, Setting
from heplimits.models.workspace.sizes import LARGEST_NUMBER

_FREE, _GAUSSIAN, _POISSON = range(3)


class _Defaults(NamedTuple):
    initial: float
    lower: float
    upper: float
    auxdata: float
    width: float
    constraint: int


_DEFAULTS = {
    "histosys": _Defaults(0.0, -5.0, 5.0, 0.0, 1.0, _GAUSSIAN),
    "lumi": _Defaults(1.0, 0.0, 10.0, 1.0, 1.0, _GAUSSIAN),
    "normfactor": _Defaults(1.0, 0.0, 10.0, 0.0, 1.0, _FREE),
    "normsys": _Defaults(0.0, -5.0, 5.0, 0.0, 1.0, _GAUSSIAN),
    "shapefactor": _Defaults(1.0, 0.0, 10.0, 0.0, 1.0, _FREE),
    "shapesys": _Defaults(1.0, 1e-10, 10.0, 1.0, 1.0, _POISSON),
    "staterror": _Defaults(1.0, 1e-10, 10.0, 1.0, 1.0, _GAUSSIAN),
}
_ROWS = {kind: row for row, kind in enumerate(_DEFAULTS)}
_TABLE = np.array(list(_DEFAULTS.values()))
_KEYS = {
    "histosys": ("inits", "bounds", "auxdata"),
    "lumi": ("inits", "bounds", "auxdata", "sigmas"),
    "normfactor": ("inits", "bounds"),
    "normsys": ("inits", "bounds", "auxdata"),
    "shapefactor": ("inits", "bounds"),
    "shapesys": ("inits", "bounds", "auxdata", "factors"),
    "staterror": ("inits", "bounds", "auxdata", "sigmas"),
}


def configure(
    kinds: Mapping[str, str], sets: Mapping[str, PerBinSet], measurement: Measurement
) -> tuple[Parameters, Constraints, Floats]:
    """The parameters, their constraints and the auxiliary data of one measurement."""
    place = f"measurement {measurement.name!r}"
    settings = by_name(measurement.config.parameters, "settings", place)
    if kinds.get("lumi") == "lumi":
        _check_lumi(settings.get("lumi", Setting("lumi")), place)
    table = _Table(kinds, sets)
    # Settings for parameters that no modifier uses are common: pruning leaves them behind.
    for name, setting in settings.items():
        if name in kinds:
            table.apply(setting, kinds[name], place)
    return table.finish(place)


def _check_lumi(setting: Setting, place: str) -> None:
    missing = [key for key in _KEYS["lumi"] if getattr(setting, key) is UNSET]
    if missing and not (missing == ["sigmas"] and setting.fixed is True):
        raise InputError(
            f"{place}: a lumi modifier has no defaults, and the settings of the parameter 'lumi' "
            f"lack {', '.join(map(repr, missing))}"
        )


class _Table:
    """A column for each property, with an element for each parameter."""

    def __init__(self, kinds: Mapping[str, str], sets: Mapping[str, PerBinSet]) -> None:
        self.groups: dict[str, int | slice] = {}
        rows: list[int] = []
        widths: list[float] = []
        for name, kind in kinds.items():
            own = sets[name].widths if name in sets else (1.0,)
            start = len(rows)
            self.groups[name] = slice(start, start + len(own)) if name in sets else start
            rows += [_ROWS[kind]] * len(own)
            widths += own
        columns = _TABLE[rows].T.copy()
        self.initial, self.lower, self.upper, self.auxdata, self.width, self.constraint = columns
        measured = np.array(widths)
        np.copyto(self.width, measured, where=measured != 0)
        np.copyto(self.auxdata, self.width, where=self.constraint == _POISSON)
        self.fixed = (measured == 0) & (self.constraint != _FREE)
        self.start_is_given = np.zeros_like(self.fixed)

    def apply(self, setting: Setting, kind: str, place: str) -> None:
        group = self.groups[setting.name]
        where = group if isinstance(group, slice) else slice(group, group + 1)
        _check_setting(setting, kind, where.stop - where.start, place)
        if setting.inits is not UNSET:
            self.initial[where] = setting.inits
            self.start_is_given[where] = True
        if setting.bounds is not UNSET:
            self.lower[where], self.upper[where] = zip(*setting.bounds, strict=True)
        if setting.auxdata is not UNSET:
            self.auxdata[where] = setting.auxdata
        for widths in (setting.sigmas, setting.factors):
            if widths is not UNSET:
                self.width[where] = widths
        if setting.fixed is not UNSET:
            self.fixed[where] = setting.fixed

    def finish(self, place: str) -> tuple[Parameters, Constraints, Floats]:
        # A default start moves into the given bounds, unless it is the value that is fixed.
        inside = np.minimum(np.maximum(self.initial, self.lower), self.upper)
        np.copyto(self.initial, inside, where=~(self.start_is_given | self.fixed))
        parameters = Parameters(
            groups=self.groups,
            initial=self.initial,
            lower=self.lower,
            upper=self.upper,
            fixed=self.fixed,
        )
        self._check(parameters, place)
        (constrained,) = (self.constraint != _FREE).nonzero()
        constraints = Constraints(
            parameter=constrained,
            is_poisson=self.constraint[constrained] == _POISSON,
            width=self.width[constrained],
        )
        return parameters, constraints, self.auxdata[constrained]

    def _check(self, parameters: Parameters, place: str) -> None:
        initial, lower, upper = parameters.initial, self.lower, self.upper
        auxdata, width, is_count = self.auxdata, self.width, self.constraint == _POISSON
        rules: Sequence[tuple[Flags, str]] = (
            (
                (lower > -LARGEST_NUMBER) & (lower <= upper) & (upper < LARGEST_NUMBER),
                "its bounds [{lower}, {upper}] must be finite and in ascending order",
            ),
            (
                (lower <= initial) & (initial <= upper),
                "its initial value {initial} is outside its bounds [{lower}, {upper}]",
            ),
            (
                (width > 1 / LARGEST_NUMBER) & (width < LARGEST_NUMBER),
                "the sigma or factor of its constraint is {width}, but must be positive and finite",
            ),
            (np.abs(auxdata) < LARGEST_NUMBER, "its auxdata must be finite, not {auxdata}"),
            (~is_count | (auxdata >= 0), "its auxdata is a count, and cannot be {auxdata}"),
            (~is_count | (lower >= 0), "it scales a count, so its lower bound cannot be {lower}"),
        )
        for holds, message in rules:
            if not holds.all():
                at = int(holds.argmin())
                cause = message.format(
                    initial=initial[at],
                    lower=lower[at],
                    upper=upper[at],
                    auxdata=auxdata[at],
                    width=width[at],
                )
                raise InputError(f"{place}, parameter {parameters.names[at]!r}: {cause}")


def _check_setting(setting: Setting, kind: str, size: int, place: str) -> None:
    for key in ("inits", "bounds", "auxdata", "sigmas", "factors"):
        values = getattr(setting, key)
        if values is UNSET:
            continue
        if key not in _KEYS[kind]:
            raise InputError(f"{place}, parameter {setting.name!r}: a {kind} takes no {key!r}")
        if len(values) != size:
            raise InputError(
                f"{place}, parameter {setting.name!r}: {key!r} has length {len(values)}, "
                f"but the parameter has length {size}"
            )
