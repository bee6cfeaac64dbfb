"""The parameters that the modifiers of a workspace call for, with pyhf's order and defaults."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from heplimits.errors import InputError
from heplimits.models.workspace.samples import KINDS, FlatSample


class PlacedSample(NamedTuple):
    """A sample with its place in the workspace."""

    channel: str
    name: str
    flat: FlatSample

    def __str__(self) -> str:
        return f"channel {self.channel!r}, sample {self.name!r}"


class PerBinSet(NamedTuple):
    """The factors of one shapefactor, shapesys or staterror."""

    offsets: Mapping[str, int]
    """For each channel that uses the set, the element that belongs to its first bin."""
    widths: Sequence[float]
    """Of each constraint; 0 where the bin has no yield or no uncertainty, or for a shapefactor."""


def parameter_kinds(samples: Sequence[PlacedSample]) -> dict[str, str]:
    """The kind of modifier behind each name, in pyhf's order of parameters."""
    kinds: dict[str, str] = {}
    for kind in KINDS:
        names = dict.fromkeys(chain.from_iterable([one.flat.names[kind] for one in samples]))
        for name in sorted(names) if kind == "staterror" else names:
            earlier = kinds.setdefault(name, kind)
            if earlier != kind and (earlier, kind) != ("histosys", "normsys"):
                first, second = (
                    next(one for one in samples if name in one.flat.names[either])
                    for either in (earlier, kind)
                )
                raise InputError(
                    f"{name!r} is a {earlier} in {first} and a {kind} in {second}; "
                    "only a histosys and a normsys can share a parameter, so rename one"
                )
    return kinds


def per_bin_sets(samples: Sequence[PlacedSample]) -> dict[str, PerBinSet]:
    """Every set of per-bin factors, by name."""
    sets = {}
    for kind, build in _BUILDERS.items():
        users: dict[str, list[PlacedSample]] = {}
        for sample in samples:
            for name in sample.flat.names[kind]:
                users.setdefault(name, []).append(sample)
        sets.update({name: build(name, sharing) for name, sharing in users.items()})
    return sets


def _shapefactor(name: str, users: Sequence[PlacedSample]) -> PerBinSet:
    """Channels that share a shapefactor share its factors, bin for bin."""
    size = len(users[0].flat.nominal)
    for user in users:
        if len(user.flat.nominal) > size:
            raise InputError(
                f"shapefactor {name!r} has length {size} in {users[0]}, but "
                f"{len(user.flat.nominal)} in {user}; give it another name in each channel"
            )
    return PerBinSet({user.channel: 0 for user in users}, [0.0] * size)


def _shapesys(name: str, users: Sequence[PlacedSample]) -> PerBinSet:
    """The auxiliary count of each bin is (yield / uncertainty)^2."""
    user, *others = users
    if others:
        raise InputError(
            f"shapesys {name!r} is in both {user} and {others[0]}; "
            "a shapesys cannot be shared, so rename one"
        )
    pairs = zip(user.flat.nominal.tolist(), user.flat.errors["shapesys", name], strict=True)
    counts = [_square(value / error) if value > 0 and error > 0 else 0.0 for value, error in pairs]
    return PerBinSet({user.channel: 0}, counts)


def _staterror(name: str, users: Sequence[PlacedSample]) -> PerBinSet:
    """Samples of one channel share a factor in each bin; each channel has factors of its own."""
    channels: dict[str, list[PlacedSample]] = {}
    for user in users:
        channels.setdefault(user.channel, []).append(user)
    offsets: dict[str, int] = {}
    widths: list[float] = []
    first = channels[users[0].channel]
    for channel, sharing in channels.items():
        if [user.name for user in sharing] != [user.name for user in first]:
            raise InputError(
                f"staterror {name!r} is on different samples in channels {users[0].channel!r} "
                f"and {channel!r}; give it another name in each channel"
            )
        offsets[channel] = len(widths)
        widths += _relative_errors(name, sharing)
    return PerBinSet(offsets, widths)


def _relative_errors(name: str, users: Sequence[PlacedSample]) -> Iterator[float]:
    """In each bin, the samples' uncertainties in quadrature over the sum of their yields."""
    yields = zip(*[user.flat.nominal.tolist() for user in users], strict=True)
    errors = zip(*[user.flat.errors["staterror", name] for user in users], strict=True)
    for total, in_bin in zip(map(sum, yields), errors, strict=True):
        yield math.hypot(*in_bin) / total if total > 0 else 0.0


def _square(value: float) -> float:
    """Unlike ``**``, a product overflows to infinity, which a later check refuses by name."""
    return value * value


_BUILDERS = {"shapefactor": _shapefactor, "shapesys": _shapesys, "staterror": _staterror}
