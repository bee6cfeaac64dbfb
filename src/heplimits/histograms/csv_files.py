"""Histograms in text tables, as programs and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, NamedTuple

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.histograms.contents import Contents
from heplimits.histograms.csv_columns import column_roles, roles_named
from heplimits.histograms.numerals import COMMA, POINT, is_number
from heplimits.histograms.record import EDGE_TOLERANCE

MOST_BYTES = 20_000_000
MOST_LINES = 200_000
_LONGEST_LINE = 10_000

# Where two would do, the first wins: "1,5;2,5;7" has decimal commas.
_DELIMITERS = (";", "\t", "|", ",", " ")
_LINES_SAMPLED = 200
_HEADER_LINES = 3
"""A row of units, or a rule, may lie between the names of the columns and the first bin."""
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|[A-Z/0]+[!?]|#+)")


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_csv(stream: IO[bytes]) -> Contents:
    """The bins of a table, which may have titles and a header above it, and notes below."""
    lines = _lines(stream)
    delimiter = max(_DELIMITERS, key=lambda choice: _likeness(lines, choice))
    header, rows = _header_and_bins(list(_rows(lines, delimiter)))
    roles = column_roles(header, len(rows[0].cells))
    _check_lengths(rows, max(roles.values()) + 1, len(header or rows[0].cells))
    columns = _numbers(rows, roles, delimiter)
    order = np.argsort(columns["low"], kind="stable")
    columns = {role: column[order] for role, column in columns.items()}
    _check_bins(columns, [rows[index].line for index in order])
    edges = np.append(columns["low"], columns["high"][-1])
    return Contents(columns["count"], edges, _variances(columns))


def _variances(columns: dict[str, Floats]) -> Floats | None:
    if "variance" in columns or "error" not in columns:
        return columns.get("variance")
    counts, errors = columns["count"], columns["error"]
    with np.errstate(over="ignore", invalid="ignore"):
        # Rounded square roots of plain counts are no sign of weights.
        is_root = (counts % 1 == 0) & np.isclose(errors, np.sqrt(counts), rtol=5e-3, atol=0.05)
        return counts if is_root.all() else errors**2


def _lines(stream: IO[bytes]) -> list[str]:
    content = stream.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES or max(map(content.count, (b"\n", b"\r"))) > MOST_LINES:
        raise InputError(f"too large: the limits are {MOST_BYTES:,} bytes and {MOST_LINES:,} lines")
    if b"\0" in content:
        raise InputError("not UTF-8 text; save it as CSV UTF-8, or give a ROOT file as f.root:name")
    return re.split(r"\r\n?|\n", content.decode("utf-8-sig", errors="replace"))


def _rows(lines: Sequence[str], delimiter: str) -> Iterator[_Row]:
    """The lines that hold something. A comment may turn out to be the header."""
    for number, line in enumerate(lines, start=1):
        if len(line) > _LONGEST_LINE:
            raise InputError(
                f"line {number} is too long: the limit is {_LONGEST_LINE:,} characters"
            )
        line = " ".join(line.split()) if delimiter == " " else line
        line = line if line.lstrip().startswith("#") else line.partition(" #")[0]
        [cells] = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield _Row(number, cells)


def _is_comment(row: _Row) -> bool:
    is_error = len(row.cells) > 1 and _SPREADSHEET_ERROR.fullmatch(row.cells[0])
    return row.cells[0].startswith("#") and not is_error


def _numbers_in(row: _Row) -> int:
    """A formula that failed counts too, so that its row is reported and not taken for a title."""
    cells = [] if _is_comment(row) else row.cells
    return sum(is_number(cell) or bool(_SPREADSHEET_ERROR.fullmatch(cell)) for cell in cells)


def _likeness(lines: Sequence[str], delimiter: str) -> tuple[int, int]:
    """How many of the first rows look like bins, and how many like faulty ones."""
    rows = (row for row in _rows(lines, delimiter) if not _is_comment(row))
    numbers = [_numbers_in(row) for row in islice(rows, _LINES_SAMPLED)]
    return sum(found >= 3 for found in numbers), numbers.count(2)


def _header_and_bins(rows: list[_Row]) -> tuple[list[str], list[_Row]]:
    """The bins run from the first row with two numbers to the last. A total has only one."""
    first = next((i for i, row in enumerate(rows) if _numbers_in(row) >= 2), None)
    if first is None:
        raise InputError("found no row with a low edge, a high edge and a count")
    last = next(i for i in reversed(range(len(rows))) if _is_bin(rows[i]))
    bins = [row for row in rows[first : last + 1] if not _is_comment(row)]
    width = len(bins[0].cells)
    above = [
        row.cells[1:] if row.cells[0] == "#" and len(row.cells) > width else row.cells
        for row in reversed(rows[:first][-_HEADER_LINES:])
    ]
    headers = (cells for cells in above if len(cells) >= max(3, width))
    return max(headers, key=roles_named, default=[]), bins


def _is_bin(row: _Row) -> bool:
    """A last line that was cut short counts too, so that it is reported and not dropped."""
    return _numbers_in(row) >= 2 or is_number(row.cells[0])


def _check_lengths(rows: list[_Row], least: int, most: int) -> None:
    for row in rows:
        if not least <= len(row.cells) <= most:
            raise InputError(f"line {row.line}: expected {most} values, found {len(row.cells)}")


def _numbers(rows: list[_Row], roles: dict[str, int], delimiter: str) -> dict[str, Floats]:
    cells = [row.cells[column] for row in rows for column in roles.values()]
    lines = np.repeat([row.line for row in rows], len(roles))
    table = np.reshape(_in_one_notation(cells, lines.tolist(), delimiter), (len(rows), -1))
    return dict(zip(roles, table.T, strict=True))


def _in_one_notation(cells: list[str], lines: list[int], delimiter: str) -> Floats:
    point = np.array([POINT.read(cell) for cell in cells], dtype=float)
    comma = np.array([COMMA.read(cell) for cell in cells], dtype=float)
    for index in np.flatnonzero(np.isnan(point) & np.isnan(comma)):
        raise InputError(f"line {lines[index]}: {cells[index]!r:.50} is not a number")
    if np.isnan(point).any() and np.isnan(comma).any():
        one, other = (cells[np.isnan(reading).argmax()] for reading in (point, comma))
        raise InputError(f"{one!r:.50} has a decimal comma, but {other!r:.50} a decimal point")
    if np.isnan(point).any():
        return comma
    # Programs write points. Where a spreadsheet chose the delimiter, 1.234 may be a thousand.
    is_fixed_point = all("." in cell for cell in cells[:2]) and delimiter != ";"
    has_commas = any("," in cell for cell in cells)
    is_plain = delimiter == "," or (not has_commas and (delimiter == " " or is_fixed_point))
    if not np.isnan(comma).any() and not is_plain:
        for index in np.flatnonzero(point != comma):
            raise InputError(
                f"line {lines[index]}: {cells[index]!r} could be {point[index]:g} or "
                f"{comma[index]:g}; save the file with decimal points and commas between columns"
            )
    return point


def _check_bins(columns: dict[str, Floats], lines: list[int]) -> None:
    low, high = columns["low"], columns["high"]
    for index in np.flatnonzero(low >= high):
        raise InputError(
            f"line {lines[index]}: the low edge {low[index]:g} is not below the high edge "
            f"{high[index]:g}; the columns are low edge, high edge, count"
        )
    with np.errstate(invalid="ignore", over="ignore"):
        widths = high - low
        joined = np.abs(low[1:] - high[:-1]) <= EDGE_TOLERANCE * np.minimum(widths[1:], widths[:-1])
    for index in np.flatnonzero(~joined & (low[1:] != high[:-1])):
        raise InputError(
            f"the bin on line {lines[index]} ends at {high[index]:g}, but the next, on line "
            f"{lines[index + 1]}, starts at {low[index + 1]:g}; give every bin once, empty ones too"
        )
    spreads: list[str] = [role for role in ("error", "variance") if role in columns]
    for role in spreads or ["count"]:
        for index in np.flatnonzero(columns[role] < 0):
            hint = "" if spreads else "; weighted events need a column named error or variance"
            raise InputError(f"line {lines[index]}: the {role} is {columns[role][index]:g}{hint}")
