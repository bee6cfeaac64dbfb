"""Imports point one way, as docs/architecture.md lays out."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "heplimits"


def documented_depths():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`[^|]*)\|", page.partition("## The engine")[0], re.MULTILINE)
    return {name: depth for depth, row in enumerate(rows) for name in re.findall(r"`(\w+)`", row)}


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_every_folder_is_a_documented_layer():
    assert {path.parent.name for path in SOURCE.glob("*/__init__.py")} == set(documented_depths())


def test_no_import_points_up():
    depths = documented_depths()
    lowest, upward = max(depths.values()), []
    for path in SOURCE.rglob("*.py"):
        depth = depths.get(path.relative_to(SOURCE).parts[0], lowest)
        for module in imported_modules(path):
            package, layer, *_ = f"{module}.cli".split(".")  # The bare package holds every layer.
            if package == "heplimits" and depths.get(layer, lowest) < depth:
                upward.append(f"{path.relative_to(SOURCE)}: {module}")
    assert [found for found in upward if not found.startswith("__main__")] == []
