"""Neyman's construction for counts ranked by probability or by likelihood ratio, with no grid.

Both orderings rank a count k at the total mean m by ``k ln m - h(k)``, with h convex. So:

- A rival k overtakes the observed n at one mean, ``exp((h(k) - h(n)) / (k - n))``: their swap.
- From the swap with k to the swap with the next rival (the *stretch* of k), the counts that
  outrank n are the run from k up to n, or down to it. The probability of all the others, the
  p-value of n, is the sum of two Poisson tails. The mean is accepted if that exceeds 1 - cl.
- Within a stretch the p-value has one minimum, so it is highest at an end. From each stretch to
  the next one out, its values at both ends fall. Bisection thus finds the last accepted stretch.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from heplimits.arrays import Flags, Floats
from heplimits.onedim.elementwise import larger, some, where
from heplimits.onedim.search import find_root, last_integer
from heplimits.poisson.tails import at_least, at_most, log_ratio

# A count has no swap with itself. That 0 / 0 arises in arrays, but is never used.
_quietly = np.errstate(divide="ignore", invalid="ignore")


@dataclass(frozen=True)
class Ordering(ABC):
    """The construction for counts and backgrounds: two arrays of one shape, or numpy scalars."""

    count: Floats
    background: Floats
    cl: float

    @abstractmethod
    def _swap(self, rival: Floats) -> Floats:
        """The total mean at which ``rival`` has the rank of the count."""

    @abstractmethod
    def _floor(self) -> Floats:
        """The lowest total mean, where the stretch of the rival 0 starts."""

    @_quietly
    def ends(self) -> tuple[Floats, Floats]:
        """The lowest and highest total mean that accept the count."""
        return self._end(self._last_rival(-1), -1), self._end(self._last_rival(+1), +1)

    @_quietly
    def pieces(self) -> Floats:
        """Rows (start, end) of the total means that accept the count. For one count only."""
        count, floor = self.count.item(), self._floor().item()
        # No gap can open while the count's own upper tail is enough to accept it.
        safe = last_integer(
            lambda rival: at_least(count, self._edge(rival - 1)) > 1 - self.cl,
            self.count,
            np.full_like(self.count, -1),
        )
        whole = np.column_stack([self._edge(safe - 1), self._edge(self.count + 1)])
        below = np.arange(self._last_rival(-1).item(), safe.item())
        # Rivals below the floor have stretches of no length.
        above = np.arange(max(count + 1, np.floor(floor)), self._last_rival(+1).item() + 1)
        parts = [self._accepted_parts(below, -1), whole, self._accepted_parts(above, +1)]
        return _merged(np.concatenate(parts))

    def _edge(self, rival: Floats) -> Floats:
        """Where the stretch of ``rival`` starts, seen from the count; the floor for -1."""
        edge: Floats = where(rival < 0, self._floor(), self._swap(rival))
        return edge

    def _margin(self, rival: Floats, side: int, mean: Floats) -> Floats:
        """The p-value less 1 - cl, at a ``mean`` in the stretch of ``rival``."""
        first, last = (self.count + 1, rival) if side > 0 else (rival, self.count - 1)
        return at_most(first - 1, mean) + at_least(last + 1, mean) - (1 - self.cl)

    def _last_rival(self, side: int) -> Floats:
        """The farthest rival, below or above the count, with an accepted mean in its stretch."""

        def accepted(rival: Floats) -> Flags:
            held = self._margin(rival, side, self._edge(rival + side)) > 0
            if some(~held):
                held |= self._margin(rival, side, self._edge(rival)) > 0
            return held

        centre = (larger(self.count, self._floor()) if side > 0 else self.count) // 1
        reach = (4 * centre**0.5 + 8) // 1
        while True:
            beyond = larger(centre + side * reach, -1.0)
            short = beyond >= 0
            if not some(short) or not some(short := short & accepted(beyond)):
                return last_integer(accepted, self.count, beyond)
            reach = where(short, 2 * reach, reach)

    def _end(self, rival: Floats, side: int) -> Floats:
        """The outermost accepted mean in the stretch of ``rival``."""
        end = self._edge(rival + side)
        cut = (self._margin(rival, side, end) <= 0) & (rival != self.count)
        if not some(cut):
            return end
        start = where(cut, self._edge(rival), end)
        return find_root(lambda mean: self._margin(rival, side, mean), start, end)

    def _accepted_parts(self, rivals: Floats, side: int) -> Floats:
        """Rows (start, end): what is accepted on either side of the minimum in each stretch."""
        edges = np.sort([self._edge(rivals), self._edge(rivals + side)], axis=0)
        neighbours = (self.count, rivals) if side > 0 else (rivals - 1, self.count - 1)
        lowest = np.clip(_equally_probable(*neighbours), edges[0], edges[1])
        inner = find_root(lambda mean: self._margin(rivals, side, mean), edges, lowest)
        inner = np.where(self._margin(rivals, side, lowest) > 0, lowest, inner)
        accepted = self._margin(rivals, side, edges) > 0
        return np.sort(np.column_stack([edges[accepted], inner[accepted]]), axis=1)


class ByProbability(Ordering):
    """The most probable counts first: h(k) = ln k!. The background plays no part."""

    def _swap(self, rival: Floats) -> Floats:
        return _equally_probable(self.count, rival)

    def _floor(self) -> Floats:
        return 0 * self.count


class ByLikelihoodRatio(Ordering):
    """Feldman and Cousins' ordering: h(k) = k ln m - m at the best mean, m = max(k, background)."""

    def _swap(self, rival: Floats) -> Floats:
        return _equal_ratio(self.count, rival, self.background)

    def _floor(self) -> Floats:
        return self.background

    @_quietly
    def monotonic_ends(self) -> tuple[Floats, Floats]:
        """As :meth:`ends`, with the upper end on the signal the highest for any larger background.

        As the background grows the upper end falls, but it jumps up whenever the far edge of one
        more stretch becomes accepted. Each peak is lower than the last, so only the next counts.
        """
        rival = self._last_rival(+1)
        upper = self._end(rival, +1)
        rival = where(upper == self._edge(rival + 1), rival + 1, rival)

        def far_edge(background: Floats) -> Floats:
            return _equal_ratio(self.count, rival + 1, background)

        def margin(background: Floats) -> Floats:
            return self._margin(rival, +1, far_edge(background))

        # The edge rests until the background passes the count, and is gone past the rival.
        least = larger(self.background, self.count)
        most = larger(rival + 1, least)
        jumps = (far_edge(least) - least > upper - self.background) & (margin(most) > 0)
        if some(jumps):
            jump = find_root(margin, least, where(jumps, most, least), tolerance=1e-11)
            upper = larger(upper, self.background + where(jumps, far_edge(jump) - jump, 0.0))
        return self._end(self._last_rival(-1), -1), upper


def _equal_ratio(count: Floats, other: Floats, background: Floats) -> Floats:
    """The mean at which two counts have the same likelihood ratio."""
    # Measuring h from the count's own best mean avoids cancellation at large counts.
    own_best = larger(count, background)
    origin = larger(own_best, 1.0)
    rise = log_ratio(other, larger(other, background), origin) + (own_best - origin)
    mean: Floats = origin * np.exp(rise / (other - count))
    return mean


def _equally_probable(count: Floats, other: Floats) -> Floats:
    """The mean at which two counts have the same probability; 0 if one of them is -1."""
    return np.exp((special.gammaln(other + 1) - special.gammaln(count + 1)) / (other - count))


def _merged(parts: Floats) -> Floats:
    """The union of rows (start, end) that may touch."""
    starts, ends = parts[np.lexsort(parts.T[::-1])].T
    gaps = np.flatnonzero(starts[1:] > ends[:-1])
    return np.column_stack([starts[np.append(0, gaps + 1)], ends[np.append(gaps, -1)]])
