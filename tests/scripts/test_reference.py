import pytest
from reference import DOCS, PAGES


@pytest.mark.parametrize("name", PAGES)
def test_the_reference_pages_are_current(name):
    page = (DOCS / name).read_text(encoding="utf-8")
    assert page == PAGES[name](), "run scripts/reference.py"
