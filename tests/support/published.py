"""The published likelihoods beside the checkout, with their expected results."""

import json

import heplimits as hl

NAMES = ["two-bin", "1lbb-simplified", "sbottom-a", "staus", "four-tops", "3l-offshell"]


def published(shared, name):
    """The model, and the results expected of it."""
    folder = shared / "workspaces" / name
    expected = json.loads((folder.parent / "expected.json").read_text())[name]
    if "signal" not in expected:
        return hl.load(folder / "workspace.json"), expected
    patchset = folder / "patchset.json"
    return hl.load(folder / "BkgOnly.json", patchset=patchset, signal=expected["signal"]), expected
