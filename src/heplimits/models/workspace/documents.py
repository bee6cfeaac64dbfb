"""From a file or a Python object to JSON values and typed records."""

import gzip
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import msgspec

from heplimits.errors import InputError
from heplimits.files import PathLike
from heplimits.models.workspace import sizes

T = TypeVar("T")

_GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 22
_NAMED_ITEMS = {"channels", "samples", "modifiers", "observations", "measurements", "parameters"}


def is_path(source: object) -> bool:
    """Whether ``source`` names a file, as opposed to holding the content."""
    return isinstance(source, str | os.PathLike)


def describe(source: Any, role: str) -> str:
    """What to call ``source`` in a message: its path if it has one, or else its ``role``."""
    if not is_path(source):
        return f"the {role}"
    return "standard input" if os.fspath(source) == "-" else str(os.fspath(source))


@contextmanager
def opened(path: PathLike) -> Iterator[IO[bytes]]:
    """The content of a file, or of standard input for ``-``, decompressed if it is gzip."""
    try:
        with ExitStack() as stack:
            if os.fspath(path) == "-":
                stream: IO[bytes] = io.BytesIO(read_bytes(sys.stdin.buffer, "standard input"))
            else:
                stream = stack.enter_context(Path(path).open("rb"))
            if not stream.seekable():
                stream = io.BytesIO(read_bytes(stream, os.fspath(path)))
            if starts_with(stream, _GZIP_MAGIC):
                stream = cast("IO[bytes]", stack.enter_context(gzip.open(stream)))
            yield stream
    except InputError:
        raise
    except (OSError, EOFError, ValueError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {describe(path, 'file')}: {cause}") from error


def starts_with(stream: IO[bytes], magic: bytes, *, offset: int = 0) -> bool:
    """Whether ``stream`` holds ``magic`` at ``offset``. The stream is rewound."""
    head = stream.read(offset + len(magic))
    stream.seek(0)
    return head[offset:] == magic


def read_bytes(stream: IO[bytes], label: str) -> bytes:
    """All of ``stream``, which is given up as soon as it passes the size limit."""
    content = io.BytesIO()
    while chunk := stream.read(_CHUNK_BYTES):
        content.write(chunk)
        sizes.check_size(content.tell(), sizes.MOST_BYTES, f"bytes in {label}")
    return content.getvalue()


def read_document(source: Any, role: str) -> Any:
    """The JSON values in a file, or a copy of a Python object that holds nothing else."""
    label = describe(source, role)
    if is_path(source):
        with opened(source) as stream:
            return parse(read_bytes(stream, label), label)
    try:
        return _valid_unicode(msgspec.to_builtins(source, enc_hook=_from_numpy))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{label} cannot be written as JSON: {error}") from error


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"it holds an object of type {type(value).__name__}")
    return value.tolist()


def _valid_unicode(document: Any) -> Any:
    """Raise a ValueError for half of a surrogate pair: such a name could not be printed."""
    msgspec.json.encode(document)
    return document


def parse(content: bytes, label: str) -> Any:
    """The JSON values in ``content``."""
    if len(content) > sizes.MOST_CONTAINERS:
        containers = content.count(b"[") + content.count(b"{")
        sizes.check_size(containers, sizes.MOST_CONTAINERS, f"lists and objects in {label}")
        sizes.check_size(content.count(b","), sizes.MOST_VALUES, f"values in {label}")
    try:
        try:
            return msgspec.json.decode(content)
        except (msgspec.DecodeError, UnicodeError):
            # The slower parser, which pyhf uses, reads byte-order marks, gives the line of a
            # mistake, and lets NaN through to the check that can name its bin.
            return _valid_unicode(json.loads(content))
    except RecursionError as error:
        raise InputError(f"{label} is nested too deeply to be a workspace or a patch") from error
    except ValueError as error:
        cause = error if content.strip() else "it is empty"
        raise InputError(f"{label} is not valid JSON: {cause}") from error


def to_record(document: Any, kind: type[T], label: str) -> T:
    """Check ``document`` against the record type ``kind``. Records within it are kept as such."""
    try:
        return msgspec.convert(document, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        cause, _, path = str(error).partition(" - at `$")
        place = ", ".join([label, *_names_along(document, path)])
        at = f" (at ${path.rstrip('`')})" if path else ""
        cause = cause[:1].lower() + cause[1:200].replace(" enum value", " value")
        raise InputError(f"{place}: {cause}{at}") from error


def _names_along(document: Any, path: str) -> Iterator[str]:
    """Turn ``.channels[0].samples[2]`` into the names of that channel and that sample."""
    for key, index in re.findall(r"\.(\w+)(?:\[(\d+)\])?", path):
        try:
            document = document[key][int(index)] if index else document[key]
            if index and key in _NAMED_ITEMS:
                yield f"{key.removesuffix('s')} {document['name']!r:.200}"
        except (LookupError, TypeError):
            return
