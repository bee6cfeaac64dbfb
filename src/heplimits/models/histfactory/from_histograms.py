"""A HistFactory model from named histograms."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from numpy.typing import ArrayLike

from heplimits.errors import InputError, check_choice
from heplimits.histograms.reading import Flow
from heplimits.histograms.record import Histogram
from heplimits.models.histfactory.model import WorkspaceModel, workspace_model
from heplimits.models.workspace.flatten import flatten
from heplimits.models.workspace.records import Config, Measurement, Setting, Workspace
from heplimits.models.workspace.templates import SIGNAL, BuiltChannel, ChannelInputs

_POI = "mu"
_ONLY_CHANNEL = "SR"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class HistogramModel(WorkspaceModel):
    """A workspace's model that remembers its axes, which the format has no place for."""

    histograms: Mapping[str, Histogram]
    """The data histogram that each channel was built from."""


def from_histograms(
    data: Any,
    *,
    signal: Any = None,
    backgrounds: Mapping[str, Any] | None = None,
    variations: Mapping[str, Mapping[str, Any]] | None = None,
    normalisations: Mapping[str, Any] | None = None,
    free: Sequence[str] = (),
    mc_statistics: bool = True,
    range: ArrayLike | Mapping[str, ArrayLike] | None = None,
    mask: ArrayLike | Mapping[str, ArrayLike] | None = None,
    flow: Flow = "drop",
) -> HistogramModel:
    """The model ``n ~ Poisson(mu * signal + sum of backgrounds)``, as a workspace that pyhf reads.

    A histogram is anything that `hl.histogram` takes. For several channels, ``data`` is a dict
    by channel, and so is each other histogram or pair of them; a channel that is left out of
    such a dict lacks that sample or variation. A size, ``range`` or ``mask`` may be such a dict.

    Args:
        data: The observed counts.
        signal: The yields at ``mu = 1``, as the sample ``"signal"``.
        backgrounds: The yields by sample.
        variations: ``{name: {sample: (up, down)}}``, the yields at +-1 sigma of the parameter
            ``name``. Their sums become a normsys and their shapes a histosys. A ``down`` of None
            mirrors ``up``.
        normalisations: ``{name: {sample: size}}``, or ``{name: size}`` for all samples that are
            not ``free``. A size is a fraction such as 0.1, or factors such as ``(1.1, 0.9)``.
        free: The backgrounds that a free factor ``mu_<sample>`` scales, in all channels at once.
        mc_statistics: Let each bin move within the samples' variances, with one factor for the
            backgrounds and one for the signal: Conway, arXiv:1103.0354. A sample given as
            ``(counts, edges)`` has no variances.
        range: As for `hl.histogram`, applied to every histogram, as are ``mask`` and ``flow``.
    """
    samples = _samples(signal, backgrounds)
    free = [free] if isinstance(free, str) else list(free)
    for name in free:
        check_choice("background", name, [key for key in samples if key != SIGNAL])
    factors = {name: f"{_POI}_{name}" for name in free} | {SIGNAL: _POI}
    sizes = {
        name: size if isinstance(size, Mapping) else {s: size for s in samples if s not in free}
        for name, size in _named(normalisations, "normalisations").items()
    }
    split = _Channels(data, samples)
    built = [
        BuiltChannel(
            ChannelInputs(
                name=channel,
                data=observed,
                samples=split.samples[channel],
                variations=split.uncertainties(variations, "variation", channel, shared=False),
                normalisations=split.uncertainties(sizes, "normalisation", channel, shared=True),
                factors=factors,
                mc_statistics=mc_statistics,
                range=split.pick(range, "range", channel, shared=True),
                mask=split.pick(mask, "mask", channel, shared=True),
                flow=flow,
            )
        )
        for channel, observed in split.data.items()
    ]
    return _model(built, [_free_factor(built, name, factors[name]) for name in dict.fromkeys(free)])


