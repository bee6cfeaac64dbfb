"""Loading a workspace into each peer."""

import json
from pathlib import Path
from typing import Any


def case_name(path: Path) -> str:
    """What to call a workspace in the table: its folder, if the file's own name says nothing."""
    return path.resolve().parent.name if path.stem == "workspace" else path.stem


def load_nextstat(path: Path) -> Any:
    """NextStat's model, set to use one thread."""
    import nextstat

    nextstat.set_threads(1)
    return nextstat.from_pyhf(path.read_text(encoding="utf-8"))


def load_pyhf(path: Path) -> tuple[Any, list[float]]:
    """pyhf's model and data, on the back end that is set."""
    import pyhf

    workspace = pyhf.Workspace(json.loads(path.read_bytes()))
    model = workspace.model()
    return model, workspace.data(model)
