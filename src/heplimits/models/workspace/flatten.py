"""Checking the meaning of a workspace, and turning it into flat arrays."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, pairwise

import numpy as np

from heplimits.arrays import Indices
from heplimits.errors import InputError
from heplimits.models.workspace import sizes
from heplimits.models.workspace.checks import by_name, check_counts, check_length
from heplimits.models.workspace.flat import Cells, Factors, FlatWorkspace, Scalings, Shifts
from heplimits.models.workspace.parameter_sets import (
    PerBinSet,
    PlacedSample,
    parameter_kinds,
    per_bin_sets,
)
from heplimits.models.workspace.records import Channel, Sample, Workspace
from heplimits.models.workspace.samples import (
    PER_BIN_FACTORS,
    SCALAR_FACTORS,
    FlatSample,
    flatten_sample,
)
from heplimits.models.workspace.settings import configure


def flatten(
    workspace: Workspace,
    *,
    measurement: str | None = None,
    known: Mapping[Sample, FlatSample] | None = None,
) -> FlatWorkspace:
    """Check one measurement of a workspace (by default the first), and give it as flat arrays.

    ``known`` holds samples that are already flat: those of the background, in a signal grid.
    """
    chosen = workspace.measurements[workspace.measurement_index(measurement)]
    check_workspace_size(workspace)
    channels = by_name(workspace.channels, "channels", "the workspace")
    samples = [one for channel in channels.values() for one in _samples(channel, known or {})]
    edges = accumulate((len(channel.samples[0].data) for channel in channels.values()), initial=0)
    bins = {name: slice(*ends) for name, ends in zip(channels, pairwise(edges), strict=True)}
    counts = _observed_counts(workspace, bins)

    kinds, sets = parameter_kinds(samples), per_bin_sets(samples)
    _check_model_size(kinds, sets, bins)
    parameters, constraints, auxdata = configure(kinds, sets, chosen)
    starts = {
        name: place.start if isinstance(place, slice) else place
        for name, place in parameters.groups.items()
    }

    flats = [sample.flat for sample in samples]
    cell_sample, cell_bin = _ranges([len(flat.nominal) for flat in flats])
    first_bins = np.array([bins[sample.channel].start for sample in samples], dtype=np.intp)
    return FlatWorkspace(
        channels=bins,
        samples=[(sample.channel, sample.name) for sample in samples],
        parameters=parameters,
        constraints=constraints,
        poi=chosen.config.poi or None,
        data=np.concatenate([counts, auxdata]),
        cells=Cells(
            sample=cell_sample,
            bin=first_bins[cell_sample] + cell_bin,
            nominal=np.concatenate([flat.nominal for flat in flats]),
        ),
        shifts=_shifts(flats, starts, first_cells=np.flatnonzero(cell_bin == 0)),
        scalings=_scalings(flats, starts),
        factors=_factors(samples, starts, sets, cell_sample, cell_bin),
    )


def check_workspace_size(workspace: Workspace) -> None:
    """Refuse a workspace whose tables would be too large, before any is made."""
    bins = sum(len(channel.samples[0].data) for channel in workspace.channels)
    sizes.check_size(bins, sizes.MOST_BINS, "bins")
    entries = sum(
        len(sample.data) * (1 + len(sample.modifiers))
        for channel in workspace.channels
        for sample in channel.samples
    )
    sizes.check_size(entries, sizes.MOST_ENTRIES, "bins times modifiers, over all samples")


def _check_model_size(
    kinds: Mapping[str, str], sets: Mapping[str, PerBinSet], bins: Mapping[str, slice]
) -> None:
    if not kinds:
        raise InputError("the workspace has no modifiers, so there is no parameter to fit")
    shared = total = len(kinds) - len(sets)
    per_bin = dict.fromkeys(bins, 0)
    for name, factors in sets.items():
        total += len(factors.widths)
        if kinds[name] == "shapefactor" and len(factors.offsets) > 1:
            shared += len(factors.widths)
        for channel in factors.offsets:
            per_bin[channel] += 1
    lengths = {name: where.stop - where.start for name, where in bins.items()}
    blocks = sum(lengths[name] * per_bin[name] ** 2 for name in bins)
    sizes.check_size(total, sizes.MOST_PARAMETERS, "parameters")
    sizes.check_size(blocks, sizes.MOST_ENTRIES, "pairs of per-bin factors that share a bin")
    sizes.check_size(
        max(total, sum(lengths.values())) * shared,
        sizes.MOST_ENTRIES,
        f"bins or parameters times shared parameters (of which there are {shared:,})",
    )


def _samples(channel: Channel, known: Mapping[Sample, FlatSample]) -> list[PlacedSample]:
    place = f"channel {channel.name!r}"
    first = channel.samples[0]
    placed = []
    for name, sample in by_name(channel.samples, "samples", place).items():
        if len(sample.data) != len(first.data):
            raise InputError(
                f"{place}: sample {name!r} has length {len(sample.data)}, "
                f"but sample {first.name!r} has length {len(first.data)}"
            )
        flat = known.get(sample) or flatten_sample(sample, channel.name)
        placed.append(PlacedSample(channel.name, name, flat))
    return placed


def _observed_counts(workspace: Workspace, bins: Mapping[str, slice]) -> list[float]:
    """Observations of channels that are not there are ignored: a patch may remove a channel."""
    observations = by_name(workspace.observations, "observations", "the workspace")
    counts: list[float] = []
    for name, where in bins.items():
        if name not in observations:
            unused = [other for other in observations if other not in bins]
            hint = f"is it the one called {unused[0]!r}?" if unused else "add one with that name"
            raise InputError(f"channel {name!r} has no observation; {hint}")
        place = f"the observation of channel {name!r}"
        check_length(observations[name].data, where.stop - where.start, place)
        check_counts(observations[name].data, place)
        counts += observations[name].data
    return counts


def _ranges(lengths: Sequence[int] | Indices) -> tuple[Indices, Indices]:
    """For runs of these lengths laid end to end: each element's run, and its place in the run."""
    run = np.arange(len(lengths), dtype=np.intp).repeat(lengths)
    return run, np.arange(len(run), dtype=np.intp) - _offsets(lengths)[run]


