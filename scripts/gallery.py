"""Regenerate the images of docs/gallery.md, from the public interface alone.

python scripts/gallery.py [NAME ...] [--output FOLDER]
"""

import argparse
import io
from pathlib import Path

import matplotlib as mpl
from figures import intervals, peaks, searches
from matplotlib import pyplot as plt
from PIL import Image

FIGURES = intervals.FIGURES | peaks.FIGURES | searches.FIGURES
FOLDER = Path(__file__).parents[1] / "docs" / "gallery"

_PIXELS_WIDE = 800
_COLOURS = 128


def write(name: str, folder: Path) -> Path:
    """Draw one figure, as a PNG with a palette, which is a third of the size."""
    with plt.style.context("default"):
        figure, image = FIGURES[name](), io.BytesIO()
        figure.savefig(image, format="png", dpi=_PIXELS_WIDE / figure.get_figwidth())
    plt.close(figure)
    path = folder / f"{name}.png"
    with Image.open(image) as full:
        small = full.convert("RGB").quantize(_COLOURS, Image.Quantize.MAXCOVERAGE)
    small.save(path, optimize=True)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description="Regenerate the gallery's images.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(FIGURES)}")
    parser.add_argument("--output", type=Path, default=FOLDER, metavar="FOLDER")
    options = parser.parse_args()
    for name in set(options.names) - set(FIGURES):
        parser.error(f"there is no figure {name!r}")
    mpl.use("agg")
    options.output.mkdir(parents=True, exist_ok=True)
    for name in options.names or FIGURES:
        print(write(name, options.output))


if __name__ == "__main__":
    main()
