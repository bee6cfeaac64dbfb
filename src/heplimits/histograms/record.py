"""The histogram record."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heplimits.arrays import Flags, Floats
from heplimits.errors import InputError

MOST_BINS = 1_000_000
EDGE_TOLERANCE = 1e-3
"""Edges closer than this part of a bin's width are one edge, which a file may have rounded."""

_SINGLE_PRECISION = 1e-6  # of a TH1F, whose sums and variances are rounded differently


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Histogram:
    """Checked bins with finite edges. Make one with `hl.histogram`; its arrays are read-only."""

    edges: Floats
    counts: Floats
    """The number of events in each bin, or the sum of their weights."""
    variances: Floats
    """The sum of the squared weights: the same as ``counts`` if there are no weights."""
    masked: Flags
    """The bins that fits and plots leave out. Their counts are erased, so they can be blind."""
    label: str = ""
    """What the axis measures."""
    categories: tuple[str, ...] = ()
    """The names of the bins, if the axis has names in place of numbers."""
    is_gaussian: bool = False
    """The bins are measurements with Gaussian errors, and not sums over events."""

    def __post_init__(self) -> None:
        for array in (self.edges, self.counts, self.variances, self.masked):
            array.setflags(write=False)

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def widths(self) -> Floats:
        """The width of each bin."""
        return np.diff(self.edges)

    @property
    def centres(self) -> Floats:
        """The middle of each bin."""
        return self.edges[:-1] + self.widths / 2

    @cached_property
    def is_weighted(self) -> bool:
        """Whether the variances differ from those of plain counts."""
        return bool((np.abs(self.variances - self.counts) > _SINGLE_PRECISION * self.counts).any())

    @cached_property
    def is_poisson(self) -> Flags:
        """Where a bin is a scaled Poisson count: not where weights cancel, nor without variance."""
        if self.is_gaussian or not self.is_weighted:
            return np.full(len(self), not self.is_gaussian)
        # Positive weights give at least one effective event: (sum w)^2 >= sum w^2.
        whole_event = self.counts >= np.sqrt(self.variances) * (1 - _SINGLE_PRECISION)
        return np.where(self.variances > 0, whole_event, self.counts == 0)

    @cached_property
    def scales(self) -> Floats:
        """The weight of one effective event in each bin, ``s = sum w^2 / sum w``.

        ``counts / s`` then behaves as a Poisson count: Bohm and Zech, NIM A 748 (2014) 1. Where
        weights cancel, ``s = sqrt(sum w^2)``, that of one event. A bin without variance says
        nothing about weights, so its ``s`` is interpolated between its neighbours'.
        """
        known = np.flatnonzero(self.variances > 0)
        if not self.is_weighted or not len(known):
            return np.ones(len(self))
        variances = self.variances[known]
        scales = variances / np.maximum(self.counts[known], np.sqrt(variances))
        return np.interp(np.arange(len(self)), known, scales)

    def place(self, index: int) -> str:
        """What to call a bin in a message."""
        return f"bin {index} ({self.edges[index]:g} to {self.edges[index + 1]:g})"

    def __repr__(self) -> str:
        kind = "weighted events" if self.is_weighted else "events"
        masked = f", {self.masked.sum()} masked" if self.masked.any() else ""
        span = f"from {self.edges[0]:g} to {self.edges[-1]:g}"
        return f"<Histogram: {len(self)} bins {span}{masked}, {self.counts.sum():g} {kind}>"


def check_bin_count(bins: int) -> None:
    """Refuse a histogram past the size limit."""
    if bins > MOST_BINS:
        raise InputError(f"too many bins: the limit is {MOST_BINS:,}")
