"""Giving out a result: as a table or as JSON, and then as the files that were asked for."""

import json
import os
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Any

import click

import heplimits as hl
from heplimits.cli.options import combined
from heplimits.errors import InputError
from heplimits.plot.formats import plot_format
from heplimits.results.base import Result

_EXPORTS = {
    "csv": "Write the numbers, unrounded, as CSV.",
    "latex": "Write the tables as LaTeX.",
    "hepdata": "Write a .tar.gz to upload to HEPData.",
}
_STYLES = "ALICE", "ATLAS", "CMS", "DUNE", "LHCb2", "ROOT"

export_options = combined(
    *(click.option(f"--{form}", metavar="FILE", help=text) for form, text in _EXPORTS.items())
)
"""For a command that `shows_result`, which writes these files."""

_json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
_plot_options = combined(
    click.option("--plot", metavar="FILE", help="Draw the result, as PDF, PNG or SVG."),
    click.option(
        "--plot-style",
        type=click.Choice(_STYLES, case_sensitive=False),
        metavar="NAME",
        help=f"For --plot: {', '.join(_STYLES)}.",
    ),
)


def prints_result(command: Callable[..., Result]) -> Callable[..., None]:
    """Give a command ``--json``, and print the result that it returns."""

    @wraps(command)
    def run_and_print(*, as_json: bool, **options: Any) -> None:
        _print(command(**options), as_json=as_json)

    return _json_option(run_and_print)


def shows_result(command: Callable[..., Result]) -> Callable[..., None]:
    """As `prints_result`, with ``--plot`` too, for a result that `hl.plot.draw` knows."""

    @wraps(command)
    def run_and_show(
        *, as_json: bool, plot: str | None, plot_style: str | None, **options: Any
    ) -> None:
        exports = {form: path for form in _EXPORTS if (path := options.pop(form, None)) is not None}
        _check_files(exports, plot, plot_style)
        result = command(**options)
        _print(result, as_json=as_json)  # First, so that no failure to write can lose a long job.
        for form, path in exports.items():
            getattr(hl.report, form)(result, path)
        if plot is not None:
            _save_plot(result, plot, plot_style)

    return _json_option(_plot_options(run_and_show))


def check_writable(path: str) -> None:
    """Refuse an output file that cannot be written, before the work that it is to hold."""
    exists, folder = os.access(path, os.F_OK), Path(path).parent
    if not path or (exists and Path(path).is_dir()):
        raise InputError(f"cannot write {path or '.'}: it is a folder")
    is_stream = exists and not Path(path).is_file()
    if not is_stream and not (os.access(folder, os.W_OK) and folder.is_dir()):
        raise InputError(f"cannot write {path}: the folder {folder} is missing or read-only")
    given = click.get_current_context().params
    sources = *map(given.get, ("workspace", "signals", "patchset")), *given.get("patch", ())
    if any(source and os.path.realpath(source) == os.path.realpath(path) for source in sources):
        raise InputError(f"cannot write {path}: it is an input of this command")


def _check_files(exports: dict[str, str], plot: str | None, plot_style: str | None) -> None:
    for path in exports.values():
        check_writable(path)
    if "hepdata" in exports:
        from heplimits.report.submission import hepdata_library

        hepdata_library()
    if plot is not None:
        plot_format(plot)
        check_writable(plot)
    elif plot_style is not None:
        raise click.UsageError("--plot-style goes with --plot FILE")


def _print(result: Result, *, as_json: bool) -> None:
    text = json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else repr(result)
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    try:
        click.echo(text.encode(encoding, "backslashreplace").decode(encoding))
    except OSError as error:
        # Python would otherwise fail again at exit, when it flushes what is left.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # After `| head`, the files are still wanted.
            raise InputError(f"cannot write the result: {error.strerror}") from error


def _save_plot(result: Result, path: str, style: str | None) -> None:
    import matplotlib as mpl
    from matplotlib import pyplot as plt

    mpl.use("agg")  # A stale DISPLAY on a batch node must not matter.
    with plt.style.context(getattr(import_module("mplhep").style, style) if style else {}):
        drawing = hl.plot.draw(result)
        drawing.save(path)
    plt.close(drawing.figure)
