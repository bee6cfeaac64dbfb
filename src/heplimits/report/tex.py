"""Results as LaTeX tables, which need no package."""

import re

from heplimits.errors import InputError
from heplimits.files import PathLike, replacing
from heplimits.results.base import Result
from heplimits.results.summary import Table

_ESCAPES = str.maketrans(
    {char: "\\" + char for char in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After the \\ that ends a row, these two would be read as its options.
        "[": "{[}",
        "*": "{*}",
    }
)
_NUMBER = r"[+-]?\d+(?:\.\d+)?(?:e[+-]\d+)?"
_QUANTITY = re.compile(rf"{_NUMBER}(?: \+- {_NUMBER})?|\({_NUMBER} \+- {_NUMBER}\)e-?\d+", re.ASCII)
_EXPONENT = re.compile(r"e\+?(-?)0*(\d+)")


def latex(result: Result, path: PathLike | None = None) -> str:
    """The tables that a result prints, as LaTeX. The text is also written to ``path``, if given.

    Each is a bare ``tabular``, to be put in a float of the paper's own. The result's title and
    notes become comments.
    """
    if not isinstance(result, Result):
        raise InputError(f"a table needs a result, not a {type(result).__name__}")
    title, tables, notes = result.summary()
    comments = "\n".join(f"% {_one_line(line)}" for line in (title, *notes))
    text = "\n\n".join([comments, *(_tabular(table) for table in tables if table.rows)]) + "\n"
    if path is not None:
        with replacing(path) as scratch:
            scratch.write_text(text, encoding="utf-8")
    return text


def _tabular(table: Table) -> str:
    columns = zip(*table.rows, strict=True)
    layout = "".join("r" if any(map(_QUANTITY.fullmatch, column)) else "l" for column in columns)
    lines = [r"\hline"]
    if table.header:
        lines += [" & ".join(map(_text, table.header)) + r" \\", r"\hline"]
    for name, *cells in table.rows:
        lines.append(" & ".join([_text(name), *map(_cell, cells)]) + r" \\")
    body = "".join(f"  {line}\n" for line in [*lines, r"\hline"])
    return f"\\begin{{tabular}}{{{layout}}}\n{body}\\end{{tabular}}"


def _cell(cell: str) -> str:
    if not _QUANTITY.fullmatch(cell):
        return _text(cell)
    return "$" + _EXPONENT.sub(r" \\times 10^{\1\2}", cell).replace("+-", r"\pm") + "$"


def _text(text: str) -> str:
    indent = r"\quad " if text.startswith("  ") else ""
    return indent + _one_line(text.strip()).translate(_ESCAPES)


def _one_line(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)
