"""Reading a workspace, with its patches."""

from typing import Any

import msgspec

from heplimits.errors import InputError
from heplimits.models.workspace.documents import describe, read_document, to_record
from heplimits.models.workspace.patching import Operation, apply_patch, to_operations
from heplimits.models.workspace.patchsets import read_patchset
from heplimits.models.workspace.records import Workspace


def read_workspace(
    source: Any,
    *,
    patch: Any = None,
    patchset: Any = None,
    signal: str | None = None,
    measurement: str | None = None,
) -> Workspace:
    """Read a workspace in pyhf's JSON format."""
    if (signal is None) != (patchset is None):
        raise InputError("a patchset and the name of one of its signals must be given together")
    document = read_document(source, "workspace")
    workspace = to_record(document, Workspace, describe(source, "workspace"))
    if signal is not None:
        signals = read_patchset(patchset)
        signals.verify(document)
        workspace = signals.point(signal).apply(workspace)
    for one in _each_patch(patch):
        workspace = _apply_model_patch(workspace, one, measurement)
    return workspace


def _each_patch(patch: Any) -> list[Any]:
    """Tell several patches from one, which is itself a list, but of dicts."""
    if patch is None:
        return []
    if isinstance(patch, list | tuple) and not any(isinstance(item, dict) for item in patch):
        return list(patch)
    return [patch]


def _apply_model_patch(workspace: Workspace, patch: Any, measurement: str | None) -> Workspace:
    """Apply a patch as ``pyhf cls -p`` does: ``/parameters`` means the measurement's settings."""
    label = describe(patch, "patch")
    operations = to_operations(read_document(getattr(patch, "patch", patch), "patch"), label)
    config = f"/measurements/{workspace.measurement_index(measurement)}/config"

    def in_full(path: Any) -> Any:
        return config + path if f"{path}/".startswith("/parameters/") else path

    def redirected(step: Operation) -> Operation:
        return msgspec.structs.replace(step, path=in_full(step.path), origin=in_full(step.origin))

    return apply_patch(workspace, [redirected(step) for step in operations], label)
