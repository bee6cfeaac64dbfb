"""Asymptotic p-values and limits: Cowan, Cranmer, Gross and Vitells, EPJ C 71 (2011) 1554."""

import math
from typing import NamedTuple

from heplimits.errors import InputError
from heplimits.inference.normal import log_tail, tail, z_value
from heplimits.inference.profile import Profile
from heplimits.inference.search import find_crossing
from heplimits.levels import BAND_SIGMAS
from heplimits.models.base import Model

STATISTICS = {"qtilde": 0.0, "q": -math.inf}
"""The statistics for upper limits, and the lowest POI that each allows its free fit."""

RESOLVED = 1e-12
"""A smaller Asimov statistic is rounding noise."""
_BAND_LOG_TAILS = [(-sigmas, log_tail(-sigmas)) for sigmas in BAND_SIGMAS]


class PValues(NamedTuple):
    """The tests of one value of the POI. Expected values run from -2 to +2 sigma."""

    cls: float
    clsb: float
    clb: float
    expected_cls: tuple[float, ...]
    expected_clsb: tuple[float, ...]


class AsymptoticTest:
    """Upper-limit tests of one model. It keeps its fits, so testing many values is cheap."""

    def __init__(self, model: Model, statistic: str = "qtilde") -> None:
        model.check_testable()
        index = model.poi_index
        self.model, self.statistic = model, statistic
        self.bound: float = model.parameters.upper.item(index)
        self.observed = Profile.observed(model, index, STATISTICS[statistic], self.bound)
        self.asimov = self.observed.asimov(0.0)

    def observed_statistic(self, poi: float) -> tuple[float, float]:
        """q or q-tilde of the observed data, and its slope."""
        if poi <= self.observed.best_value:
            return 0.0, 0.0
        found = self.observed.rise(poi)
        return found if poi > self.observed.best_value else (0.0, 0.0)

    def p_values(self, poi: float) -> PValues:
        """CLs and its parts at ``poi``."""
        asimov = self.asimov.rise(poi)[0]
        if asimov < RESOLVED:  # The two hypotheses are one, and both tails take their limit.
            near = 1e-4 * min(self.sensitivity(1.0), self.bound)
            asimov = max(self.asimov.rise(near)[0], RESOLVED)
            clb = math.exp(log_tails(self.observed_statistic(near)[0], asimov, self.statistic)[1])
            return PValues(1.0, clb, clb, (1.0,) * 5, tuple(tail(-n) for n in BAND_SIGMAS))
        log_clsb, log_clb = log_tails(self.observed_statistic(poi)[0], asimov, self.statistic)
        root = math.sqrt(asimov)
        bands = [(log_tail(root + z), log_b) for z, log_b in _BAND_LOG_TAILS]
        return PValues(
            math.exp(log_clsb - log_clb) if log_clsb > -math.inf else 0.0,
            math.exp(log_clsb),
            math.exp(log_clb),
            tuple([math.exp(log_sb - log_b) for log_sb, log_b in bands]),
            tuple([math.exp(log_sb) for log_sb, _ in bands]),
        )

    def sensitivity(self, sigmas: float, guess: float = 1.0) -> float:
        """The POI that background-only Asimov data disfavour by ``sigmas``; infinite if none."""
        found = self.asimov.crossing(sigmas**2, guess=guess, bound=self.bound)
        if not found.at_bound:
            return found.position
        if self.asimov.highest_rise < RESOLVED:
            raise InputError(
                f"the model has no sensitivity to {self.model.poi!r}: no value of it changes the "
                "expected counts in a way that the other parameters cannot undo. Is the signal 0?"
            )
        # Beyond the edge of the allowed values the likelihood is 0, so the edge is the limit.
        return found.position if found.position < self.bound else math.inf

    def expected_limits(self, cl: float, method: str) -> tuple[float, ...]:
        """The five expected limits. Each has ``sqrt(q_A) = z + N``, with z set by the level."""
        limits, guess = [], 1.0
        for sigmas in BAND_SIGMAS:
            size = (1 - cl) * (tail(-sigmas) if method == "cls" else 1.0)
            root = z_value(size) + sigmas
            limits.append(self.sensitivity(root, guess) if root > 0 else 0.0)
            guess = 1.3 * limits[-1] if 0 < limits[-1] < math.inf else guess
        return tuple(limits)

    def observed_limit(self, cl: float, method: str, scale: float) -> float:
        """The POI at which CLs, or CLs+b, falls to ``1 - cl``. ``scale`` is a first guess."""
        log_size = math.log1p(-cl)

        def excess(q: float, asimov: float) -> float:
            log_clsb, log_clb = log_tails(q, max(asimov, RESOLVED), self.statistic)
            return log_size - log_clsb + (log_clb if method == "cls" else 0.0)

        def excess_and_slope(poi: float) -> tuple[float, float]:
            q, q_slope = self.observed_statistic(poi)
            asimov, asimov_slope = self.asimov.rise(poi)
            if max(q, asimov) == math.inf:
                return math.inf, 0.0
            value, nudge = excess(q, asimov), 1e-6 * poi
            nudged = excess(max(q + nudge * q_slope, 0.0), asimov + nudge * asimov_slope)
            return value, (nudged - value) / nudge

        floor = excess_and_slope(1e-4 * scale)[0] if method == "clsb" else log_size
        if floor > 0:
            return 0.0  # A deficit can make CLs+b exclude every signal.
        guess = max(self.observed.best_value, 0.0) + scale
        while True:
            revisions = self.observed.revisions + self.asimov.revisions
            found = find_crossing(
                excess_and_slope, inside=0.0, guess=guess, bound=self.bound, floor=floor
            )
            if revisions == self.observed.revisions + self.asimov.revisions:
                return found.position if found.position < self.bound else math.inf


def log_tails(q: float, asimov: float, statistic: str) -> tuple[float, float]:
    """ln CLs+b and ln CLb, from equations 57 to 59 and 65 to 67."""
    if max(q, asimov) == math.inf:
        return -math.inf, 0.0
    root = math.sqrt(asimov)
    beyond = statistic == "qtilde" and q > asimov
    z = (q + asimov) / (2 * root) if beyond else math.sqrt(q)
    return log_tail(z), log_tail(z - root)


def discovery_z(profile: Profile) -> float:
    """``sqrt(q0)``, which is asymptotically the significance (equation 53)."""
    return math.sqrt(profile.rise(0.0)[0]) if profile.best_value > 0 else 0.0
