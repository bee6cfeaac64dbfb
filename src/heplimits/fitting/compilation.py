"""Marking functions as kernels, and getting their machine code from the cache or from numba.

A warm start never imports numba: that, and loading through numba's own cache, takes four times
as long as all the rest of a command. Its cache would also go stale when a kernel's callee changes.
"""

import ctypes
import gzip
import hashlib
import os
import sys
import threading
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import platformdirs

from heplimits.errors import InputError
from heplimits.files import replacing
from heplimits.fitting import machine_code
from heplimits.fitting.records import Layout

Entry = Callable[[int, int, float], float]
"""A compiled entry point: it takes a record's address, a number of rows and one setting."""

KERNELS: list[Callable[..., Any]] = []

_Function = TypeVar("_Function", bound=Callable[..., Any])
_ENTRY = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_ssize_t, ctypes.c_ssize_t, ctypes.c_double)
_compiling = threading.Lock()


def kernel(function: _Function) -> _Function:
    """Let compiled code call ``function``, which stays an ordinary function for Python.

    A kernel allocates nothing. The cache follows edits to the kernels in this folder and in the
    folder of the model.
    """
    KERNELS.append(function)
    _kernel_sources(_folder(function))  # Read now: the files may change while Python runs.
    return function


def compile_entry(function: Callable[..., float], layout: Layout, *, model: type) -> Entry:
    """``function``, compiled for records of ``layout``. Calling it releases the GIL."""
    with _compiling:
        return _entry(function, layout, _folder(model))


def _folder(defined: Callable[..., Any]) -> Path:
    return Path(str(sys.modules[defined.__module__].__file__)).parent


@cache
def _entry(function: Callable[..., float], layout: Layout, model_folder: Path) -> Entry:
    digest = hashlib.sha256(f"{layout} {machine_code.target()}".encode())
    digest.update(_kernel_sources(Path(__file__).parent) + _kernel_sources(model_folder))
    folder = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir()
    path = Path(folder, "heplimits", f"{function.__name__}-{digest.hexdigest()[:20]}.gz")
    try:
        code = msgspec.msgpack.decode(gzip.decompress(path.read_bytes()), type=machine_code.Code)
    except (OSError, EOFError, zlib.error, msgspec.DecodeError):
        _say("compiling the fit engine, which takes some seconds; later runs skip this")
        from heplimits.fitting.compiler import compile_function

        code = compile_function(function, layout)
        _store(code, path)
    return _ENTRY(machine_code.load(code))


def _store(code: machine_code.Code, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(gzip.compress(msgspec.msgpack.encode(code)))
    except (OSError, InputError):
        _say(f"cannot keep compiled code in {path.parent}; set NUMBA_CACHE_DIR to another folder")


@cache
def _kernel_sources(folder: Path) -> bytes:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    marks = b"fitting.compilation import", b"llvmlite"
    return b"".join(source for source in sources if any(mark in source for mark in marks))


@cache
def _say(message: str) -> None:
    """Once in a process."""
    print(f"heplimits: {message}", file=sys.stderr)
