import re

import gallery
import pytest
from support.figures import assert_tidy


def test_the_page_the_script_and_the_folder_have_the_same_figures():
    page = gallery.FOLDER.with_suffix(".md").read_text(encoding="utf-8")
    assert set(re.findall(r"gallery/([\w-]+)\.png", page)) == set(gallery.FIGURES)
    assert {path.stem for path in gallery.FOLDER.iterdir()} == set(gallery.FIGURES)


def test_an_image_is_small(tmp_path):
    assert 2_000 < gallery.write("error-bars", tmp_path).stat().st_size < 40_000


@pytest.mark.validation
@pytest.mark.parametrize("name", gallery.FIGURES)
def test_nothing_is_cut_off_or_overlaps(name):
    assert_tidy(gallery.FIGURES[name]())
