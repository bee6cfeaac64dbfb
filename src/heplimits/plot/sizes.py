"""Sizes follow the font, so that a figure looks alike in any style once scaled to a column."""

from matplotlib import rcParams


def pt(size: float) -> float:
    """A line's width or a marker's size, given for type of 10 points."""
    return float(size * rcParams["font.size"] / 10)
