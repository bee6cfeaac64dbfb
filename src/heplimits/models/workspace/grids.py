"""Signal grids: many workspaces that share one background, which is flattened only once."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from heplimits.errors import InputError
from heplimits.models.workspace.flat import FlatWorkspace
from heplimits.models.workspace.flatten import check_workspace_size, flatten
from heplimits.models.workspace.patchsets import Point
from heplimits.models.workspace.reading import Patch, apply_patches, read_background, read_patches
from heplimits.models.workspace.records import Sample, Workspace
from heplimits.models.workspace.samples import FlatSample, flatten_sample


@dataclass(frozen=True, kw_only=True, eq=False)
class Background:
    """What the points of a grid share. It pickles, and never changes, so threads may share it."""

    workspace: Workspace
    patches: Sequence[Patch]
    measurement: str | None
    flat_samples: Mapping[Sample, FlatSample]

    def with_signal(self, point: Point) -> tuple[Workspace, FlatWorkspace]:
        """The workspace of one point, and its flat form. A bad point raises for itself alone."""
        workspace = apply_patches(point.apply(self.workspace), self.patches, self.measurement)
        return workspace, flatten(workspace, measurement=self.measurement, known=self.flat_samples)


@dataclass(frozen=True, kw_only=True, eq=False)
class SignalGrid:
    """A background and its signal points, each with a ``name`` and ``values``, one to a label."""

    background: Background
    labels: tuple[str, ...]
    points: Sequence[Point]


def read_grid(
    source: Any,
    patchset: Any = None,
    *,
    region: str | None = None,
    measurement: str | None = None,
    patch: Any = None,
) -> SignalGrid:
    """Read a background file and its patchset, or a HEPData archive that holds both.

    The arguments are those of `read_workspace`; ``patch`` is applied to every point.
    """
    workspace, signals = read_background(source, patchset, region)
    if signals is None:
        raise InputError("a grid needs a patchset, or an archive that holds one")
    workspace.measurement_index(measurement)  # A misspelt name is refused once, not in each point.
    background = Background(
        workspace=workspace,
        patches=read_patches(patch),
        measurement=measurement,
        flat_samples=_flat_samples(workspace),
    )
    return SignalGrid(background=background, labels=signals.labels, points=signals.points)


def _flat_samples(workspace: Workspace) -> dict[Sample, FlatSample]:
    check_workspace_size(workspace)
    flat = {}
    for channel in workspace.channels:
        for sample in channel.samples:
            # A patch may mend or remove a bad sample. If it does not, its point gets the error.
            with suppress(InputError):
                flat[sample] = flatten_sample(sample, channel.name)
    return flat
