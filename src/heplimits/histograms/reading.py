"""The one way in for a histogram, from an object or a file."""

import os
import re
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from heplimits.errors import InputError, check_choice
from heplimits.histograms.contents import Contents, Role, checked
from heplimits.histograms.csv_files import read_csv
from heplimits.histograms.plottable import is_plottable, read_plottable
from heplimits.histograms.record import Histogram
from heplimits.histograms.root_files import read_root
from heplimits.histograms.windows import selected

Flow = Literal["drop", "fold"]

_ROOT_PATH = re.compile(r"(.*\.root(?:\.\d+)?)(?::(.*))?", re.IGNORECASE)


def histogram(
    source: Any,
    *,
    range: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    flow: Flow = "drop",
) -> Histogram:
    """A checked copy of a one-dimensional histogram.

    Args:
        source: A `hist.Hist`, a boost-histogram or any other UHI plottable, such as uproot's
            TH1; ``(counts, edges)`` or ``(counts, edges, variances)``; ``"file.root:name"``;
            the path of a CSV file with a low edge, a high edge and a count in each row; or a
            `Histogram`.
        range: ``(low, high)``: keep only the bins that lie wholly inside.
        mask: ``(low, high)`` or a list of these: leave out each bin that overlaps one.
        flow: ``"drop"`` the underflow and overflow, or ``"fold"`` them into the first and last
            bins. That is done before ``range`` is applied.
    """
    return selected(read_histogram(source, flow=flow), range, mask)


def is_histogram(source: object) -> bool:
    """Whether ``source`` is meant as a histogram, as opposed to an array of numbers."""
    is_file = isinstance(source, str | os.PathLike)
    return is_file or isinstance(source, Histogram) or _is_arrays(source) or is_plottable(source)


def read_histogram(source: Any, *, flow: Flow = "drop", role: Role = "data") -> Histogram:
    """All bins of ``source``."""
    check_choice("flow", flow, ("drop", "fold"))
    fold = flow == "fold"
    if isinstance(source, Histogram):
        return source
    if not isinstance(source, str | os.PathLike):
        return checked(_from_object(source, fold), fold=fold, role=role)
    path = os.fsdecode(source)
    try:
        return checked(_from_file(path, fold), fold=fold, role=role)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path}: {cause}") from error


def _is_arrays(source: Any) -> bool:
    if not isinstance(source, tuple | list) or len(source) not in (2, 3):
        return False
    return all(hasattr(part, "__len__") for part in source[:2])


def _from_object(source: Any, fold: bool) -> Contents:
    if _is_arrays(source):
        return Contents(*source)
    if is_plottable(source):
        return read_plottable(source, with_flow=fold)
    raise InputError(
        "expected a histogram: a hist.Hist or another UHI plottable, (counts, edges), "
        f"'file.root:name' or a CSV file, but got {type(source).__name__}"
    )


def _from_file(path: str, fold: bool) -> Contents:
    if "://" in path:
        raise InputError("only local files are read; copy it here first")
    in_root_file = _ROOT_PATH.fullmatch(path)
    with Path(in_root_file[1] if in_root_file else path).open("rb") as stream:
        if in_root_file:
            return read_root(stream, in_root_file[2] or "", with_flow=fold)
        return read_csv(stream)
