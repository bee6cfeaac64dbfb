"""A result's display: a title, tables and notes, laid out as text or HTML."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple


class Table(NamedTuple):
    """Rows of text, under an optional header."""

    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()


class Summary(NamedTuple):
    """Plain text throughout: each layout escapes what it must."""

    title: str
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()


def as_text(summary: Summary) -> str:
    """The summary for a terminal."""
    lines = [summary.title]
    for number, table in enumerate(summary.tables):
        lines += [""] * (number > 0) + _aligned(table)
    return "\n".join(_printable(line) for line in [*lines, *summary.notes])


def as_html(summary: Summary) -> str:
    """The summary for a notebook or a page."""
    parts = [f"<p><strong>{escape(summary.title)}</strong></p>"]
    for table in summary.tables:
        head = f"<thead>{_html_row(table.header, 'th')}</thead>" if table.header else ""
        body = "".join(_html_row(row, "td") for row in table.rows)
        parts.append(f"<table>{head}<tbody>{body}</tbody></table>")
    parts += [f"<p>{escape(note)}</p>" for note in summary.notes]
    return "\n".join(parts)


def _aligned(table: Table) -> list[str]:
    rows = [table.header, *table.rows] if table.header else list(table.rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    if table.header:
        rows.insert(1, ["-" * width for width in widths])
    return [("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]


def _printable(line: str) -> str:
    """Spell out control characters, so that a name from a file cannot steer the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in line)


def _html_row(cells: Sequence[str], tag: str) -> str:
    inner = "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells)
    return f"<tr>{inner}</tr>"
