"""What a workspace holds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from heplimits.errors import InputError
from heplimits.inference.diagnostics.fragility import (
    ADVICE,
    Finding,
    background_values,
    find_fragilities,
)
from heplimits.models.base import Model, check_model
from heplimits.models.histfactory.model import WorkspaceModel
from heplimits.results.base import Result
from heplimits.results.rounding import number
from heplimits.results.summary import Summary, Table

_MOST_FINDINGS_SHOWN = 10


class ChannelRow(NamedTuple):
    """A channel. Its counts are summed over bins, and the background is the nominal one."""

    name: str
    bins: int
    samples: int
    observed: float
    background: float


class SampleRow(NamedTuple):
    """A sample, with its nominal yield summed over all channels."""

    name: str
    channels: tuple[str, ...]
    nominal: float
    modifiers: int


class ParameterRow(NamedTuple):
    """A parameter, or a set of per-bin factors with the range of their settings."""

    name: str
    modifiers: tuple[str, ...]
    size: int
    constraint: str | None
    bounds: tuple[float, float]
    fixed: int
    """How many of its elements are fixed."""


class MeasurementRow(NamedTuple):
    """A measurement."""

    name: str
    poi: str
    selected: bool


class InspectionResult(Result):
    """The contents of a workspace, and what may make its fits fragile."""

    channels: Sequence[ChannelRow]
    samples: Sequence[SampleRow]
    parameters: Sequence[ParameterRow]
    measurements: Sequence[MeasurementRow]
    findings: Sequence[Finding]

    def json_fields(self) -> dict[str, Any]:
        tables = super().json_fields().items()
        return {name: [row._asdict() for row in rows] for name, rows in tables}

    def summary(self) -> Summary:
        (title, contents, _), (_, findings, notes) = (
            self.contents_summary(),
            self.findings_summary(),
        )
        return Summary(title, [*contents, *findings], notes)

    def contents_summary(self) -> Summary:
        """The channels, samples, parameters and measurements."""
        sizes = {
            "channel": len(self.channels),
            "bin": sum(row.bins for row in self.channels),
            "sample": len(self.samples),
            "parameter": sum(row.size for row in self.parameters),
        }
        title = ", ".join(f"{size} {noun}{'s' * (size != 1)}" for noun, size in sizes.items())
        return Summary(f"Workspace: {title}", list(self._contents()))

    def findings_summary(self) -> Summary:
        """The findings alone: the worst few of each kind, and what to do about them."""
        rows: list[Sequence[str]] = []
        notes = []
        for kind, advice in ADVICE.items():
            if found := [finding for finding in self.findings if finding.kind == kind]:
                rows += found[:_MOST_FINDINGS_SHOWN]
                cut = f", the first {_MOST_FINDINGS_SHOWN} shown" * (
                    len(found) > _MOST_FINDINGS_SHOWN
                )
                notes.append(f"{kind} ({len(found)}{cut}): {advice}")
        title = "What may make fits fragile"
        if not rows:
            return Summary(title, notes=["Nothing was found that makes fits fragile."])
        return Summary(title, [Table(rows, ["finding", "of", "detail"])], notes)

    def _contents(self) -> Iterator[Table]:
        yield Table(
            [
                (name, str(bins), str(samples), f"{observed:.7g}", number(background))
                for name, bins, samples, observed, background in self.channels
            ],
            ["channel", "bins", "samples", "observed", "background"],
        )
        yield Table(
            [
                (name, str(len(channels)), number(nominal), str(modifiers))
                for name, channels, nominal, modifiers in self.samples
            ],
            ["sample", "channels", "nominal yield", "modifiers"],
        )
        yield Table(
            [_parameter_cells(row) for row in self.parameters],
            ["parameter", "modifiers", "size", "constraint", "bounds", "fixed"],
        )
        yield Table(
            [(name, poi, "yes" * selected) for name, poi, selected in self.measurements],
            ["measurement", "POI", "selected"],
        )


def inspect(model: Model) -> InspectionResult:
    """The channels, samples, parameters and measurements of a workspace, and its weak spots.

    The weak spots are parameters that the data cannot tell apart, near-empty bins, and huge or
    one-sided variations. Finding them takes no fit, and reads no observation.
    """
    check_model(model)
    if not isinstance(model, WorkspaceModel):
        raise InputError("only the model of a workspace can be inspected")
    chosen = model.workspace.measurement_index(model.measurement)
    return InspectionResult(
        channels=list(_channels(model)),
        samples=list(_samples(model)),
        parameters=list(_parameters(model)),
        measurements=[
            MeasurementRow(measurement.name, measurement.config.poi, index == chosen)
            for index, measurement in enumerate(model.workspace.measurements)
        ],
        findings=find_fragilities(model),
    )


def _channels(model: WorkspaceModel) -> Iterator[ChannelRow]:
    background = model.sample_yields(background_values(model))
    for name, counts in model.observed.items():
        total = float(np.sum(list(background[name].values())))
        yield ChannelRow(name, len(counts), len(background[name]), float(counts.sum()), total)


def _samples(model: WorkspaceModel) -> Iterator[SampleRow]:
    by_name: dict[str, dict[str, Any]] = defaultdict(dict)
    for channel in model.workspace.channels:
        for sample in channel.samples:
            by_name[sample.name][channel.name] = sample
    for name, parts in by_name.items():
        modifiers = {modifier.name for part in parts.values() for modifier in part.modifiers}
        nominal = sum(sum(part.data) for part in parts.values())
        yield SampleRow(name, tuple(parts), nominal, len(modifiers))


def _parameters(model: WorkspaceModel) -> Iterator[ParameterRow]:
    kinds = defaultdict(set)
    for channel in model.workspace.channels:
        for sample in channel.samples:
            for modifier in sample.modifiers:
                kinds[modifier.name].add(type(modifier).__name__.lower())
    parameters, constraints = model.parameters, model.constraints
    shapes = np.full(len(parameters), None)
    shapes[constraints.parameter] = np.where(constraints.is_poisson, "Poisson", "Gaussian")
    for name, place in parameters.groups.items():
        part = place if isinstance(place, slice) else slice(place, place + 1)
        upper = parameters.upper[part].max().item()
        yield ParameterRow(
            name=name,
            modifiers=tuple(sorted(kinds[name])),
            size=part.stop - part.start,
            constraint=shapes[part.start],
            bounds=(
                parameters.lower[part].min().item(),
                min(upper, model.declared_poi_upper) if name == model.poi else upper,
            ),
            fixed=int(parameters.fixed[part].sum()),
        )


def _parameter_cells(row: ParameterRow) -> list[str]:
    fixed = "yes" if row.fixed == row.size else f"{row.fixed} of them" * (row.fixed > 0)
    bounds = f"[{row.bounds[0]:g}, {row.bounds[1]:g}]"
    return [
        row.name,
        ", ".join(row.modifiers),
        str(row.size),
        row.constraint or "none",
        bounds,
        fixed,
    ]
