"""Names from users' files, and numbers, as labels."""

import re
from typing import Any

from matplotlib import rcParams

from heplimits.results.rounding import number, percent, with_error, with_interval

CLS = r"$\mathrm{CL_s}$"
CLSB = r"$\mathrm{CL_{s+b}}$"

_LONGEST = 60
_GREEK = ("alpha", "beta", "gamma", "kappa", "lambda", "mu", "sigma", "tau", "theta")
_AS_MATHEMATICS = (
    (r"e\+?(-?)0*(\d+)", r"\\times{10^{\1\2}}"),
    (r"\+(\S+) -\1(?![\d.])", r"+- \1"),
    (r" (\+\S+) (-[^)\s]+)", r"^{\1}_{\2}"),
    (r"\+-", r"\\pm"),
    ("inf", r"\\infty"),
)
_TEX_ESCAPES = str.maketrans(
    {char: "\\" + char for char in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "<": "$<$", ">": "$>$"}
)


def literal(name: object, *, longest: int = _LONGEST) -> str:
    """``name`` on one line, such that matplotlib shows it as it is and never as mathematics."""
    text = "".join(char if char.isprintable() else " " for char in str(name))
    if len(text) > longest:  # The end is kept too, as it often holds an index or a unit.
        text = f"{text[: longest // 2]}\N{HORIZONTAL ELLIPSIS}{text[1 - longest // 2 :]}"
    return text.translate(_TEX_ESCAPES) if rcParams["text.usetex"] else text.replace("$", r"\$")


def symbol(name: object, *, longest: int = 30) -> str:
    """A parameter's name, as a Greek letter if that is all that it is."""
    return rf"$\{name}$" if name in _GREEK else literal(name, longest=longest)


def method_name(method: str) -> str:
    """The name of an interval method as a paper prints it."""
    known = {"feldman-cousins": "Feldman-Cousins", "cls": CLS, "clsb": CLSB}
    return known.get(method, literal(method[:1].upper() + method[1:]))


def level(cl: float) -> str:
    """A confidence level as a percentage, in few digits."""
    return literal(percent(round(cl, 3) if cl < 0.99 and round(cl, 3) else cl))


def scientific(value: float) -> str:
    """Three digits of a positive number, with any power of ten set as one."""
    digits, _, power = number(value, 3).partition("e")
    return rf"${digits}\times10^{{{int(power)}}}$" if power else digits


def measured(value: float, error: float, ends: tuple[float, float] | None = None) -> str:
    """A rounded value with its error, or with the offsets to the ``ends`` of its interval."""
    text = with_error(value, error) if ends is None else with_interval(value, *ends)
    for pattern, replacement in _AS_MATHEMATICS:
        text = re.sub(pattern, replacement, text)
    return f"${text}$"


def caveat(result: Any) -> str:
    """What impacts or a breakdown did about a best fit on its bound."""
    is_asimov = result.asimov_poi is not None
    return " (Asimov data)" if is_asimov else " (bound freed)" if result.bound_freed else ""