class _Channels:
    """Sorts the arguments by channel."""

    def __init__(self, data: Any, samples: Mapping[str, Any]) -> None:
        self._is_single = not isinstance(data, Mapping)
        self._sample_names = list(samples)
        self.data = {_ONLY_CHANNEL: data} if self._is_single else _named(data, "data")
        if not self.data:
            raise InputError("data holds no channel")
        self.samples = {name: self._present(samples, "", name, False) for name in self.data}
        for channel, present in self.samples.items():
            if not present:
                raise InputError(f"channel {channel!r} has data, but no signal and no background")

    def pick(self, value: Any, what: str, channel: str, *, shared: bool) -> Any:
        """The part of ``value`` for ``channel``, or None. A ``shared`` one may serve them all."""
        if not isinstance(value, Mapping):
            if shared or len(self.data) == 1:
                return value
            raise InputError(f"{what}: expected a dict by channel, as the data are one")
        if self._is_single:
            raise InputError(f"{what} is a dict by channel, so the data must be one too")
        for name in value:
            check_choice(f"channel (in {what})", name, self.data)
        return value.get(channel)

    def uncertainties(
        self, table: Any, kind: str, channel: str, *, shared: bool
    ) -> dict[str, dict[str, Any]]:
        """The entries of ``table`` for ``channel``, by name and then by sample."""
        found = {}
        for name, by_sample in _named(table, f"{kind}s").items():
            what = f"{kind} {name!r}"
            for sample in _named(by_sample, what):
                check_choice(f"sample (in {what})", sample, self._sample_names)
            found[name] = self._present(by_sample, f"{what}, ", channel, shared)
            for sample in found[name].keys() - self.samples[channel].keys():
                if isinstance(by_sample[sample], Mapping):
                    raise InputError(f"{what}: channel {channel!r} has no sample {sample!r}")
        return found

    def _present(
        self, by_sample: Mapping[str, Any], prefix: str, channel: str, shared: bool
    ) -> dict[str, Any]:
        parts = {
            sample: self.pick(value, f"{prefix}sample {sample!r}", channel, shared=shared)
            for sample, value in by_sample.items()
        }
        return {sample: part for sample, part in parts.items() if part is not None}


def _samples(signal: Any, backgrounds: Any) -> dict[str, Any]:
    samples = _named(backgrounds, "backgrounds")
    if SIGNAL in samples:
        raise InputError(f"the name {SIGNAL!r} is the signal's; give the background another")
    return samples if signal is None else {SIGNAL: signal, **samples}


def _named(table: Any, what: str) -> dict[str, Any]:
    if table is None:
        return {}
    if not isinstance(table, Mapping) or not all(isinstance(name, str) for name in table):
        raise InputError(f"{what}: expected a dict whose keys are names")
    for name in (name for name, value in table.items() if value is None):
        raise InputError(f"{what}: {name!r} is None")
    return dict(table)


def _free_factor(built: Collection[BuiltChannel], sample: str, name: str) -> Setting:
    """The format needs an upper bound: this one is far past what would explain all data."""
    observed = sum(sum(part.observation.data) for part in built)
    nominal = sum(sum(s.data) for part in built for s in part.channel.samples if s.name == sample)
    if nominal <= 0:
        raise InputError(f"sample {sample!r} has no yield, so no factor can scale it")
    return Setting(name, inits=[1.0], bounds=[(0.0, 10 * max(1.0, (observed + 10) / nominal))])


def _model(built: Collection[BuiltChannel], settings: list[Setting]) -> HistogramModel:
    if not any(sample.modifiers for part in built for sample in part.channel.samples):
        raise InputError(
            "nothing in these histograms can vary, and a workspace needs a parameter: give a "
            "signal, a free background, an uncertainty, or samples with variances"
        )
    workspace = Workspace(
        [part.channel for part in built],
        [part.observation for part in built],
        [Measurement("histograms", Config(_POI, settings))],
        "1.0.0",
    )
    plain = workspace_model(workspace, flatten(workspace))
    return HistogramModel(
        **{field.name: getattr(plain, field.name) for field in fields(plain)},
        histograms={part.channel.name: part.histogram for part in built},
    )
