"""Neyman's construction for a Poisson count, done the slow and obvious way."""

import numpy as np
from scipy import stats


def accepts(count, signals, background, ordering, cl):
    """Whether each of ``signals`` accepts ``count``: those ranked no higher exceed 1 - cl."""
    means = np.asarray(signals, float)[:, None] + background
    top = max(means.max(), count)
    counts = np.arange(int(top + 10 * np.sqrt(top) + 40))
    score = stats.poisson.logpmf(counts, means)
    probability = np.exp(score)
    if ordering == "feldman-cousins":
        score = score - stats.poisson.logpmf(counts, np.maximum(counts, background))
    return (probability * (score <= score[:, [count]] + 1e-13)).sum(axis=1) > 1 - cl
