"""A plain sampler of the joint posterior: no gradients, no changes of variable, no nodes."""

import numpy as np


def metropolis(model, *, sweeps, chains=64, seed=0, poi_upper=np.inf):
    """Draws of the POI as steps x chains, and the chains' last parameter values.

    Each sweep tries a random step along every column of a Cholesky factor of the covariance. The
    POI comes first in that factor, so one column moves it, and that column is tried more often.
    """
    rng, poi = np.random.default_rng(seed), model.poi_index
    lower, upper = model.bounds_with(poi, 0.0, poi_upper)
    free = np.array([poi, *(k for k in np.flatnonzero(lower < upper) if k != poi)])
    best = model.minimise(model.data, model.parameters.initial, lower, upper).values
    guess = model.covariance(model.data, best, lower, upper).matrix[np.ix_(free, free)]
    values = np.tile(best, (chains, 1))
    deviances = model.evaluate(model.data, values).deviance

    def run(covariance, count):
        directions = np.zeros((len(free), len(best)))
        directions[:, free] = np.linalg.cholesky(covariance).T
        order = np.insert(np.arange(1, len(free)), np.arange(0, max(len(free) - 1, 1), 6), 0)
        pois, states = [], []
        for _ in range(count):
            for column in order:
                steps = rng.normal(size=chains) * rng.choice([2.4, 0.5], chains, p=[0.8, 0.2])
                trial = values + steps[:, None] * directions[column]
                new = model.evaluate(model.data, trial).deviance
                accepted = ((trial >= lower) & (trial <= upper)).all(axis=1)
                accepted &= new - deviances < rng.exponential(2.0, chains)
                values[accepted], deviances[accepted] = trial[accepted], new[accepted]
                if column == 0:
                    pois.append(values[:, poi].copy())
            states.append(values[:, free])
        return np.array(pois), np.concatenate(states[count // 3 :])

    pilot = run(guess, max(sweeps // 4, 30))[1]
    weight = len(pilot) / (len(pilot) + 20 * len(free))
    covariance = weight * np.cov(pilot.T) + (1 - weight) * guess
    return run(np.atleast_2d(covariance), sweeps)[0], values


def quantile_with_error(draws, probability):
    """A quantile of all the draws, and its error from leaving out groups of chains in turn."""
    groups = np.array_split(np.arange(draws.shape[1]), 32)
    others = [np.quantile(np.delete(draws, group, axis=1), probability) for group in groups]
    return np.quantile(draws, probability), np.std(others) * np.sqrt(len(groups) - 1)
