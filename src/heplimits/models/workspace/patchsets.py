"""Patchsets: the signal points that go with one background-only workspace."""

import hashlib
import json
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from heplimits.errors import InputError, check_choice
from heplimits.models.workspace.documents import describe, read_document, to_record
from heplimits.models.workspace.patching import apply_patch, to_operations
from heplimits.models.workspace.records import Workspace
from heplimits.models.workspace.sizes import LARGEST_NUMBER


class _PointMetadata(msgspec.Struct, frozen=True):
    name: str
    values: tuple[int | float | str, ...]


class Point(msgspec.Struct, frozen=True):
    """One signal hypothesis. Its patch is checked only when used, so that it fails alone."""

    metadata: _PointMetadata
    patch: Any

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def values(self) -> tuple[float | str, ...]:
        """The point's coordinates, one to each label of the patchset."""
        return self.metadata.values

    def apply(self, background: Workspace) -> Workspace:
        """The workspace of this signal."""
        label = f"the patch of signal {self.name!r}"
        return apply_patch(background, to_operations(self.patch, label), label)


class _Metadata(msgspec.Struct, frozen=True):
    digests: Annotated[dict[Literal["md5", "sha256"], str], Meta(min_length=1)]
    labels: Annotated[tuple[str, ...], Meta(min_length=1)]


class Patchset(msgspec.Struct, frozen=True):
    """Signal points, the names of their coordinates, and the digest of their background."""

    metadata: _Metadata
    points: Annotated[list[Point], Meta(min_length=1)] = msgspec.field(name="patches")
    version: Literal["1.0.0"]

    def __post_init__(self) -> None:
        """The decoder reports a ValueError as it does any other mistake in the file."""
        seen: set[object] = set()
        for point in self.points:
            if len(point.values) != len(self.labels):
                raise ValueError(
                    f"signal {point.name!r} has {len(point.values)} values "
                    f"for {len(self.labels)} labels"
                )
            if not all(isinstance(v, str) or abs(v) < LARGEST_NUMBER for v in point.values):
                raise ValueError(f"signal {point.name!r} has a value that is not finite")
            for what, key in (("name", point.name), ("values", point.values)):
                if key in seen:
                    raise ValueError(f"two signals have the {what} {key!r}")
                seen.add(key)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.metadata.labels

    def point(self, name: str | None) -> Point:
        """The signal called ``name``."""
        if name is None:
            raise InputError(
                f"a patchset needs the name of a signal, such as {self.points[0].name!r}"
            )
        points = {point.name: point for point in self.points}
        check_choice("signal", name, points)
        return points[name]

    def is_for(self, background: Any) -> bool:
        """Whether ``background`` is the JSON document that the patches were made for."""
        digests = self.metadata.digests.items()
        return all(digest(background, kind) == expected.lower() for kind, expected in digests)

    def verify(self, background: Any) -> None:
        """Refuse any other document: a patch finds its channel by position, not by name."""
        if not self.is_for(background):
            found = {kind: digest(background, kind) for kind in self.metadata.digests}
            raise InputError(
                "the patchset was made for another background file: it expects the digest "
                f"{self.metadata.digests!s:.200}, but this workspace has {found}"
            )


def digest(document: Any, algorithm: str = "sha256") -> str:
    """The digest of a JSON document, as ``pyhf digest`` gives it."""
    text = json.dumps(document, sort_keys=True, ensure_ascii=False)
    return hashlib.new(algorithm, text.encode(), usedforsecurity=False).hexdigest()


def read_patchset(source: Any) -> Patchset:
    """Read a patchset from a path, a dict or a ``pyhf.PatchSet``."""
    if hasattr(source, "patches"):
        patches = [{"metadata": patch.metadata, "patch": patch.patch} for patch in source.patches]
        source = {"metadata": source.metadata, "patches": patches, "version": source.version}
    return to_record(read_document(source, "patchset"), Patchset, describe(source, "patchset"))
