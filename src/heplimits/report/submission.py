"""Results as a HEPData submission."""

import html
import math
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import chdir, redirect_stdout
from io import StringIO
from typing import Any

from heplimits.errors import ComputationError, InputError
from heplimits.files import PathLike, replacing
from heplimits.report.sheets import Cell, Column, Sheet, sheets_of
from heplimits.results.base import Result

_MISSING = "-"
"""What HEPData takes for a missing value."""
_DIGITS = 7


def hepdata(results: Result | Sequence[Result], path: PathLike, *, comment: str = "") -> None:
    """Write limits, grids, contours, yields or diagnostics as one ``.tar.gz`` for HEPData.

    The archive is built by hepdata_lib and has passed hepdata-validator. Both come with the
    extra ``heplimits[hepdata]``.

    Args:
        results: One result or several. Each gives one table or more.
        path: The archive to write.
        comment: The abstract of the record.
    """
    library = hepdata_library()
    submission, seen = library.Submission(), Counter[str]()
    submission.comment = comment or "Computed with heplimits."
    for result in results if isinstance(results, Sequence) else [results]:
        for sheet in filter(lambda sheet: sheet.keys[0].values, sheets_of(result)):
            seen[sheet.name] += 1
            name = sheet.name + f" {seen[sheet.name]}" * (seen[sheet.name] > 1)
            submission.add_table(_table(library, sheet._replace(name=name)))
    if not submission.tables:
        raise InputError("there is nothing to submit: no result has a table with any rows")
    with replacing(path) as scratch:
        folder = scratch.with_name(f"{scratch.name}.files")
        folder.mkdir()
        # hepdata_lib leaves its archive in the working folder, and prints what it finds wrong.
        with chdir(folder), redirect_stdout(StringIO()) as messages, warnings.catch_warnings():
            warnings.simplefilter("ignore", ResourceWarning)  # The validator leaves files open.
            try:
                submission.create_files("tables", validate=True)
            except AssertionError:
                raise ComputationError(
                    f"HEPData would refuse this: {messages.getvalue()}"
                ) from None
        (folder / "submission.tar.gz").replace(scratch)


def hepdata_library() -> Any:
    """hepdata_lib, or an error that says how to get it."""
    try:
        # The validator uses deprecated parts of jsonschema, which our users can do nothing about.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            import hepdata_lib
    except ImportError:
        raise InputError(
            "export to HEPData needs: pip install hepdata-lib hepdata-validator"
        ) from None
    return hepdata_lib


def _table(library: Any, sheet: Sheet) -> Any:
    table = library.Table(sheet.name)
    table.description, table.location = _text(sheet.description), "Computed with heplimits"
    for column in sheet.keys:
        table.add_variable(_variable(library, column, is_key=True))
    for column in sheet.columns:
        table.add_variable(_variable(library, column, is_key=False))
    return table


def _variable(library: Any, column: Column, *, is_key: bool) -> Any:
    variable = library.Variable(
        _text(column.name), is_independent=is_key, is_binned=False, zero_uncertainties_warning=False
    )
    variable.values, variable.digits = list(map(_value, column.values)), _DIGITS
    if column.errors is not None:
        uncertainty = library.Uncertainty(column.error_kind)
        uncertainty.values = column.errors
        variable.add_uncertainty(uncertainty)
    return variable


def _value(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return _text(cell)
    return _MISSING if cell is None or math.isinf(cell) else cell


def _text(text: str) -> str:
    """HEPData's pages read dollars as mathematics, and angle brackets as tags."""
    return html.escape(text, quote=False).replace("$", r"\$")
