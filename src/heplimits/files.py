"""Writing output files so that a failure leaves the old file as it was."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from heplimits.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path to write to, which replaces ``path`` once the block succeeds."""
    target = Path(path).resolve()
    try:
        if Path(path).exists() and not Path(path).is_file():
            yield Path(path)  # A pipe or a device is written to, never replaced.
            return
        with TemporaryDirectory(dir=target.parent, prefix=".heplimits-") as folder:
            scratch = Path(folder, target.name)
            yield scratch
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {os.fspath(path)}: {error.strerror}") from error
