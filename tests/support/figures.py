"""Reading back what a figure shows."""

from itertools import combinations, pairwise

import numpy as np


def points(container):
    """The heights of an errorbar's points."""
    return np.asarray(container.lines[0].get_ydata(), dtype=float)


def bar_ends(container):
    """The lower and upper ends of its vertical bars, as two rows."""
    return np.array([segment[:, 1] for segment in container.lines[2][-1].get_segments()]).T


def legend_texts(drawing):
    legend = drawing.axes.get_legend()
    return [text.get_text() for text in (legend.get_title(), *legend.get_texts())]


def shown_ticks(axis):
    low, high = sorted(axis.get_view_interval())
    pairs = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
    return [label for place, label in pairs if low <= place <= high and label.get_text()]


def assert_tidy(figure):
    """Nothing is cut off, no tick label touches the next, and no legend covers a line or text."""
    figure.draw_without_rendering()
    whole, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.01 * figure.get_figwidth())
    assert page.contains(*whole.min), "cut off at the left or bottom"
    assert page.contains(*whole.max), "cut off at the right or top"
    for ax in figure.axes:
        for axis in (ax.xaxis, ax.yaxis):
            boxes = [label.get_window_extent().padded(-1) for label in shown_ticks(axis)]
            assert not any(a.overlaps(b) for a, b in pairwise(boxes)), shown_ticks(axis)
        legends = [ax.get_legend()] if ax.get_legend() else []
        boxes = [item.get_window_extent() for item in (*legends, *ax.texts)]
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2)), "texts overlap"
        for line in ax.lines if legends else []:
            places = line.get_transform().transform(line.get_xydata())
            inside = places[np.isfinite(places).all(axis=1)]
            inside = [place for place in inside if ax.bbox.contains(*place)]
            assert not any(boxes[0].contains(*place) for place in inside), "legend covers data"
