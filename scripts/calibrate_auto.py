"""Compare asymptotic results with toys, to place the threshold of ``calculator="auto"``.

Prints a Markdown table of the largest differences in each range of the effective count. The exit
status is 1 if a result that "auto" leaves to the formulae is further off than the docs say.
"""

import sys
from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

import heplimits as hl
from heplimits.inference.asymptotic import AsymptoticTest
from heplimits.inference.calculators.choice import choose_calculator, effective_count

MOST_LIMIT_ERROR = 0.1
MOST_SIGMA_ERROR = 0.2
_EDGES = (0, 7, 14, 30, 100, np.inf)
_BACKGROUNDS = (0.8, 3, 5, 8, 11, 14, 18, 25, 50, 200)


class Case(NamedTuple):
    """How far the formulae are from toys, at worst over data from a deficit to a discovery."""

    name: str
    events: float
    is_asymptotic: bool
    limit: float
    sigmas: float

    @property
    def is_acceptable(self) -> bool:
        is_close = abs(self.limit) <= MOST_LIMIT_ERROR and abs(self.sigmas) <= MOST_SIGMA_ERROR
        return is_close or not self.is_asymptotic


def models() -> Iterator[tuple[str, hl.Model]]:
    """Counting experiments and spectra, with each kind of uncertainty."""
    for b in _BACKGROUNDS:
        seen = round(b)
        yield f"b={b}", hl.counting(seen, 1.0, b)
        for error, kind in product((0.1, 0.3, 0.6), ("gaussian", "lognormal")):
            model = hl.counting(seen, 1.0, b, background_error=error * b, constraint=kind)
            yield f"b={b}, {error:.0%} {kind}", model
        for error in (0.15, 0.4):
            model = hl.counting(seen, 1.0, b, signal_error=error, constraint="lognormal")
            yield f"b={b}, {error:.0%} on the signal", model
        for ratio in (0.3, 1, 3):
            model = hl.counting(
                seen, control_count=max(round(b * ratio), 1), transfer_factor=1 / ratio
            )
            yield f"b={b}, control region {ratio} times as large", model
    for b, s in product((0.001, 0.05, 0.5), (0.1, 0.3, 0.6, 1.2)):
        yield f"b={b}, s={s} beside a large bin", hl.counting([1000, 0], [60, s], [1000, b])
    for total, bins, shape in product((10, 30, 100, 1000), (3, 20), ("flat", "peak", "tail")):
        x = (np.arange(bins) + 0.5) / bins
        background = np.exp(-5 * x) * total / np.exp(-5 * x).sum()
        signal = {"flat": background, "peak": np.exp(-50 * (x - 0.4) ** 2), "tail": x**2}[shape]
        for error in (0.0, 0.2):
            model = hl.counting(
                background.round(),
                signal / signal.sum(),
                background,
                background_error=error * background,
                constraint="lognormal",
            )
            yield f"{total} events in {bins} bins, {shape}, {error:.0%}", model


def data_sets(test: AsymptoticTest, sigmas: tuple[float, ...]) -> Iterator[hl.Model]:
    """The model with whole counts, at about each of these distances from the background."""
    model, values = test.model, test.asimov.best.values.copy()
    rng = np.random.default_rng(0)
    for distance in sigmas:
        values[model.poi_index] = np.sign(distance) * test.sensitivity(abs(distance) or 1.0)
        means = model.expected_data(values)[: model.bins]
        yield model.with_data(np.floor(means + rng.random(len(means))))


def compare(name: str, model: hl.Model) -> Case:
    test, by_toys = AsymptoticTest(model), {"calculator": "toys"}
    limits, sigmas = [], []
    for seen in data_sets(test, (-1.5, 0, 1.5)):
        rough = hl.upper_limit(seen, calculator="asymptotic").observed
        limits.append(rough / hl.upper_limit(seen, **by_toys).observed - 1)
    for seen in data_sets(test, (1, 2.5, 4)):
        rough = hl.significance(seen, calculator="asymptotic").observed
        sigmas.append(rough - hl.significance(seen, **by_toys).observed)
    events = effective_count(test.asimov, test.sensitivity(2.0))
    is_asymptotic = choose_calculator(model).calculator == "asymptotic"
    return Case(name, events, is_asymptotic, max(limits, key=abs), max(sigmas, key=abs))


def main() -> int:
    cases = [compare(name, model) for name, model in models()]
    print("| Effective count | Models | Limit | Significance |\n|---|--:|--:|--:|")
    for low, high in pairwise(_EDGES):
        group = [case for case in cases if low <= case.events < high]
        limit = max((case.limit for case in group), key=abs)
        sigmas = max((case.sigmas for case in group), key=abs)
        print(f"| {low} to {high} | {len(group)} | {limit:+.0%} | {sigmas:+.2f} |")
    misses = [case for case in cases if not case.is_acceptable]
    print(*misses, sep="\n", file=sys.stderr)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
