"""Compiling kernels with numba, and caching the result on disk."""

import hashlib
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

KERNEL_OPTIONS = {
    # Kernels allocate nothing, so they need no reference counts, which would double a small fit.
    "_nrt": False,
    "error_model": "numpy",
    # Sums may be reordered, to vectorise them. Infinities and NaN keep their meaning.
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
}

Entry = Callable[[int, int, float], float]
"""A compiled entry point: it takes a record's address, a number of rows and one setting."""

_Function = TypeVar("_Function", bound=Callable[..., Any])
_compiling = threading.Lock()


def kernel(function: _Function) -> _Function:
    """Let compiled code call ``function``, which stays an ordinary function for Python."""
    return cast("_Function", register_jitable(**KERNEL_OPTIONS)(function))


def compile_entry(
    function: Callable[..., float], signature: tuple[Any, ...], *, model: type
) -> Entry:
    """Compile ``function`` for one kind of model, or load it from the cache.

    numba notices edits to a function's own file only. So the cached copy is named after a
    digest of all kernels that it can reach: those here, and those beside ``model``.
    """
    with _compiling:
        return _compiled(function, signature, model)[1]


@cache
def _compiled(function: FunctionType, signature: tuple[Any, ...], model: type) -> tuple[Any, Entry]:
    folders = Path(__file__).parent, Path(str(sys.modules[model.__module__].__file__)).parent
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    copy.__qualname__ = f"{function.__name__}_{model.__name__}_{_kernel_digest(folders)}"
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **KERNEL_OPTIONS)(copy)
    try:
        dispatcher.enable_caching()
    except RuntimeError:  # Neither the install nor the user's cache folder can be written to.
        print("heplimits: set NUMBA_CACHE_DIR to keep compiled code", file=sys.stderr)
    with event.install_listener("numba:compile", _NOTICE):
        return dispatcher, dispatcher.compile(signature)


@cache
def _kernel_digest(folders: tuple[Path, ...]) -> str:
    digest = hashlib.sha256()
    for folder in folders:
        for path in sorted(folder.glob("*.py")):
            source = path.read_bytes()
            if b"fitting.compilation import" in source or path == Path(__file__):
                digest.update(source)
    return digest.hexdigest()[:12]


class _Notice(event.Listener):  # type: ignore[misc]
    """Says, once in a process, why the first run is slow."""

    given = False

    def on_start(self, _: object) -> None:
        if not self.given:
            self.given = True
            print("heplimits: compiling the fit engine; later runs skip this", file=sys.stderr)

    def on_end(self, _: object) -> None:
        pass


_NOTICE = _Notice()
