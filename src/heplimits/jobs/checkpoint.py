"""A file of finished tasks' results, from which a killed job resumes.

The first line is a JSON header with the format's version and the job's fingerprint. Each further
line holds a checksum, then as JSON a task's position and result; a running sum takes one line,
however many tasks it has. A job is deterministic, so it resumes by running again and taking
results from here for as long as they last.
"""

import base64
import hashlib
import json
import os
import shutil
import stat
import time
import zlib
from collections.abc import Generator
from pathlib import Path
from typing import Any

import numpy as np

from heplimits.errors import InputError
from heplimits.files import PathLike, replacing

FORMAT = {"format": "heplimits checkpoint", "version": 1}
_LEAST_INTERVAL = 1.0
_LONGEST_HEADER = 1000
_CHECKSUM_LENGTH = 9


class Checkpoint:
    """Replays the results in a file, then adds new ones. Each save replaces the file whole."""

    def __init__(self, path: PathLike, identity: object) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"checkpoint must be the name of a file, not {path!r}")
        self._path = Path(path)
        from importlib.metadata import version  # Slow to import, and most jobs keep no file.

        fingerprint = hashlib.sha256(_encode((version("heplimits"), identity))).hexdigest()
        self._header = FORMAT | {"job": fingerprint}
        self._unsaved: list[object] = []
        self._last_line = self._end = 0
        self._next_save = time.monotonic() + _LEAST_INTERVAL
        if self._is_new():
            with replacing(path) as scratch:
                scratch.write_bytes(_encode(self._header))
        self._records = self._read()
        try:
            self._check_header(next(self._records))
        except InputError:
            self._records.close()
            raise

    def replay(self, step: int) -> tuple[int, Any] | None:
        """The next saved count of tasks and its result, which must belong to this step."""
        record = next(self._records, None)
        if record is None:
            return None
        if not isinstance(record, tuple) or len(record) != 3 or record[0] != step:
            raise self._refusal("holds other tasks than this job has")
        return record[1], record[2]

    def add(self, step: int, done: int, result: object, *, replaces: bool = False) -> None:
        """Keep a result, after the last one or in its place, and save if it is time to."""
        self._records.close()
        if replaces and self._unsaved:
            self._unsaved.pop()
        elif replaces:
            self._end = self._last_line
        # Encoding a running sum is put off, since the next one will most likely replace it.
        self._unsaved.append((step, done, result) if replaces else _encode((step, done, result)))
        if time.monotonic() > self._next_save:
            self._save()

    def close(self) -> None:
        """Save what is left."""
        self._records.close()
        if self._unsaved:
            self._save()

    def _is_new(self) -> bool:
        try:
            status = self._path.stat()
        except OSError:  # Writing it will say what is wrong, if anything is.
            return True
        if not stat.S_ISREG(status.st_mode):
            raise self._refusal("is not a plain file")
        return not status.st_size

    def _save(self) -> None:
        start = time.monotonic()
        unsaved, self._unsaved = self._unsaved, []
        with replacing(self._path) as scratch:
            shutil.copyfile(self._path, scratch)
            with scratch.open("r+b") as file:
                file.truncate(file.seek(self._end))
                for record in unsaved:
                    line = record if isinstance(record, bytes) else _encode(record)
                    self._note_line(file.write(self._checksum(line) + line))
                file.flush()
                os.fsync(file.fileno())
        # However large the file grows, saving takes a few percent of the time.
        self._next_save = start + max(_LEAST_INTERVAL, 30 * (time.monotonic() - start))

    def _checksum(self, record: bytes) -> bytes:
        """Of the next record with its place and its job, so that a lost or stray line shows too."""
        place = f"{self._header['job']} {self._end}".encode()
        return b"%08x " % zlib.crc32(record, zlib.crc32(place))

    def _note_line(self, length: int) -> None:
        self._last_line, self._end = self._end, self._end + length

    def _read(self) -> Generator[Any, None, None]:
        try:
            with self._path.open("rb") as file:
                header = file.readline(_LONGEST_HEADER)
                self._note_line(len(header))
                yield json.loads(header) if header.endswith(b"\n") else None
                for line in file:
                    checksum, record = line[:_CHECKSUM_LENGTH], line[_CHECKSUM_LENGTH:]
                    if checksum != self._checksum(record):
                        raise ValueError
                    self._note_line(len(line))
                    yield _restore(json.loads(record))
        except OSError as error:
            raise self._refusal(f"cannot be read ({error.strerror})") from None
        except (ValueError, TypeError, RecursionError):
            raise self._refusal("is damaged, or is not a checkpoint") from None

    def _check_header(self, header: object) -> None:
        if header == self._header:
            return
        if not isinstance(header, dict) or header.get("format") != FORMAT["format"]:
            raise self._refusal("is not a checkpoint")
        if header.get("version") != FORMAT["version"]:
            raise self._refusal(f"has format version {header.get('version')!r}, not 1")
        raise self._refusal("was made for another model, other settings or another release")

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"the checkpoint {self._path} {cause}; name another file, or delete it")


def _encode(value: object) -> bytes:
    return json.dumps(value, default=_plain, separators=(",", ":")).encode() + b"\n"


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return {"__array__": (value.dtype.str, value.shape, base64.b64encode(value.tobytes()))}
    if isinstance(value, bytes):
        return value.decode("ascii")
    raise TypeError(f"a checkpoint cannot hold a {type(value).__name__}")


def _restore(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_restore, value))
    if not isinstance(value, dict):
        return value
    if "__array__" in value:
        dtype, shape, text = value["__array__"]
        return np.frombuffer(base64.b64decode(text), dtype).reshape(shape).copy()
    return {name: _restore(item) for name, item in value.items()}
