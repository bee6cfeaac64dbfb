"""Numbers as spreadsheets write them, with a decimal point or comma, and with digits grouped."""

import re

_MINUS_AND_INFINITY = str.maketrans({"\N{MINUS SIGN}": "-", "\N{INFINITY}": "inf"})
_SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\u2019"


class Notation:
    """One choice of the decimal mark. The other mark may then group thousands."""

    def __init__(self, decimal: str, thousands: str) -> None:
        self.decimal = decimal
        groupers = thousands + _SPACERS
        whole = rf"(?:[1-9]\d{{0,2}}(?:[{groupers}]\d{{3}})+|\d+)"
        digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?"
        self._pattern = re.compile(rf"[-+]?(?:{digits}|inf(?:inity)?)", re.IGNORECASE)
        self._to_python = str.maketrans(decimal, ".", groupers)

    def read(self, cell: str) -> float | None:
        """The number in ``cell``, or None if it holds none in this notation."""
        cell = cell.translate(_MINUS_AND_INFINITY)
        return float(cell.translate(self._to_python)) if self._pattern.fullmatch(cell) else None


POINT = Notation(".", ",")
COMMA = Notation(",", ".")


def is_number(cell: str) -> bool:
    """Whether ``cell`` is a number in either notation."""
    return POINT.read(cell) is not None or COMMA.read(cell) is not None
