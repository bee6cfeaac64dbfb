"""Showing a result: as a table or as JSON, and as a plot."""

import json
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from heplimits.errors import InputError
from heplimits.plot.formats import plot_format
from heplimits.results.base import Result

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
_plot_option = click.option("--plot", metavar="FILE", help="Draw the result, as PDF, PNG or SVG.")
_style_option = click.option(
    "--plot-style",
    type=click.Choice(["ALICE", "ATLAS", "CMS", "DUNE", "LHCb2", "ROOT"], case_sensitive=False),
    help="An experiment's style for --plot.",
)


def show(result: Result, *, as_json: bool) -> None:
    """Print ``result`` on standard output."""
    click.echo(json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else result)


def prints_result(command: Callable[..., Result]) -> Callable[..., None]:
    """Give a command ``--json``, and print the result that it returns."""

    @wraps(command)
    def run_and_print(*, as_json: bool, **options: Any) -> None:
        show(command(**options), as_json=as_json)

    return json_option(run_and_print)


def shows_result(command: Callable[..., Result]) -> Callable[..., None]:
    """As `prints_result`, with ``--plot`` too, for a result that `hl.plot.draw` knows."""

    @wraps(command)
    def run_and_show(
        *, as_json: bool, plot: str | None, plot_style: str | None, **options: Any
    ) -> None:
        if plot is not None:
            plot_format(plot)
            check_writable(plot)
        elif plot_style is not None:
            raise click.UsageError("--plot-style goes with --plot FILE")
        result = command(**options)
        show(result, as_json=as_json)  # First, so that no failure to draw can lose a long job.
        if plot is not None:
            _save_plot(result, plot, plot_style)

    return json_option(_plot_option(_style_option(run_and_show)))


def check_writable(path: str) -> None:
    """Refuse an output file that cannot be written, before the work that it is to hold."""
    folder = Path(path).parent
    if not os.access(folder, os.W_OK) or not folder.is_dir():
        raise InputError(f"cannot write {path}: the folder {folder} is missing or read-only")
    if os.access(path, os.F_OK) and Path(path).is_dir():
        raise InputError(f"cannot write {path}: it is a folder")


def _save_plot(result: Result, path: str, style: str | None) -> None:
    import matplotlib as mpl
    import mplhep
    from matplotlib import pyplot as plt

    from heplimits.plot.dispatch import draw

    mpl.use("agg")  # A stale DISPLAY on a batch node must not matter.
    with plt.style.context(getattr(mplhep.style, style) if style else {}):
        drawing = draw(result)
        drawing.save(path)
    plt.close(drawing.figure)
