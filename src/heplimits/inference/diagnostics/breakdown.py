"""The uncertainty of a parameter, split into statistics and groups of systematics."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np

from heplimits.arrays import Flags
from heplimits.errors import InputError, as_mapping, as_names, check_choice, unknown_name
from heplimits.inference.diagnostics.reference import Reference, fit_from, reference_fit
from heplimits.inference.intervals import profile_ends
from heplimits.inference.prefit import prefit
from heplimits.inference.profile import Profile
from heplimits.models.base import Model
from heplimits.models.parameters import Parameters
from heplimits.results.base import Result
from heplimits.results.rounding import part_format
from heplimits.results.summary import Summary, Table

METHODS = ("refit", "covariance")

Groups = Mapping[str, str | Sequence[str]]
"""For each group, the names of its parameters, in which ``*`` and ``?`` are wildcards."""

_PER_BIN, _OTHERS = "per-bin factors", "other systematics"


class Spread(NamedTuple):
    """The size of an uncertainty on each side of the best fit. Neither is negative."""

    down: float
    up: float

    def less(self, other: "Spread") -> "Spread":
        """The difference in quadrature."""
        pairs = zip(self, other, strict=True)
        return Spread(
            *(math.sqrt(max(a * a - b * b, 0.0)) if b < math.inf else 0.0 for a, b in pairs)
        )


class BreakdownResult(Result):
    """The parts of the uncertainty on one parameter."""

    parameter: str
    best_fit: float
    method: str
    total: Spread
    statistical: Spread
    systematic: Spread
    groups: Mapping[str, Spread]
    members: Mapping[str, tuple[str, ...]]
    """The parameters of each group."""
    bound_freed: bool
    asimov_poi: float | None
    """As in `ImpactsResult`."""
    notes: tuple[str, ...] = ()

    def json_fields(self) -> dict[str, Any]:
        fields = super().json_fields()
        fields |= {name: fields[name]._asdict() for name in ("total", "statistical", "systematic")}
        return fields | {"groups": {name: part._asdict() for name, part in self.groups.items()}}

    def summary(self) -> Summary:
        parts = [("total", self.total), ("statistical", self.statistical)]
        parts += [("systematic", self.systematic)]
        parts += [(f"  {name}", part) for name, part in self.groups.items()]
        size = min((side for side in self.total if 0 < side < math.inf), default=1.0)
        style = part_format(size)
        rows = [(name, f"+{part.up:{style}}", f"-{part.down:{style}}") for name, part in parts]
        title = f"Uncertainty of {self.parameter} = {self.best_fit:{style}} ({self.method})"
        return Summary(title, [Table(rows, ["source", "up", "down"])], self.notes)


def breakdown(
    model: Model,
    *,
    groups: Groups | None = None,
    parameter: str | None = None,
    method: str = "refit",
) -> BreakdownResult:
    """Split the uncertainty of a parameter into statistics and groups of systematics.

    With ``"refit"``, a group's part is ``sqrt(total^2 - fixed^2)``, from the profile intervals
    before and after the group is fixed at its best fit. What is left with all groups fixed is
    statistical. These parts need not add up in quadrature.

    With ``"covariance"``, the auxiliary measurement of parameter k, of width ``s_k``, contributes
    ``V_pk / s_k``, and the observed counts the rest. These parts do add up (Pinto et al.,
    arXiv:2307.04007). Bounds are handled as in `impacts`.

    Args:
        model: Any model.
        groups: Names or patterns for each group, such as ``{"jets": ["JES*", "JER*"]}``. The
            remaining constrained parameters form "per-bin factors" and "other systematics".
            A parameter with no constraint counts as statistical unless a group names it.
        parameter: By default the POI.
        method: ``"refit"`` or ``"covariance"``.
    """
    check_choice("method", method, METHODS)
    reference = reference_fit(model, parameter)
    members = _members(reference, as_mapping(groups, "groups"))
    everything = np.any([*members.values(), np.zeros(len(model.parameters), dtype=bool)], axis=0)
    if method == "refit":
        reference, total = _total_spread(reference)
        statistical = _spread_without(reference, everything)
        parts = [total.less(_spread_without(reference, group)) for group in members.values()]
    else:
        total = Spread(reference.error, reference.error)
        statistical = total.less(_auxiliary_spread(reference, everything))
        parts = [_auxiliary_spread(reference, group) for group in members.values()]
    bound_freed = reference.passes_bound(reference.value - total.down, reference.value + total.up)
    names = np.array(model.parameters.names, dtype=object)
    return BreakdownResult(
        parameter=reference.name,
        best_fit=reference.value,
        method=method,
        total=total,
        statistical=statistical,
        systematic=total.less(statistical),
        groups=dict(sorted(zip(members, parts, strict=True), key=lambda item: -sum(item[1]))),
        members={name: tuple(names[group]) for name, group in members.items()},
        bound_freed=bound_freed,
        asimov_poi=reference.asimov_poi,
        notes=reference.notes(bound_freed=bound_freed),
    )


def _members(reference: Reference, groups: Groups) -> dict[str, Flags]:
    parameters = reference.fit.model.parameters
    is_nuisance = ~parameters.fixed & (np.arange(len(parameters)) != reference.position)
    members = {name: _matching(parameters, names) & is_nuisance for name, names in groups.items()}
    left = (prefit(reference.fit.model).errors > 0) & is_nuisance
    for group in members.values():
        left &= ~group
    is_per_bin = np.zeros(len(parameters), dtype=bool)
    for place in parameters.groups.values():
        is_per_bin[place] = isinstance(place, slice)
    for name, group in ((_PER_BIN, left & is_per_bin), (_OTHERS, left & ~is_per_bin)):
        if group.any():
            members[name] = members.get(name, False) | group
    return members


def _matching(parameters: Parameters, patterns: object) -> Flags:
    matched = np.zeros(len(parameters), dtype=bool)
    known = [*parameters.groups, *parameters.names]
    for pattern in as_names(patterns, "a group"):
        literal = pattern.replace("[", "[[]")  # Brackets belong to names: staterror_SR[0].
        names = [name for name in known if fnmatchcase(name, literal)]
        if not names:
            raise unknown_name("parameter", pattern, parameters.groups)
        for name in names:
            matched[parameters.place(name)] = True
    return matched


def _spread(profile: Profile) -> Spread:
    lower, upper = profile_ends(profile, 1.0)
    return Spread(profile.best_value - lower.position, upper.position - profile.best_value)


def _profile(model: Model, reference: Reference) -> Profile:
    return Profile(
        model, model.data, reference.position, -math.inf, math.inf, reference.fit.minimum
    )


def _total_spread(reference: Reference) -> tuple[Reference, Spread]:
    """The search may find a lower minimum, which then is the reference."""
    profile = _profile(reference.fit.model, reference)
    total = _spread(profile)
    if profile.improvements:
        reference = reference._replace(fit=fit_from(profile.model, profile.best.values))
    return reference, total


def _spread_without(reference: Reference, held: Flags) -> Spread:
    model, parameters = reference.fit.model, reference.fit.model.parameters
    best = reference.fit.minimum.values
    frozen = replace(parameters, initial=best, fixed=parameters.fixed | held)
    return _spread(_profile(replace(model, parameters=frozen), reference))


def _auxiliary_spread(reference: Reference, group: Flags) -> Spread:
    model, values = reference.fit.model, reference.fit.minimum.values
    centres, widths = prefit(model)
    for index in np.flatnonzero(group & (widths == 0)):
        raise InputError(
            f"{model.parameters.names[index]!r} has no constraint, so with the method "
            "'covariance' it is part of the statistical uncertainty; take it out of its group"
        )
    precision = np.divide(1.0, widths**2, where=group, out=np.zeros(len(group)))
    counted = model.constraints.parameter[model.constraints.is_poisson]
    counted = counted[values[counted] > 0]
    precision[counted] *= centres[counted] / values[counted] ** 2  # Its curvature at the best fit.
    covariances = reference.fit.curvature.times(1.0 * (np.arange(len(group)) == reference.position))
    size = math.sqrt(covariances**2 @ precision)
    return Spread(size, size)
