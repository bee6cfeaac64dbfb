"""Colours that colour-blind readers can tell apart, and that differ in grey print too."""

from matplotlib import color_sequences
from matplotlib.colors import to_hex

SERIES = tuple(to_hex(colour) for colour in color_sequences["petroff10"])
"""Petroff, arXiv:2107.02270."""
BLUE, ORANGE, RED, GREY, PURPLE = SERIES[:5]

ONE_SIGMA_BAND = "#4fb36a"
TWO_SIGMA_BAND = "#ffdd55"
GUIDE = "#717581"
"""Of lines that mark a level."""
HATCH = "#44464d"

_DASHES = ("-", "--", "-.", ":")


def series_style(index: int) -> tuple[str, str]:
    """The colour and dashes of one of several curves, so that colour is never the only cue."""
    colours = (BLUE, RED, ORANGE, PURPLE, *SERIES[5:])
    return colours[index % len(colours)], _DASHES[index % len(_DASHES)]
