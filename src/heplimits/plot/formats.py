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
    """The format that the name of a file asks for."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in METADATA:
        raise InputError(
            f"cannot write {os.fspath(path)}: a plot's name ends in .pdf, .png or .svg"
        )
    return suffix
