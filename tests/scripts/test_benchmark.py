"""The benchmark's harness: what it reports of peers that agree, differ, fail or never finish."""

import subprocess
import sys
from pathlib import Path

import pyhf
import pytest
from benchmarks import generate

from heplimits.models.workspace.flatten import flatten
from heplimits.models.workspace.reading import read_workspace

# In a process of its own, since the harness forks, which is unsafe once tests have begun threads.
SCRIPT = """
import sys, time
from benchmarks import harness, table
from benchmarks.harness import Comparison, Contender, Timing

harness._REPEAT_FOR_SECONDS = 0.01
options = harness.Options(workspaces=[], scratch=None, cap=1)
peers = [
    Contender("same", lambda: lambda: Timing(1.0001, 0.5)),
    Contender("other", lambda: lambda: Timing(1.1, 0.004)),
    Contender("broken", lambda: lambda: 1 / 0),
    Contender("slow", lambda: lambda: time.sleep(100), warm_up=False),
    Contender("absent", lambda: lambda: 1.0, needs=["no_such_module"]),
    harness.whole_process("command", [sys.executable, "-c", "print(1)"], float, options),
]
ours = Contender("heplimits", lambda: lambda: Timing(1.0, 0.002))
outcome = harness.compare(Comparison("case", ours, peers), options)
print(*table.rows("job", outcome), outcome.passed, sep="\\n")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="the harness forks")
def test_the_table():
    scripts = Path(generate.__file__).parents[1]
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=scripts, text=True)
    *rows, command, passed = (
        row.removeprefix("| job | case | 2 ms | ") for row in output.splitlines()
    )
    assert rows == [
        "same | 500 ms | 250x | agree |",
        "other | 4 ms | 2x | DIFFER: 1 against 1.1 |",
        "broken | failed (ZeroDivisionError: division by zero) |  |  |",
        "slow | > 1 s | > 500x |  |",
    ]
    assert " MB | " in command
    assert command.endswith("agree |")
    assert passed == "False"


def test_generated_workspaces_are_valid_and_of_the_stated_size():
    spec = generate.workspace(channels=2, bins=3, backgrounds=4, systematics=5)
    assert pyhf.Workspace(spec).model().config.npars == 6 + 5 + 2
    flat = flatten(read_workspace(generate.many_bins(50)))
    assert len(flat.parameters) == 50 + 200 + 2
