"""The example workspaces, which are installed with the package."""

import shutil
from importlib.metadata import distribution
from pathlib import Path

from heplimits.errors import InputError
from heplimits.files import PathLike


def copy_examples(folder: PathLike = "workspaces") -> list[Path]:
    """Put the manual's example files in ``folder``, and return their paths.

    A file that is already there is left as it is.
    """
    installed = Path(str(distribution("heplimits").locate_file("heplimits/workspaces")))
    copies = {source: Path(folder, source.name) for source in sorted(installed.iterdir())}
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        for source, copy in copies.items():
            if not copy.exists():
                shutil.copyfile(source, copy)
    except OSError as error:
        raise InputError(f"cannot write the examples to {folder}: {error.strerror}") from error
    return list(copies.values())
