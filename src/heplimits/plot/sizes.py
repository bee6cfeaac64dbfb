"""Sizes follow the font, so that a figure looks alike in any style once scaled to a column."""

from matplotlib import rcParams
from matplotlib.font_manager import FontProperties

SMALL = 8.3
"""The size of legends and notes, for `pt`."""


def pt(size: float) -> float:
    """The size of a line, a marker or a text, given for a style with type of 10 points."""
    # Some experiments' styles enlarge the labels of the axes, and leave the font size alone.
    ticks = FontProperties(size=rcParams["xtick.labelsize"]).get_size_in_points()
    return float(size * max(rcParams["font.size"], 0.9 * ticks) / 10)
