"""Which column of a table is which."""

import re
from collections.abc import Sequence

from heplimits.errors import InputError

# Tried in order: "count error" is an error, and "events, low edge" an edge.
_ROLES = {
    "variance": r"var|variances?|sumw2|w2",
    "error": r"err|errors?|unc|uncertainty|uncertainties|sigma|stat|yerr|erry|ey|dy",
    "low": r"[xm]?(?:lo|low|lower|min|left)(?:edges?)?|from|start|begin",
    "high": r"[xm]?(?:hi|high|up|upper|max|right)(?:edges?)?|to|end|stop",
    "count": r"n|y|counts?|n?events?|n?entries|contents?|values?|yields?|data|observed|sumw",
}
_NEEDED = ("low", "high", "count")
_UNITS = re.compile(r"\[.*?\]|\(.*?\)")


def column_roles(header: Sequence[str], width: int) -> dict[str, int]:
    """The column of each role, for rows of ``width`` cells under ``header``, which may be empty.

    Three columns whose names say nothing are the low edge, the high edge and the count.
    """
    roles: dict[str, list[int]] = {}
    for column, name in enumerate(header):
        roles.setdefault(_role(name), []).append(column)
    unknown = [column for column in roles.pop("", []) if header[column]]
    if "count" not in roles and "low" in roles and "high" in roles:
        after = [column for column in unknown if column > max(roles["low"] + roles["high"])]
        roles |= {"count": after} if after else {}
    if all(role in roles for role in _NEEDED):
        for role, columns in roles.items():
            if len(columns) > 1:
                names = " and ".join(repr(header[column]) for column in columns[:2])
                raise InputError(f"the columns {names} could both be the {role}; keep one")
        return {role: columns[0] for role, columns in roles.items()}
    in_order = {role: column for column, role in enumerate(_NEEDED)}
    if width == len(_NEEDED) and all(roles.get(r, [c]) == [c] for r, c in in_order.items()):
        return in_order
    found = f"the columns are {', '.join(map(repr, header))}" if header else f"{width} columns"
    raise InputError(
        f"expected a low edge, a high edge and a count, but found {found:.300}; name them in a "
        "header: low, high, count, and for weighted events either error or variance"
    )


def roles_named(header: Sequence[str]) -> int:
    """How many different roles the names in ``header`` stand for."""
    return len({_role(name) for name in header} - {""})


def _role(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", _UNITS.sub(" ", name))
    words = re.findall(r"[a-z0-9]+", spaced.lower())
    for role, pattern in _ROLES.items():
        if any(re.fullmatch(pattern, word) for word in words):
            return role
    return ""
