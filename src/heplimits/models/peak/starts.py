"""Start values: fit the background, then add one peak at a time where the data stand out most."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, product
from typing import TYPE_CHECKING

import numpy as np

from heplimits.arrays import Flags, Floats
from heplimits.fitting.engine import Minimum
from heplimits.fitting.structure import GAUSSIAN
from heplimits.models.peak import shapes
from heplimits.models.peak.bumps import Bump, Bumps, Residuals

if TYPE_CHECKING:
    from heplimits.models.peak.binned import BinnedPeakModel

_TOLERANCE = 1e-3
_MOST_BUMPS = 8
_WORTH_A_FIT = 0.6
"""A bump is fitted if it promises this share of the best gain so far, less the next."""
_GAIN_NOISE = 6.0
_DIP_MARGIN = 9.0
"""A peak that is free to move is taken for a deficit only if that fits better by this much."""
_SAME_DEVIANCE = 0.1
_FALLS = (0.03, 0.1, 0.3)
"""An ARGUS background may end where the counts fall below these parts of their median."""

_OTHER_FORMS: dict[int, list[tuple[float, tuple[float, ...]]]] = {
    shapes.DOUBLE_GAUSSIAN: [(0.7, (4.0, 0.5)), (1.0, (6.0, 0.8)), (0.4, (3.0, 0.25))],
    shapes.CRYSTAL_BALL: [(0.8, (0.7, 8.0, 0.7, 8.0)), (1.0, (2.5, 1.5, 2.5, 1.5))],
}
"""More starts for shapes with several minima: a factor on the width, and the other parameters."""
_VOIGT_FORMS = ((0.1, 2.0), (1.0, 0.0))
"""Its sigma and gamma, as multiples of its Gaussian width."""


def start_values(model: "BinnedPeakModel") -> Floats:
    """The lowest minimum that a search of the model's data finds.

    A peak's tail can fill bins beyond an ARGUS endpoint, which a fit of the background alone must
    then cover. So the search is also run with the bins after each steep fall emptied.
    """
    search = StartSearch(model)
    starts = [search.run()]
    if not search.free_endpoints():
        return starts[0]
    counts = model.data[: len(model.source)]
    level = np.median(counts[counts > 0]) if counts.max() > 0 else np.inf
    for stop in {_after_last(counts > share * level) for share in _FALLS}:
        if 0 < stop < _after_last(counts > 0):
            emptied = model.data.copy()
            emptied[stop : len(counts)] = 0
            starts.append(StartSearch(replace(model, data=emptied)).run())
    return search.refine(min(map(search.fit, starts), key=lambda fit: fit.deviance)).values


def _after_last(flags: Flags) -> int:
    return int(np.flatnonzero(flags).max(initial=-1)) + 1


class StartSearch:
    """One search. A peak that is not yet placed is held at a yield of 0."""

    def __init__(self, model: "BinnedPeakModel") -> None:
        self.model, self.spectrum, self.engine = model, model.spectrum, model.likelihood.engine
        self.lower, self.upper = (bound.copy() for bound in model.parameters.bounds)
        self.is_given = ~np.isnan(model.hints)
        start = np.where(self.is_given, model.hints, self.spectrum.parameters.initial)
        self.start = start.clip(self.lower, self.upper)

    def run(self) -> Floats:
        """The lowest minimum that was found."""
        first, peaks = self.spectrum.first, self.spectrum.peaks
        for k in peaks:
            self.lower[first[k] : first[k + 1]] = self.start[first[k] : first[k + 1]]
            self.upper[first[k] : first[k + 1]] = self.start[first[k] : first[k + 1]]
            self.lower[first[k]] = self.upper[first[k]] = 0.0
        best = self._fit_background()
        placed: list[int] = []
        for k in sorted(peaks, key=lambda k: not self.is_given[first[k] + 1]):
            best = self._refine_form(k, self._renew_background(self._place(k, best, placed)))
            placed.append(k)
        nameless = [k for k in peaks if not self.is_given[first[k] + 1]]
        for pair in combinations(nameless, 2):
            best = self._in_order(*pair, best)
        return best.values.clip(*self.model.parameters.bounds)

    def refine(self, best: Minimum) -> Minimum:
        """After `run`, try other forms of each peak, and an endpoint beneath each peak near it."""
        for k in self.spectrum.peaks:
            for endpoint, side in product(self.free_endpoints(), (-1.0, 0.0, 1.0)):
                mean, width = self.spectrum.mean_and_width(k, best.values)
                gap = abs(best.values[endpoint] - mean)
                if gap < max(3 * width, 0.05 * self.spectrum.axis.length):
                    start = best.values.copy()
                    start[endpoint] = mean + side * max(width, gap)
                    best = min(best, self.fit(start), key=lambda fit: fit.deviance)
            best = self._refine_form(k, best)
        return best

    def free_endpoints(self) -> list[int]:
        """The indices of the ARGUS endpoints that the user has left to be found."""
        spectrum = self.spectrum
        argus = (k for k, item in enumerate(spectrum.components) if item.code == shapes.ARGUS)
        return [spectrum.first[k] + 1 for k in argus if not self.is_given[spectrum.first[k] + 1]]

    def fit(self, start: Floats) -> Minimum:
        """A fit that fails stays at its start, and loses to any other."""
        found = self.engine.minimise(self.model.data, start, self.lower, self.upper, _TOLERANCE)
        if found.deviance < math.inf:
            return found
        return Minimum(start.clip(self.lower, self.upper), math.inf, found.gradient)

    def _release(self, start: int, stop: int) -> None:
        lower, upper = self.model.parameters.bounds
        self.lower[start:stop], self.upper[start:stop] = lower[start:stop], upper[start:stop]

    def _fit_background(self) -> Minimum:
        spectrum, counts = self.spectrum, self.model.data[: len(self.model.source)]
        if spectrum.components[-1].is_peak:
            return Minimum(self.start.clip(self.lower, self.upper), math.inf, self.start)
        for endpoint in self.free_endpoints() if counts.max() > 0 else ():
            # Not on the edge of the range, where the guard's infinite slope would hold it.
            last = _after_last(counts > 0) - 1
            self.start[endpoint] = self.model.edges[last] + 0.9 * self.model.source.widths[last]
        return self.fit(self.start)

    def _place(self, k: int, without: Minimum, placed: list[int]) -> Minimum:
        """Fit the yield, mean and width of peak k from the most promising bumps."""
        first, residuals = self.spectrum.first[k], self._residuals(without)
        self._release(first, first + (4 if self._code(k) == shapes.VOIGT else 3))
        bumps = Bumps(self.model.edges, residuals, *self._search_zone(k))
        fits = [self.fit(start) for start in self._plain_starts(k, without, placed)]
        for sign in (1.0, -1.0) if self.lower[first] < 0 else (1.0,):
            margin = _DIP_MARGIN if sign < 0 and not self.is_given[first + 1] else 0.0
            for _ in range(_MOST_BUMPS if sign > 0 else 2):
                lowest = min((fit.deviance for fit in fits), default=without.deviance)
                achieved = without.deviance - lowest if lowest < math.inf else 0.0
                least = _WORTH_A_FIT * (achieved + margin) - _GAIN_NOISE
                bump = bumps.take(sign, least if fits else 0.0)
                if bump is None:
                    break
                found = self.fit(self._with_bump(k, without.values, bump))
                if not fits or found.deviance < lowest - (margin if found.values[first] < 0 else 0):
                    fits.append(found)
                    bumps.discount(*self.spectrum.mean_and_width(k, found.values))
        return min(fits or [self.fit(without.values)], key=lambda fit: fit.deviance)

    def _renew_background(self, best: Minimum) -> Minimum:
        """A background that was bent to fit a dominant peak may then vanish, and so stay bent."""
        spectrum, start = self.spectrum, best.values.copy()
        signals = sum(component.is_signal for component in spectrum.components)
        yields, first = start[spectrum.first[:-1]], spectrum.first[signals]
        if first == len(start) or yields[:signals].sum() <= yields[signals]:
            return best
        start[first:] = self.start[first:]
        start[spectrum.first[signals:-1]] *= 0.1
        return min(best, self.fit(start), key=lambda fit: fit.deviance)

    def _plain_starts(self, k: int, without: Minimum, placed: list[int]) -> Iterator[Floats]:
        """Those that no bump suggests: the user's, all the data, and half of another peak."""
        first, values = self.spectrum.first[k], without.values
        if self.is_given[first + 1] and self.is_given[first + 2]:
            yield np.where(np.arange(len(values)) == first, self.start, values)
        if without.deviance == math.inf:
            counts, centres = self.model.histogram.counts.clip(1e-300), self.model.source.centres
            centre = np.average(centres, weights=counts)
            sigma = math.sqrt(np.average((centres - centre) ** 2, weights=counts))
            yield self._with_bump(k, values, Bump(centre, sigma, counts.sum()))
        for other in placed:
            mean, sigma = self.spectrum.mean_and_width(other, values)
            half = values[self.spectrum.first[other]] / 2
            split = self._with_bump(other, values, Bump(mean - 0.7 * sigma, 0.7 * sigma, half))
            yield self._with_bump(k, split, Bump(mean + 0.7 * sigma, 0.7 * sigma, half))

    def _search_zone(self, k: int) -> tuple[tuple[float, float], Floats]:
        """The least and the greatest mean and Gaussian width that are worth a look."""
        mean, width = self.spectrum.first[k] + 1, self.spectrum.first[k] + 2
        places = self.lower[mean], self.upper[mean]
        if self.is_given[mean]:
            places = self.start[mean], self.start[mean]
        sigmas = np.array([self.lower[width], self.upper[width]])
        if self.is_given[width]:
            sigmas[:] = self.start[width]
        if self._code(k) == shapes.VOIGT:
            sigmas[1] = math.inf
        return places, sigmas / (shapes.FULL_WIDTH if self._code(k) == shapes.BREIT_WIGNER else 1)

    def _with_bump(self, k: int, values: Floats, bump: Bump) -> Floats:
        guess, first = [bump.events, bump.centre, bump.sigma], self.spectrum.first[k]
        if self._code(k) == shapes.BREIT_WIGNER:
            guess = [1.3 * bump.events, bump.centre, 2 * bump.sigma]
        elif self._code(k) == shapes.VOIGT:
            guess = [1.2 * bump.events, bump.centre, 0.7 * bump.sigma, bump.sigma]
        elif self._code(k) == shapes.DOUBLE_GAUSSIAN:
            guess[2] *= 0.8
        values, own = values.copy(), slice(first, first + len(guess))
        values[own] = np.where(self.is_given[own], self.start[own], guess)
        return values

    def _refine_form(self, k: int, best: Minimum) -> Minimum:
        """Free the tails or the second Gaussian of peak k."""
        first, end = self.spectrum.first[k : k + 2]
        self._release(first, end)
        if self.model.parameters.fixed[first + 3 : end].all():
            return best
        fits = [self.fit(best.values)]
        for form in self._other_forms(k, best.values):
            start = best.values.copy()
            start[first + 2 : end] = form[: end - first - 2]
            fits.append(self.fit(start))
        return min([*fits, best], key=lambda fit: fit.deviance)

    def _other_forms(self, k: int, values: Floats) -> Floats:
        """Rows of the width of peak k and the parameters after it."""
        width = self.spectrum.mean_and_width(k, values)[1]
        if self._code(k) == shapes.VOIGT:
            return np.array([(width * sigma, width * gamma) for sigma, gamma in _VOIGT_FORMS])
        return np.array([(share * width, *rest) for share, rest in _OTHER_FORMS[self._code(k)]])

    def _in_order(self, one: int, other: int, best: Minimum) -> Minimum:
        """Swap two peaks if that fits better, or as well and puts the lower mean first."""
        spectrum, values = self.spectrum, best.values
        swapped = values.copy()
        for source, target in ((one, other), (other, one)):
            own = slice(*spectrum.first[source : source + 2])
            old, new = spectrum.components[source], spectrum.components[target]
            if (old.code, old.constants) == (new.code, new.constants):
                swapped[slice(*spectrum.first[target : target + 2])] = values[own]
                continue
            bump = Bump(*spectrum.mean_and_width(source, values), values[own.start])
            swapped = self._with_bump(target, swapped, bump)
        found = self.fit(swapped)
        rises = found.values[spectrum.first[one] + 1] < found.values[spectrum.first[other] + 1]
        allowance = _SAME_DEVIANCE if rises else -_SAME_DEVIANCE
        return found if found.deviance < best.deviance + allowance else best

    def _residuals(self, fit: Minimum) -> Residuals:
        model, bins = self.model, len(self.model.source)
        structure, counts = model.likelihood.structure, model.data[:bins]
        weight, is_gaussian = structure.weight[:bins], structure.term[:bins] == GAUSSIAN
        expected = self.engine.predict(fit.values)[:bins]
        slopes = self.engine.jacobian(fit.values)[:bins, self.lower < self.upper]
        if not expected.any():  # There is no background.
            widths = model.source.widths
            expected, slopes = widths * (counts.sum() / widths.sum()), widths[:, None]
        if not is_gaussian.any():
            floor = 1e-12 * expected.max() + 1e-100
            return Residuals(counts, np.maximum(expected, floor), weight, True, slopes)
        precision = np.where(is_gaussian, weight, weight**2 / np.maximum(weight * expected, 1))
        return Residuals(counts, expected, precision, False, slopes)

    def _code(self, k: int) -> int:
        return self.spectrum.components[k].code
