"""JSON patches (RFC 6902), applied to records without copying what they leave alone.

The jsonpatch library needs plain JSON and copies every value that it adds, which would cost more
than all the other work on a point of a signal grid. The tests compare with it.
"""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from jsonpointer import JsonPointer, JsonPointerException
from msgspec import UNSET, UnsetType

from heplimits.errors import InputError
from heplimits.models.workspace import sizes
from heplimits.models.workspace.documents import to_record
from heplimits.models.workspace.records import Record, Workspace

_ROOT = "root"
_NO_SUCH_PLACE = "the workspace has no such place; was the patch made for another file?"


class Operation(msgspec.Struct, frozen=True):
    """One step of a patch."""

    op: Literal["add", "remove", "replace", "move", "copy", "test"]
    path: str
    value: Any = UNSET
    origin: str | UnsetType = msgspec.field(default=UNSET, name="from")

    def __post_init__(self) -> None:
        if self.op in ("move", "copy") and self.origin is UNSET:
            raise ValueError(f"the operation {self.op!r} needs the key 'from'")
        if self.op in ("add", "replace", "test") and self.value is UNSET:
            raise ValueError(f"the operation {self.op!r} needs the key 'value'")


def to_operations(patch: Any, label: str) -> list[Operation]:
    """Check the form of a patch."""
    operations = to_record(patch, list[Operation], label)
    sizes.check_size(len(operations), sizes.MOST_OPERATIONS, f"operations in {label}")
    return operations


def apply_patch(workspace: Workspace, operations: Sequence[Operation], label: str) -> Workspace:
    """The patched workspace. The original, and the patch, stay as they were."""
    draft = _Draft(workspace)
    for number, operation in enumerate(operations):
        try:
            draft.apply(operation)
        except (JsonPointerException, LookupError, TypeError, ValueError) as error:
            step = f"operation {number} ({operation.op} at {operation.path!r:.200})"
            cause = error if isinstance(error, InputError) else _NO_SUCH_PLACE
            raise InputError(f"{label}, {step}: {cause}") from error
    return to_record(draft.holder.get(_ROOT), Workspace, f"the workspace after {label}")


class _Draft:
    """A tree of records, in which those on the way to a change become dicts and lists."""

    def __init__(self, workspace: Workspace) -> None:
        # With a container above it, the root is a place like any other.
        self.holder: dict[str, Any] = {_ROOT: workspace}
        self._writable: dict[int, Any] = {}
        self._copied_bytes = 0

    def apply(self, operation: Operation) -> None:
        op, path, origin = operation.op, operation.path, str(operation.origin)
        if op == "test":
            if self._copy_of(path) != operation.value:
                raise InputError("the workspace does not hold that value")
            return
        value = self._copy_of(origin) if op in ("move", "copy") else operation.value
        if op in ("move", "remove", "replace"):
            container, key = self._locate(origin if op == "move" else path)
            del container[key]
        if op != "remove":
            self._add(path, value)

    def _add(self, path: str, value: Any) -> None:
        container, key = self._locate(path)
        if isinstance(container, dict):
            container[key] = value
        elif key <= len(container):
            container.insert(key, value)
        else:
            raise IndexError(key)

    def _copy_of(self, path: str) -> Any:
        """The value at ``path`` as plain JSON. Unlike JSON text, MessagePack keeps a NaN."""
        container, key = self._locate(path)
        try:
            packed = msgspec.msgpack.encode(container[key])
            self._copied_bytes += len(packed)
            sizes.check_size(self._copied_bytes, sizes.MOST_COPIED_BYTES, "bytes copied")
            return msgspec.msgpack.decode(packed)
        except (RecursionError, OverflowError) as error:
            raise InputError("its value is too large or nested too deeply") from error

    def _locate(self, path: str) -> tuple[Any, Any]:
        """The container that ``path`` ends in, made safe to write to, and the key within it."""
        parts = JsonPointer(path).parts
        sizes.check_size(len(parts), sizes.MOST_LEVELS, "levels of nesting")
        container: Any = self.holder
        key: Any = _ROOT
        for part in parts:
            child = container[key] = self._own(container[key])
            at_end = part == "-" and isinstance(child, list)
            container, key = child, len(child) if at_end else JsonPointer.get_part(child, part)
        return container, key

    def _own(self, node: Any) -> Any:
        """A container that nothing else shares: a shallow copy, unless ``node`` is one already."""
        if id(node) in self._writable:
            return node
        if isinstance(node, Record):
            node = _fields(node)
        elif isinstance(node, dict):
            node = dict(node)
        elif isinstance(node, list | tuple):
            node = list(node)
        else:
            raise TypeError("a number or a string has no members")
        self._writable[id(node)] = node
        return node


def _fields(record: Record) -> dict[str, Any]:
    """The JSON object of a record, one level deep."""
    fields = {
        key: item for key, item in msgspec.structs.asdict(record).items() if item is not UNSET
    }
    if tag := record.__struct_config__.tag:
        fields["type"] = tag
    return fields
