"""The cache of machine code."""

import os
import subprocess
import sys

import pytest
from conftest import ROOT

import heplimits as hl

EVALUATE = "import heplimits as hl; print(hl.counting(5, 2, 3).twice_nll())"


def run(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    )


def test_warm_start_imports_no_heavy_library():
    path = ROOT / "workspaces/shape.json"
    hl.upper_limit(hl.fit(hl.load(path)).model, calculator="asymptotic")
    code = (
        f"import sys, heplimits as hl; model = hl.load({str(path)!r}); hl.fit(model); "
        "hl.upper_limit(model, calculator='asymptotic'); "
        "print(sorted({'numba', 'scipy', 'pyhf', 'matplotlib', 'rich'} & set(sys.modules)))"
    )
    finished = run(code)
    assert (finished.stdout, finished.stderr) == ("[]\n", "")


def test_compiles_once_says_so_and_replaces_a_damaged_file(tmp_path):
    cold, warm = (run(EVALUATE, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert "compiling" in cold.stderr
    assert (warm.stdout, warm.stderr) == (cold.stdout, "")
    (stored,) = (tmp_path / "heplimits").iterdir()
    stored.write_bytes(stored.read_bytes()[:-100])
    assert run(EVALUATE, NUMBA_CACHE_DIR=str(tmp_path)).stdout == cold.stdout


def test_works_without_a_writable_cache(tmp_path):
    (tmp_path / "file").touch()
    finished = run(EVALUATE, NUMBA_CACHE_DIR=str(tmp_path / "file"))
    assert "set NUMBA_CACHE_DIR" in finished.stderr
    assert float(finished.stdout) == pytest.approx(3.480604)  # -2 ln Poisson(5 | 5)
