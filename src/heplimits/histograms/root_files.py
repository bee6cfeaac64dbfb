"""Histograms in local ROOT files."""

from typing import IO, Any

from heplimits.errors import InputError, unknown_name
from heplimits.histograms.contents import Contents
from heplimits.histograms.plottable import read_plottable
from heplimits.histograms.record import MOST_BINS

_MOST_OBJECT_BYTES = 32 * MOST_BINS  # An edge, a sum and a variance take 24 bytes.


def read_root(stream: IO[bytes], name: str, *, with_flow: bool) -> Contents:
    """The TH1 called ``name``, or the only one. Given a stream, uproot opens no address."""
    import uproot

    try:
        with uproot.open(stream) as file:
            return read_plottable(_find(file, name), with_flow=with_flow)
    except InputError:
        raise
    except Exception as error:  # A damaged file fails anywhere in uproot, with any exception.
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise InputError(f"not a readable ROOT file ({cause})") from error


def _find(file: Any, name: str) -> Any:
    names = [] if name and name in file else file.keys(filter_classname="TH1*", cycle=False)
    if not name and len(names) > 1:
        raise InputError(f"it holds {len(names)} histograms; add a name, such as ':{names[0]}'")
    if not name and len(names) == 1:
        name = names[0]
    if not name or name not in file:
        raise unknown_name("histogram", name, names)
    key = file.key(name)
    if not key.classname().startswith("TH1"):
        raise InputError(f"{name!r} is a {key.classname()}, not a one-dimensional histogram")
    if key.data_uncompressed_bytes > _MOST_OBJECT_BYTES:
        raise InputError(f"{name!r} is too large: the limit is {MOST_BINS:,} bins")
    return key.get()
