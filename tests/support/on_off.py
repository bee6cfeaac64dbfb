"""What infinitely many toys give for ``n ~ Poisson(s + b)``, ``m ~ Poisson(tau * b)``.

Every fit has a closed form here, and a sum over (n, m) takes the place of the toys.
"""

from typing import NamedTuple

import numpy as np
from scipy import special, stats
from support.small_workspaces import modifier, one_channel

import heplimits as hl

_COUNTS = np.arange(150.0)


class OnOff(NamedTuple):
    n: int
    m: int
    tau: float

    def model(self):
        """With m as the auxiliary count of a shapesys."""
        error = modifier("error", "shapesys", [self.m**0.5 / self.tau])
        return hl.load(one_channel(1.0, self.m / self.tau, self.n, modifiers=[error]))

    def background(self, s, n, m):
        """The conditional fit: Rolke, Lopez and Conrad, NIM A 551 (2005) 493."""
        half = (n + m - (1 + self.tau) * s) / (2 * (1 + self.tau))
        return np.maximum(half + np.sqrt(half**2 + m * s / (1 + self.tau)), 0.0)

    def deviance(self, s, n, m):
        b = self.background(s, n, m)
        return 2 * (special.kl_div(n, s + b) + special.kl_div(m, self.tau * b))

    def statistic(self, s, n, m, high):
        """Against the best signal from 0 to ``high``."""
        return self.deviance(s, n, m) - self.deviance(np.clip(n - m / self.tau, 0, high), n, m)

    def tail(self, tested, true, high=np.inf, *, hybrid=False):
        observed = self.statistic(tested, self.n, self.m, high)
        if hybrid:  # A gamma prior on b makes the background count negative binomial.
            background = stats.nbinom.pmf(_COUNTS, self.m + 1, self.tau / (1 + self.tau))
            weights = np.convolve(background, stats.poisson.pmf(_COUNTS, true))[: len(_COUNTS)]
            n, m = _COUNTS, self.m
        else:
            n, m, b = _COUNTS[:, None], _COUNTS, self.background(true, self.n, self.m)
            weights = stats.poisson.pmf(n, true + b) * stats.poisson.pmf(m, self.tau * b)
        return weights[self.statistic(tested, n, m, high) >= observed - 1e-9].sum()

    def cls(self, s, *, hybrid=False):
        return self.tail(s, s, s, hybrid=hybrid) / self.tail(s, 0.0, s, hybrid=hybrid)
