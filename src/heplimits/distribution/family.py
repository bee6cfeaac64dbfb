"""A distribution of an observable x that depends on one parameter, theta."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.onedim import inputs

Function = Callable[[Any, Any], Any]
Range = tuple[float, float]

_WHOLE_LINE = (-math.inf, math.inf)


@dataclass(frozen=True)
class Family:
    """A density ``f(x, theta)``, normalised in x for every theta within ``bounds``.

    Args:
        density: The function, fastest if it broadcasts arrays. NaN counts as zero. If an
            experiment can end in several ways, such as after one draw or two, give a list with a
            function for each such *branch*; together they integrate to one.
        bounds: The physical range of theta.
        support: The range of x, or a function of theta that gives it. It is only needed where the
            formula holds in that range alone, or for a narrow peak far from both 0 and theta.
        discrete: Whether x is a whole number, and ``density`` its probability.
        log: Whether ``density`` returns the logarithm.
    """

    density: Function | Sequence[Function]
    _: KW_ONLY
    bounds: Range = _WHOLE_LINE
    support: Range | Callable[[Any], tuple[Any, Any]] = _WHOLE_LINE
    discrete: bool = False
    log: bool = False

    def __post_init__(self) -> None:
        if not self.branches or not all(map(callable, self.branches)):
            raise InputError(
                "density must be a function of (x, theta), or a list of them; "
                "for a scipy distribution use Family.from_scipy"
            )
        _check_range("bounds", self.bounds)
        if not callable(self.support):
            _check_range("support", self.support)

    @classmethod
    def from_scipy(cls, frozen: Callable[[Any], Any], *, bounds: Range = _WHOLE_LINE) -> Self:
        """The family of ``frozen(theta)``, such as ``lambda theta: scipy.stats.norm(theta, 2)``."""
        _check_range("bounds", bounds)
        example = frozen(np.clip(0.5, *bounds)) if callable(frozen) else None
        if not hasattr(example, "logpdf") and not hasattr(example, "logpmf"):
            raise InputError(
                "from_scipy needs a function from theta to a scipy distribution, "
                "such as lambda theta: scipy.stats.norm(theta, 2)"
            )
        # scipy's newer distributions have both methods, and an infinite density if discrete.
        discrete = not hasattr(example, "logpdf") or example.pdf(example.median()) == math.inf
        name = "logpmf" if discrete else "logpdf"
        return cls(
            lambda x, theta: getattr(frozen(theta), name)(x),
            bounds=bounds,
            support=lambda theta: frozen(theta).support(),
            discrete=bool(discrete),
            log=True,
        )

    @property
    def branches(self) -> Sequence[Function]:
        """The density of each way in which the experiment can end."""
        return self.density if isinstance(self.density, Sequence) else [self.density]

    def support_at(self, theta: Any) -> tuple[Any, Any]:
        """The lowest and highest x."""
        with np.errstate(all="ignore"):
            return self.support(theta) if callable(self.support) else self.support

    def log_density(self, x: Any, theta: Any, branch: int = 0) -> Floats:
        """ln f(x, theta), for arrays that broadcast."""
        x, theta = np.asarray(x, float), np.asarray(theta, float)
        values = inputs.call_on_arrays(self.branches[branch], x, theta)
        low, high = self.support_at(theta)
        possible = (low <= x) & (x <= high) & ~np.isnan(values)
        if self.log:
            return np.where(possible, values, -np.inf)
        if (negative := possible & (values < 0)).any():
            at_x, at_theta = (
                np.broadcast_to(item, values.shape)[negative][0] for item in (x, theta)
            )
            raise InputError(
                f"the density is negative at x = {at_x:g}, theta = {at_theta:g}; "
                "clip it at zero, or give its bounds and support"
            )
        with np.errstate(divide="ignore"):
            return np.log(np.where(possible, values, 0.0))


def _check_range(name: str, ends: Any) -> None:
    try:
        low, high = ends
        ordered = -math.inf <= low < high
    except (TypeError, ValueError):
        ordered = False
    if not ordered:
        raise InputError(f"{name} must be a pair (low, high) with low < high, but got {ends!r}")
