"""JSON patches (RFC 6902), applied to records without copying what they leave alone."""

from collections.abc import Sequence
from typing import Any, Literal

import jsonpatch
import jsonpointer
import msgspec
from msgspec import UNSET, UnsetType

from heplimits.errors import InputError
from heplimits.models.workspace import sizes
from heplimits.models.workspace.documents import to_record
from heplimits.models.workspace.records import Record, Workspace

_FAILURES = (
    jsonpatch.JsonPatchException,
    jsonpointer.JsonPointerException,
    LookupError,
    TypeError,
    ValueError,
    OverflowError,
)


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
        except (*_FAILURES, RecursionError) as error:
            step = f"operation {number} ({operation.op} at {operation.path!r:.200})"
            raise InputError(f"{label}, {step}: {_cause(error)}") from error
    return to_record(draft.root, Workspace, f"the workspace after {label}")


def _cause(error: Exception) -> str:
    """The library's own messages quote the whole document."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, RecursionError):
        return "its value is nested too deeply"
    if isinstance(error, jsonpatch.JsonPatchTestFailed):
        return "the workspace does not hold that value"
    return "the workspace has no such place; was the patch made for another file?"


class _Draft:
    """A tree of records, in which those on the way to a change become dicts and lists."""

    def __init__(self, root: Any) -> None:
        self.root = root
        self._writable: dict[int, Any] = {}
        self._copied_bytes = 0

    def apply(self, operation: Operation) -> None:
        op, path, value = operation.op, operation.path, operation.value
        if op == "test":
            found = self._copy_of(path)
            jsonpatch.apply_patch(found, [{"op": op, "path": "", "value": value}], in_place=True)
            return
        if op in ("move", "copy"):
            # In two steps, since the removal can change which records lie along the path.
            value = self._copy_of(str(operation.origin))
            if op == "move":
                self._change("remove", str(operation.origin), None)
            op = "add"
        self._change(op, path, value)

    def _change(self, op: str, path: str, value: Any) -> None:
        self._open(path)
        step = {"op": op, "path": path, "value": value}
        self.root = jsonpatch.apply_patch(self.root, [step], in_place=True)

    def _copy_of(self, path: str) -> Any:
        self._open(path)
        packed = msgspec.msgpack.encode(jsonpointer.resolve_pointer(self.root, path))
        self._copied_bytes += len(packed)
        sizes.check_size(self._copied_bytes, sizes.MOST_COPIED_BYTES, "bytes copied")
        return msgspec.msgpack.decode(packed)

    def _open(self, path: str) -> None:
        """Make every container above the end of ``path`` safe to write to."""
        pointer = jsonpointer.JsonPointer(path)
        sizes.check_size(len(pointer.parts), sizes.MOST_LEVELS, "levels of nesting")
        node = self.root = self._own(self.root)
        for part in pointer.parts[:-1]:
            key = pointer.get_part(node, part)
            child = node[key] = self._own(node[key])
            node = child

    def _own(self, node: Any) -> Any:
        if id(node) in self._writable:
            return node
        if isinstance(node, Record):
            node = _fields(node)
        elif isinstance(node, dict):
            node = dict(node)
        elif isinstance(node, list | tuple):
            node = list(node)
        elif node is not self.root:
            raise LookupError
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
