"""The options that every Monte Carlo method shares, and its random numbers."""

from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from heplimits.errors import InputError
from heplimits.files import PathLike

DEFAULT_SEED = 0
DEFAULT_PRECISION = 0.02
MOST_TOYS = 10**10
MOST_WORKERS = 4096


class Resources(NamedTuple):
    """Where and how a job runs. None of this changes its result."""

    workers: int | None = None
    """Threads on this machine; by default one to a core."""
    client: Any = None
    """A `distributed.Client`, whose workers are used instead."""
    scheduler: str | None = None
    """The address of a Dask scheduler, for the same."""
    checkpoint: PathLike | None = None
    """A file that keeps finished work, from which a killed run resumes."""
    progress: bool | None = None
    """Whether to show a progress bar; by default only on a terminal."""


def task_rng(seed: int, *key: int) -> "np.random.Generator":
    """The random numbers of the task named ``key``, independent of every other task's."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def check_count(value: object, name: str, most: int = MOST_TOYS, *, least: int = 1) -> int:
    """Return ``value`` as an int, or refuse it. A float such as ``1e5`` is a whole number too."""
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, Real) and is_whole and not isinstance(value, bool):
        count = int(value)  # type: ignore[call-overload]
        if least <= count <= most:
            return int(count)
    raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")


def check_seed(seed: object) -> int:
    """Return ``seed`` as an int, or refuse it."""
    return check_count(seed, "seed", 2**64 - 1, least=0)


def check_precision(precision: object) -> float:
    """Return a relative Monte Carlo error to aim for as a float, or refuse it."""
    if not isinstance(precision, Real) or not 1e-4 <= float(precision) <= 0.5:
        raise InputError(
            f"precision is a relative error from 0.0001 to 0.5, such as 0.02, not {precision!r}"
        )
    return float(precision)
