"""Judging whether a posterior on an unbounded range can be normalised, in practice."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from heplimits.errors import InputError
from heplimits.inference.bayes.curve import Curve
from heplimits.inference.bayes.priors import Prior
from heplimits.inference.bayes.settings import Goal
from heplimits.inference.bayes.slices import Slices
from heplimits.inference.bayes.table import ImproperPosteriorError, tabulate

_GROWTH = 1000.0
_CUT_OFFS = (10.0, 100.0, 1e3, 1e4)
"""In units of the scale of the likelihood."""
_NOTHING = 1e-6
"""Of the tolerance. With so little in the outermost panel, no cut-off could matter."""


class CutOff(NamedTuple):
    """The prior, cut short if its posterior has no end in sight, and what to tell the user."""

    prior: Prior
    was_open: bool = False
    """Whether the posterior goes on beyond that range."""
    notes: tuple[str, ...] = ()


def check_nuisances(slices: Slices, goal: Goal) -> None:
    """Refuse a parameter without a bound if the likelihood is still high a thousandfold out."""
    columns, sides = np.nonzero(np.isinf(slices.box).T)
    if not len(columns):
        return
    node, best = slices.best[slices.index, None], slices.best[slices.free]
    sigmas = np.sqrt(slices.covariances(node, best[None])[0].diagonal())
    points = np.tile(best, (len(columns) + 1, 1))
    steps = (2 * sides - 1) * _GROWTH * (abs(best) + sigmas)[columns]
    points[np.arange(len(columns)), columns] += steps
    try:
        *logs, top = slices.log_likelihood(node, points[None])[0]
    except InputError:  # A user's function need not be defined that far out.
        return
    if max(logs) > top + math.log(goal.precision / _GROWTH):
        name = slices.model.parameters.names[slices.free[columns[np.argmax(logs)]]]
        raise ImproperPosteriorError(
            f"the posterior is improper: the likelihood does not fall off as {name!r} runs to "
            "infinity, and its prior is flat; fix, bound or constrain it"
        )


def cut_off(curve: Curve, prior: Prior, goal: Goal, scale: float, name: str) -> CutOff:
    """A result stands if a thousandfold cut-off moves it by less than its precision."""
    outermost = curve.log_shares(prior)[[0, -1]] > math.log(_NOTHING * goal.tolerance)
    open_below, open_above = outermost & np.isinf([prior.low, prior.high])
    if not (open_below or open_above):
        return CutOff(prior)

    def until(reach: float) -> Prior:
        low, high = -reach if open_below else prior.low, reach if open_above else prior.high
        return replace(prior, low=low, high=high)

    trials = []
    for reach in scale * np.array(_CUT_OFFS):
        table = tabulate(curve, until(reach))
        near, far = goal.ends(table), goal.ends(tabulate(curve, until(_GROWTH * reach)))
        shift = goal.shortfall(table, near, abs(far - near))
        end = int(np.argmax(abs(far - near)))
        trials.append(
            f"the result moves from {near[end]:.4g} to {far[end]:.4g} as the prior's cut-off grows "
            f"from {reach:.2g} to {_GROWTH * reach:.2g}"
        )
        if shift < 1:
            note = f"The posterior of {name} has a long tail: {trials[-1]}."
            return CutOff(until(_GROWTH * reach), True, (note,) * (shift > 0.1))
    raise ImproperPosteriorError(
        f"the posterior of {name!r} is improper for the prior {prior}: {trials[0]}, and does not "
        "settle further out. This happens when the signal can vanish, as it can with a large "
        "Gaussian uncertainty, or when there is no sensitivity to it. Use a log-normal "
        "uncertainty, or a bounded prior (prior_range)"
    )
