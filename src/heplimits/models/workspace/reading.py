"""Reading a workspace, with its patchset and its patches."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from heplimits.errors import InputError
from heplimits.models.workspace import documents
from heplimits.models.workspace.patching import Operation, apply_patch, to_operations
from heplimits.models.workspace.patchsets import Patchset, read_patchset
from heplimits.models.workspace.records import Workspace

_TAR_MAGIC, _TAR_MAGIC_OFFSET = b"ustar", 257


class Patch(NamedTuple):
    """A JSON patch, and what to call it in a message."""

    operations: Sequence[Operation]
    label: str


def read_workspace(
    source: Any,
    *,
    patch: Any = None,
    patchset: Any = None,
    signal: str | None = None,
    region: str | None = None,
    measurement: str | None = None,
) -> Workspace:
    """Read a workspace in pyhf's JSON format.

    Args:
        source: A path, ``"-"`` for standard input, a dict or a ``pyhf.Workspace``. A file may be
            compressed with gzip, or be a HEPData archive that holds the patchset too.
        patch: One JSON patch or a list of them, each a path, a list of operations or a
            ``jsonpatch.JsonPatch``. They are applied in order, after the signal's patch. As in
            ``pyhf cls -p``, the path ``/parameters`` means the settings of the measurement.
        patchset: A path, a dict or a ``pyhf.PatchSet``. Its digest must be that of ``source``.
        signal: The name of the patch to take from the patchset.
        region: Which patchset to take from an archive that holds several.
        measurement: The measurement that ``/parameters`` belongs to; by default the first.
    """
    workspace, signals = read_background(source, patchset, region)
    if signals is not None:
        workspace = signals.point(signal).apply(workspace)
    elif signal is not None:
        raise InputError(f"the signal {signal!r} was asked for, but no patchset was given")
    return apply_patches(workspace, read_patches(patch), measurement)


def read_background(
    source: Any, patchset: Any, region: str | None
) -> tuple[Workspace, Patchset | None]:
    """The workspace as it is stored, and the patchset that goes with it, if there is one."""
    label = documents.describe(source, "workspace")
    document, signals = _read_source(source, region, label)
    if signals is None and region is not None:
        raise InputError(f"the region {region!r} was asked for, but {label} is not an archive")
    if signals is None and isinstance(document, dict) and "patches" in document:
        raise InputError(f"{label} is a patchset; give its background file as the workspace")
    workspace = documents.to_record(document, Workspace, label)
    if patchset is not None:
        signals = read_patchset(patchset)
        signals.verify(document)
    return workspace, signals


def _read_source(source: Any, region: str | None, label: str) -> tuple[Any, Patchset | None]:
    if not documents.is_path(source):
        return documents.read_document(source, "workspace"), None
    with documents.opened(source) as stream:
        if documents.starts_with(stream, _TAR_MAGIC, offset=_TAR_MAGIC_OFFSET):
            from heplimits.models.workspace.archives import read_archive

            return read_archive(stream, region, label)
        return documents.parse(documents.read_bytes(stream, label), label), None


def read_patches(patch: Any) -> list[Patch]:
    """Read none, one or several patches. One patch is itself a list, but of dicts."""
    if patch is None:
        return []
    is_several = isinstance(patch, list | tuple) and not any(isinstance(p, dict) for p in patch)
    return [_read_patch(one) for one in (patch if is_several else [patch])]


def _read_patch(source: Any) -> Patch:
    label = documents.describe(source, "patch")
    document = documents.read_document(getattr(source, "patch", source), "patch")
    if isinstance(document, dict) and "patches" in document:
        raise InputError(f"{label} is a patchset; give it as one, with the name of a signal")
    return Patch(to_operations(document, label), label)


def apply_patches(
    workspace: Workspace, patches: Sequence[Patch], measurement: str | None
) -> Workspace:
    """Apply patches as ``pyhf cls -p`` does: ``/parameters`` means the measurement's settings."""
    for operations, label in patches:
        config = f"/measurements/{workspace.measurement_index(measurement)}/config"
        redirected = [
            replace(step, path=_in_full(step.path, config), origin=_in_full(step.origin, config))
            for step in operations
        ]
        workspace = apply_patch(workspace, redirected, label)
    return workspace


def _in_full(path: Any, config: str) -> Any:
    return config + path if f"{path}/".startswith("/parameters/") else path
