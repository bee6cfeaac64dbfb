"""The exceptions that heplimits raises, and the wording shared by their messages."""

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

_MOST_NAMES_LISTED = 12


class Error(Exception):
    """Base of every error raised for bad input or a failed computation."""


class InputError(Error, ValueError):
    """The input cannot be used. The message says where, what was found and what to do."""


class ComputationError(Error, RuntimeError):
    """The input is sound, but no result could be reached that deserves trust."""


def unknown_name(kind: str, name: object, known: Collection[str]) -> InputError:
    """The error for a name that is not among ``known``, offering all of them or the nearest."""
    if not known:
        return InputError(f"there is no {kind} {name!r}, nor any other")
    if len(known) <= _MOST_NAMES_LISTED:
        hint, offered = "choose from", list(known)
    else:
        hint, offered = "the nearest are", get_close_matches(str(name)[:200], known, n=3, cutoff=0)
    return InputError(f"there is no {kind} {name!r}; {hint} {', '.join(map(repr, offered))}")


def check_choice(kind: str, name: object, known: Collection[str]) -> None:
    """Refuse a ``name`` that is not among ``known``."""
    if not isinstance(name, str) or name not in known:
        raise unknown_name(kind, name, known)


def as_names(names: object, what: str) -> tuple[str, ...]:
    """One name, several or None, as a tuple without repeats."""
    if names is None:
        return ()
    found = tuple(names) if isinstance(names, Iterable) and not isinstance(names, str) else (names,)
    if not all(isinstance(name, str) for name in found):
        raise InputError(f"{what} takes a name or a list of names, not {names!r}")
    return tuple(dict.fromkeys(map(str, found)))


def as_mapping(items: object, what: str) -> dict[str, Any]:
    """A dict by name, or None for an empty one."""
    if items is not None and not isinstance(items, Mapping):
        raise InputError(f"{what} takes a dict by name, not {items!r}")
    return dict(items or {})
