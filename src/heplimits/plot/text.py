"""Names from users' files as labels."""

from matplotlib import rcParams

from heplimits.results.rounding import percent

_LONGEST = 60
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


def level(cl: float) -> str:
    """A confidence level as a percentage, in few digits."""
    return literal(percent(round(cl, 3) if cl < 0.99 and round(cl, 3) else cl))
