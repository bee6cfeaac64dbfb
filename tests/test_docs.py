"""The manual's examples run, show what they print, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run_command(line):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "COLUMNS": "100"}
    done = subprocess.run(
        line, shell=True, capture_output=True, text=True, env=environment, check=False
    )
    assert done.returncode == 0, f"{line}\n{done.stderr}"
    return done.stdout


@each_page
def test_examples(page, tmp_path, monkeypatch):
    """Blocks run in order: ``python`` whole, and of ``bash`` the lines that call heplimits.

    A ``console`` block holds commands after ``$``, each with what it must print.
    """
    shutil.copytree(ROOT / "workspaces", tmp_path / "workspaces")
    monkeypatch.chdir(tmp_path)
    mpl.use("agg")
    names = {"__name__": "__main__"}
    with mpl.rc_context():
        for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
            if language == "python":
                exec(compile(text, page.name, "exec"), names)  # noqa: S102 (our own manual)
            elif language == "bash":
                for line in re.findall(r"^heplimits .*", text.replace("\\\n", ""), re.MULTILINE):
                    run_command(line)
            elif language == "console":
                for example in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                    line, _, shown = example.partition("\n")
                    assert run_command(line).split() == shown.split()
    plt.close("all")


def anchors(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
