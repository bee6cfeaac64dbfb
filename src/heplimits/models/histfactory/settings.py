"""Writing changed parameter settings back into a workspace."""

import numpy as np
from msgspec.structs import replace

from heplimits.errors import InputError
from heplimits.models.parameters import Parameters
from heplimits.models.workspace.records import Setting, Workspace

_STAND_IN_FOR_INFINITY = 1e15  # JSON has no infinity.


def with_settings(workspace: Workspace, old: Parameters, new: Parameters) -> Workspace:
    """The workspace, whose one measurement gives ``old``, with the settings that give ``new``."""
    (measurement,) = workspace.measurements
    settings = {setting.name: setting for setting in measurement.config.parameters}
    bounds = np.column_stack([new.lower, new.upper])
    bounds = bounds.clip(-_STAND_IN_FOR_INFINITY, _STAND_IN_FOR_INFINITY)
    moved = (new.initial != old.initial) | (new.lower != old.lower) | (new.upper != old.upper)
    for name, place in new.groups.items():
        part = place if isinstance(place, slice) else slice(place, place + 1)
        if moved[part].any():
            settings[name] = replace(
                settings.get(name, Setting(name)),
                inits=new.initial[part].tolist(),
                bounds=[tuple(pair) for pair in bounds[part].tolist()],
            )
        if (new.fixed[part] != old.fixed[part]).any():
            if new.fixed[part].any() != new.fixed[part].all():
                raise InputError(f"a workspace can fix all the bins of {name!r} or none, not some")
            fixed = bool(new.fixed[part].all())
            settings[name] = replace(settings.get(name, Setting(name)), fixed=fixed)
    config = replace(measurement.config, parameters=list(settings.values()))
    return replace(workspace, measurements=[replace(measurement, config=config)])
