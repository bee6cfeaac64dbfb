"""Signal grids and impacts."""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import heplimits as hl
from benchmarks.harness import Comparison, Contender, Options, installed_command, whole_process
from benchmarks.peers import case_name, load_nextstat

_EXAMPLES = Path(__file__).parents[2] / "workspaces"
_CLS_COMPARED = 0.01, 0.9
"""Outside this range NextStat's fits are too rough to compare; near 1 it may even give 0."""

# The least that a user of NextStat would write. A patch only adds, so it is applied to a copy.
_NEXTSTAT_LOOP = """
import json, sys, jsonpatch, nextstat
nextstat.set_threads(1)
text, patchset = open(sys.argv[1]).read(), json.load(open(sys.argv[2]))
found = []
for point in patchset["patches"]:
    try:
        workspace = jsonpatch.apply_patch(json.loads(text), point["patch"], in_place=True)
        found.append(nextstat.hypotest(1.0, nextstat.from_pyhf(json.dumps(workspace))))
    except Exception:
        found.append(None)
print(json.dumps(found))
"""


def _grids(options: Options) -> Iterator[tuple[str, Path, Path]]:
    """The grid beside each workspace, or in a folder of its name; else the example grid."""
    folders = [
        folder
        for path in options.workspaces
        for folder in (path.parent, path.with_suffix(""))
        if (folder / "patchset.json").is_file()
    ]
    for folder in dict.fromkeys(folders):
        yield folder.resolve().name, folder / "BkgOnly.json", folder / "patchset.json"
    if not folders:
        yield "example", _EXAMPLES / "grid-background.json", _EXAMPLES / "grid-patchset.json"


def grid(options: Options) -> Iterator[Comparison]:
    """Asymptotic CLs for every signal point, as whole processes.

    The mean CLs is compared, since on published grids single values of NextStat are off by 25%.
    """
    low, high = _CLS_COMPARED
    for name, *files in _grids(options):
        points = hl.grid(*files, calculator="asymptotic", workers=1).points
        kept = [k for k, one in enumerate(points) if one.cls and low < one.cls.observed < high]

        def ours(output: str, kept: list[int] = kept) -> float:
            rows = json.loads(output)["points"]
            return fmean(rows[k]["CLs_obs"] for k in kept)

        def theirs(output: str, kept: list[int] = kept) -> float:
            values = json.loads(output)
            return fmean(values[k] or 0.0 for k in kept)

        command = [installed_command("heplimits"), "grid", *files, "--json", "--workers=1"]
        loop = [sys.executable, "-c", _NEXTSTAT_LOOP, *files]
        yield Comparison(
            name,
            whole_process("heplimits", [*command, "--calculator=asymptotic"], ours, options),
            [whole_process("NextStat", loop, theirs, options, needs=["nextstat"])],
            rtol=0.02,
        )


def impacts(options: Options) -> Iterator[Comparison]:
    """The ranking by refits. We do four for each parameter, and NextStat the two pre-fit ones.

    The answers are not compared: NextStat keeps the POI's bound, on which its impacts are 0.
    """
    for path in options.workspaces:

        def ours(path: Path = path) -> Callable[[], Any]:
            model = hl.load(path)
            return lambda: hl.impacts(model).best_fit

        def theirs(path: Path = path) -> Callable[[], None]:
            import nextstat

            model = load_nextstat(path)

            def rank() -> None:
                nextstat.ranking(model)

            return rank

        peer = Contender("NextStat", theirs, needs=["nextstat"], warm_up=False)
        yield Comparison(case_name(path), Contender("heplimits", ours), [peer])


JOBS = {"grid": grid, "impacts": impacts}
