"""Results as LaTeX."""

import shutil
import subprocess

import pytest
from support.analyses import GRID, hostile, linear

import heplimits as hl
from heplimits.report.tex import _cell


def test_a_yield_table():
    text = hl.report.latex(hl.yields(hl.load(linear(130, 10.0, 100.0, a=5.0))))
    assert text.split("\n\n")[1].splitlines() == [
        r"\begin{tabular}{lr}",
        r"  \hline",
        r"  before the fit & SR \\",
        r"  \hline",
        r"  background & $100 \pm 5$ \\",
        r"  signal & $10.00$ \\",
        r"  total & $110 \pm 5$ \\",
        r"  observed & $130$ \\",
        r"  \hline",
        r"\end{tabular}",
    ]


@pytest.mark.parametrize(
    ("cell", "typeset"),
    [
        ("-0.5", "$-0.5$"),
        ("1.2e-07", r"$1.2 \times 10^{-7}$"),
        ("3e+10", r"$3 \times 10^{10}$"),
        ("(1.5 +- 0.3)e-34", r"$(1.5 \pm 0.3) \times 10^{-34}$"),
        ("50%_up\n\\input", r"50\%\_up \textbackslash{}input"),
    ],
)
def test_cells(cell, typeset):
    assert _cell(cell) == typeset


def test_names_stay_text():
    text = hl.report.latex(hl.yields(hl.load(hostile())))
    assert r"\textless{}/script\textgreater{}\$\textbackslash{}frac\_\{\%\&\#" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_tables_compile_without_packages(tmp_path):
    model = hl.load(hostile())
    results = [hl.yields(model, per_bin=True), hl.impacts(model), hl.breakdown(model)]
    body = "\n".join(map(hl.report.latex, [*results, hl.grid(*GRID, contour=True)]))
    source = f"\\documentclass{{article}}\\begin{{document}}\n{body}\\end{{document}}"
    (tmp_path / "tables.tex").write_text(source)
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "tables.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
