"""Giving a workspace other data, and writing it in the form that pyhf reads."""

import gzip
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from heplimits.arrays import Floats
from heplimits.errors import InputError
from heplimits.files import PathLike, replacing
from heplimits.models.workspace.checks import check_finite
from heplimits.models.workspace.flat import FlatWorkspace
from heplimits.models.workspace.records import Config, Observation, Setting, Workspace


def with_data(
    workspace: Workspace, flat: FlatWorkspace, data: Floats, measurement: str | None = None
) -> Workspace:
    """The workspace in which pyhf finds ``data``: the counts, then the auxiliary data.

    ``flat`` is the flat form of that measurement, and gives the POI. Other measurements are left
    out, and so are the observations of absent channels: they belong to the old data.
    """
    if np.shape(data) != flat.data.shape:
        raise InputError(f"the data have shape {np.shape(data)}, but must have {flat.data.shape}")
    values: list[float] = np.asarray(data, dtype=np.float64).tolist()
    check_finite(values, "the data")
    chosen = workspace.measurements[workspace.measurement_index(measurement)]
    settings = {setting.name: setting for setting in chosen.config.parameters}
    auxiliary = values[len(values) - len(flat.constraints) :]
    by_parameter = dict(zip(flat.constraints.parameter.tolist(), auxiliary, strict=True))
    for name, place in flat.parameters.groups.items():
        indices = range(place.start, place.stop) if isinstance(place, slice) else [place]
        if indices[0] in by_parameter:
            auxdata = [by_parameter[index] for index in indices]
            settings[name] = replace(settings.get(name, Setting(name)), auxdata=auxdata)
    return replace(
        workspace,
        observations=[Observation(name, values[bins]) for name, bins in flat.channels.items()],
        measurements=[replace(chosen, config=Config(flat.poi or "", list(settings.values())))],
    )


def to_dict(workspace: Workspace) -> dict[str, Any]:
    """The workspace as plain dicts and lists, ready for ``pyhf.Workspace``."""
    # By way of JSON, since pyhf's schema refuses the tuples that hold bounds.
    return msgspec.json.decode(msgspec.json.encode(workspace), type=dict[str, Any])


def write_workspace(workspace: Workspace, path: PathLike) -> None:
    """Write the workspace as JSON, compressed if the name ends in ``.gz``."""
    content = msgspec.json.format(msgspec.json.encode(workspace), indent=1) + b"\n"
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(content, mtime=0) if scratch.suffix == ".gz" else content)
