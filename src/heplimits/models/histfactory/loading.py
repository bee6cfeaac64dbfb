"""The ways to get a HistFactory model: from a workspace, or from a few numbers."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

from heplimits.models.histfactory.model import WorkspaceModel, workspace_model
from heplimits.models.workspace.building import counting_workspace
from heplimits.models.workspace.flatten import flatten
from heplimits.models.workspace.reading import read_workspace
from heplimits.models.workspace.records import Workspace

_Arguments = ParamSpec("_Arguments")


def load(
    source: Any,
    *,
    measurement: str | None = None,
    patch: Any = None,
    patchset: Any = None,
    signal: str | None = None,
    region: str | None = None,
    poi: str | None = None,
    hard_bound: bool = False,
) -> WorkspaceModel:
    """The model of a HistFactory workspace in pyhf's JSON format.

    Args:
        source: A path, ``"-"`` for standard input, a dict or a `pyhf.Workspace`. A file may be
            compressed with gzip, or be a HEPData archive that holds the patchset too.
        measurement: The measurement to use; by default the first.
        patch: One JSON patch or a list of them, as for ``pyhf cls -p``.
        patchset: A path, a dict or a `pyhf.PatchSet`, made for ``source``.
        signal: The name of the patch to take from the patchset.
        region: Which patchset to take from an archive that holds several.
        poi: The parameter of interest, in place of the measurement's.
        hard_bound: Keep the POI below its upper bound, which otherwise is only a guess.
    """
    workspace = read_workspace(
        source,
        patch=patch,
        patchset=patchset,
        signal=signal,
        region=region,
        measurement=measurement,
    )
    flat = flatten(workspace, measurement=measurement)
    return workspace_model(workspace, flat, measurement=measurement, poi=poi, hard_bound=hard_bound)


def as_model(build: Callable[_Arguments, Workspace]) -> Callable[_Arguments, WorkspaceModel]:
    """A builder of workspaces as one of models, with the same arguments and documentation."""

    @wraps(build, assigned=("__doc__",))
    def model(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> WorkspaceModel:
        workspace = build(*args, **kwargs)
        return workspace_model(workspace, flatten(workspace))

    model.__name__ = model.__qualname__ = build.__name__.removesuffix("_workspace")
    return model


counting = as_model(counting_workspace)
