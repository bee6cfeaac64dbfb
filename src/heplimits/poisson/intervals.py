"""Intervals and posteriors for the signal, from a count over a known background."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from heplimits.arrays import Floats
from heplimits.errors import InputError, check_choice
from heplimits.onedim import inputs
from heplimits.onedim.credible import CREDIBLE_METHODS, Prior, drawn
from heplimits.onedim.levels import usable_level
from heplimits.onedim.results import (
    ConfidenceSet,
    Interval,
    Posterior,
    Values,
    interval_of,
    set_of,
    unwrapped,
)
from heplimits.poisson import bayes
from heplimits.poisson.distinct import distinct_counts
from heplimits.poisson.experiment import experiments, one_count, one_experiment
from heplimits.poisson.methods import DEFAULT_CL, DEFAULT_METHOD, Method
from heplimits.poisson.orderings import ByLikelihoodRatio, ByProbability
from heplimits.poisson.tails import MOST_EVENTS

_RANKED = {"feldman-cousins": ByLikelihoodRatio, "smallest": ByProbability}
_DEFAULT_SEED = 0


def interval(
    count: ArrayLike,
    *,
    background: ArrayLike = 0.0,
    efficiency: ArrayLike = 1.0,
    method: str = DEFAULT_METHOD,
    cl: float | None = None,
    delta: float | None = None,
    prior: Prior | None = None,
    uniform: ArrayLike | None = None,
    seed: int | None = None,
) -> Interval:
    """The interval for the signal s, where ``count`` ~ Poisson(efficiency * s + background).

    The default is that of Feldman and Cousins, Phys. Rev. D 57 (1998) 3873, as in their tables:
    counts are ranked by P(n | s) / P(n | best s >= 0), and the upper end never rises with the
    background. ``"cls"`` solves P(N <= n | s) / P(N <= n | 0) = 1 - cl, after Read, J. Phys. G 28
    (2002) 2693. ``METHODS`` lists the others. Arrays broadcast.

    Args:
        count: The observed number of events.
        background: The expected number of background events, known exactly.
        efficiency: The expected number of events for each unit of signal.
        method: One of ``METHODS``.
        cl: The level, 0.9 by default.
        delta: For the profile methods, the fall in ln L, in place of ``cl``.
        prior: For the Bayesian methods: ``"flat"`` (the default), ``"jeffreys"`` (one over the
            root of the total mean), a number p for s^p, or a function of s.
        uniform: For the randomized methods, the number in [0, 1] that is added to the count.
        seed: For the randomized methods, the seed from which ``uniform`` is drawn otherwise.
    """
    chosen = Method.checked(method, cl, delta, prior)
    arrays = {
        "count": inputs.whole("count", count, most=MOST_EVENTS),
        **experiments(background, efficiency),
    }
    options = chosen.options
    if chosen.randomized:
        arrays["uniform"], options = _random_numbers(uniform, seed, inputs.common_shape(arrays))
    elif uniform is not None or seed is not None:
        raise InputError(f"uniform and seed apply to the randomized methods, not to {method!r}")
    lower, upper, empty = _ends(chosen, arrays)
    return interval_of(lower, upper, empty=empty, cl=chosen.cl, method=method, options=options)


def confidence_set(
    count: float,
    *,
    background: float = 0.0,
    efficiency: float = 1.0,
    method: str = DEFAULT_METHOD,
    cl: float = DEFAULT_CL,
) -> ConfidenceSet:
    """Every signal whose acceptance set holds ``count``: the raw construction, with its gaps.

    ``method`` is ``"feldman-cousins"`` or ``"smallest"``; the other orderings leave no gaps.
    """
    check_choice("method", method, _RANKED)
    cl = usable_level(cl)
    background, efficiency = one_experiment(background, efficiency)
    ordering = _RANKED[method](np.array([one_count(count)]), np.array([background]), cl)
    pieces = (ordering.pieces() - background) / efficiency
    return set_of(np.maximum(pieces[pieces[:, 1] >= 0], 0.0), cl=cl, method=method)


def posterior(
    count: float,
    *,
    background: float = 0.0,
    efficiency: float = 1.0,
    prior: Prior = "flat",
    method: str = "bayes",
    cl: float = DEFAULT_CL,
    values: ArrayLike | None = None,
) -> Posterior:
    """The posterior of the signal s >= 0, proportional to P(count | s) times the prior.

    It is given at ``values``, by default a range fit for a plot, with the credible interval of
    ``method``. The other arguments are those of :func:`interval`.
    """
    check_choice("method", method, CREDIBLE_METHODS)
    count, (background, efficiency) = one_count(count), one_experiment(background, efficiency)
    credible = interval(
        count, background=background, efficiency=efficiency, method=method, cl=cl, prior=prior
    )
    return drawn(bayes.one_posterior(count, background, efficiency, prior), credible, values)


def _ends(method: Method, arrays: dict[str, Floats]) -> tuple[Values, ...]:
    """Lower, upper and empty, by the quickest route for the shapes of the ``arrays``."""
    counts, *others = arrays.values()
    if any(other.ndim for other in others):
        inputs.common_shape(arrays)
        return method.ends(*np.broadcast_arrays(counts, *others))
    if counts.ndim == 0:
        return method.ends(*(array[()] for array in arrays.values()))
    distinct, where = distinct_counts(counts)
    return tuple(column[where] for column in method.ends(*np.broadcast_arrays(distinct, *others)))


def _random_numbers(
    uniform: ArrayLike | None, seed: int | None, shape: tuple[int, ...]
) -> tuple[Floats, dict[str, Values]]:
    """The numbers to add to the counts, and the record of them."""
    if uniform is not None:
        if seed is not None:
            raise InputError("give either uniform or seed: the seed only serves to draw it")
        given = inputs.non_negative("uniform", uniform, most=1)
        return given, {"uniform": unwrapped(given)}
    seed = _DEFAULT_SEED if seed is None else seed
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number, zero or more, but got {seed!r}")
    numbers = np.random.default_rng(seed).random(shape)
    return numbers, {"uniform": unwrapped(numbers), "seed": seed}
