"""The options that write a result as CSV, LaTeX or a HEPData submission."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

import heplimits as hl
from heplimits.cli.options import combined
from heplimits.cli.output import check_writable
from heplimits.results.base import Result

_EXPORT_OPTIONS = combined(
    click.option("--csv", metavar="FILE", help="Write the numbers, unrounded, as CSV."),
    click.option("--latex", metavar="FILE", help="Write the tables as LaTeX."),
    click.option("--hepdata", metavar="FILE", help="Write a .tar.gz to upload to HEPData."),
)


def exports_result(command: Callable[..., Result]) -> Callable[..., Result]:
    """Give a command the export options. What can go wrong with them is checked before it runs."""

    @wraps(command)
    def run_and_export(**options: Any) -> Result:
        paths = {form: options.pop(form) for form in ("csv", "latex", "hepdata")}
        paths = {form: path for form, path in paths.items() if path is not None}
        for path in paths.values():
            check_writable(path)
        if "hepdata" in paths:
            from heplimits.report.submission import hepdata_library

            hepdata_library()
        result = command(**options)
        for form, path in paths.items():
            getattr(hl.report, form)(result, path)
        return result

    return _EXPORT_OPTIONS(run_and_export)
