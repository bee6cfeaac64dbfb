"""The files that a plot can be saved as. This imports no matplotlib, so checks come cheap."""

import os
from pathlib import Path

from heplimits.errors import InputError
from heplimits.files import PathLike

METADATA: dict[str, dict[str, None]] = {
    "pdf": {"CreationDate": None},
    "png": {},
    "svg": {"Date": None},
}
"""For each format, what is left out so that the same plot gives the same file."""


def plot_format(path: PathLike) -> str:
    """The format that ``path`` asks for, once it is clear that a file can be written there."""
    target, name = Path(path), os.fspath(path)
    suffix = target.suffix.lower().removeprefix(".")
    if suffix not in METADATA:
        raise InputError(f"cannot write {name}: the name of a plot ends in .pdf, .png or .svg")
    try:
        if target.is_dir():
            raise InputError(f"cannot write {name}: it is a folder")
        if not target.parent.is_dir():
            raise InputError(f"cannot write {name}: there is no folder {target.parent}")
    except OSError as error:
        raise InputError(f"cannot write {name}: {error.strerror}") from error
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"cannot write {name}: the folder {target.parent} is read-only")
    return suffix