def _offsets(lengths: Sequence[int] | Indices) -> Indices:
    """Where runs of these lengths start, when laid end to end."""
    runs = np.asarray(lengths, dtype=np.intp)
    offsets: Indices = runs.cumsum() - runs
    return offsets


def _entries(
    names: Sequence[Sequence[str]], positions: Sequence[Indices], starts: Mapping[str, int]
) -> tuple[Indices, Indices]:
    """The sample and the parameter of entries that each give a position in a sample's ``names``."""
    sample = np.arange(len(names), dtype=np.intp).repeat(list(map(len, positions)))
    parameters = np.fromiter(map(starts.__getitem__, chain.from_iterable(names)), np.intp)
    return sample, parameters[_offsets(list(map(len, names)))[sample] + np.concatenate(positions)]


def _shifts(flats: Sequence[FlatSample], starts: Mapping[str, int], first_cells: Indices) -> Shifts:
    sample, parameter = _entries(
        [flat.names["histosys"] for flat in flats], [flat.shift_modifier for flat in flats], starts
    )
    return Shifts(
        cell=first_cells[sample] + np.concatenate([flat.shift_bin for flat in flats]),
        parameter=parameter,
        up=np.concatenate([flat.up for flat in flats]),
        down=np.concatenate([flat.down for flat in flats]),
    )


def _scalings(flats: Sequence[FlatSample], starts: Mapping[str, int]) -> Scalings:
    sample, parameter = _entries(
        [flat.names["normsys"] for flat in flats], [flat.scaling_modifier for flat in flats], starts
    )
    return Scalings(
        sample=sample,
        parameter=parameter,
        hi=np.concatenate([flat.hi for flat in flats]),
        lo=np.concatenate([flat.lo for flat in flats]),
    )


def _factors(
    samples: Sequence[PlacedSample],
    starts: Mapping[str, int],
    sets: Mapping[str, PerBinSet],
    cell_sample: Indices,
    cell_bin: Indices,
) -> Factors:
    """Each modifier gives bin ``b`` of its sample the parameter ``first + step * b``."""
    firsts, steps, counts = [], [], []
    for channel, _, flat in samples:
        scalars = [starts[name] for kind in SCALAR_FACTORS for name in flat.names[kind]]
        per_bin = [
            starts[name] + sets[name].offsets[channel]
            for kind in PER_BIN_FACTORS
            for name in flat.names[kind]
        ]
        firsts += scalars + per_bin
        steps += [0] * len(scalars) + [1] * len(per_bin)
        counts.append(len(scalars) + len(per_bin))
    cell, position = _ranges(np.array(counts, dtype=np.intp)[cell_sample])
    modifier = _offsets(counts)[cell_sample[cell]] + position
    first, step = np.array([firsts, steps], dtype=np.intp)[:, modifier]
    return Factors(cell=cell, parameter=first + step * cell_bin[cell])
