"""Results as CSV."""

from collections.abc import Iterator
from csv import writer
from io import StringIO

from heplimits.files import PathLike, replacing
from heplimits.report.sheets import Cell, Sheet, sheets_of
from heplimits.results.base import Result

_FORMULA_STARTS = ("=", "+", "-", "@")


def csv(result: Result, path: PathLike | None = None) -> str:
    """A result as CSV, with unrounded numbers. The text is also written to ``path``, if given.

    A result of several like tables, such as the yields before and after a fit, gets a first
    column that names the table. A grid gives its points; its contour is a result of its own.
    """
    sheets = sheets_of(result)
    tables = {sheet.name: list(_columns(sheet)) for sheet in sheets}
    headers = {name: [title for title, _ in columns] for name, columns in tables.items()}
    header = next(iter(headers.values()), [])
    alike = [name for name in tables if headers[name] == header]
    is_named = len(alike) > 1
    text = StringIO()
    output = writer(text)
    output.writerow(map(_as_text, ["table"] * is_named + header))
    for name in alike:
        for row in zip(*(cells for _, cells in tables[name]), strict=True):
            output.writerow(map(_as_text, (name,) * is_named + row))
    if path is not None:
        with replacing(path) as scratch:
            scratch.write_text(text.getvalue(), encoding="utf-8", newline="")
    return text.getvalue()


def _columns(sheet: Sheet) -> Iterator[tuple[str, list[Cell]]]:
    for column in (*sheet.keys, *sheet.columns):
        yield column.name, list(column.values)
        if column.errors is not None:
            yield f"{column.name}_error", list(column.errors)


def _as_text(cell: Cell) -> Cell:
    """A spreadsheet would run a name such as ``=1+1``. After an apostrophe it shows it."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
