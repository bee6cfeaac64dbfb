"""The report page."""

import os
import shutil
import subprocess
from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib as mpl
import pytest
from matplotlib import pyplot as plt
from support.analyses import HOSTILE, hostile

import heplimits as hl

mpl.use("agg")


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def values(self, attribute):
        return [found[attribute] for _, found in self.elements if attribute in found]


@pytest.fixture(scope="module")
def analysis():
    return hl.analyse(hl.load(hostile()), seed=4711)


@pytest.fixture(scope="module")
def path(analysis, tmp_path_factory):
    path, before = tmp_path_factory.mktemp("report") / "report.html", plt.get_fignums()
    assert hl.report.html(analysis, path, title=HOSTILE) == path.read_text(encoding="utf-8")
    assert plt.get_fignums() == before
    return path


@pytest.fixture(scope="module")
def page(path):
    return Page(path.read_text(encoding="utf-8"))


def test_it_shows_each_part_and_how_it_was_made(analysis, page):
    figures = [*analysis.limits, "Before the fit", "After the fit", "Pulls and constraints"]
    assert page.values("alt") == [*figures, "Correlations", "Ranking"]
    wanted = ["significance", "goodness of fit", "4711", analysis.model_digest]
    wanted += [f"{analysis.limits['CLs, asymptotic'].observed:#.4g}", *analysis.versions.values()]
    assert set(wanted) <= set(page.texts)


def test_it_loads_nothing_and_its_links_lead_somewhere(page):
    assert page.values("href") == [f"#{name}" for name in page.values("id")]
    for source in page.values("src"):
        kind, data = source.split(",")
        assert kind == "data:image/svg+xml;base64"
        assert ElementTree.fromstring(b64decode(data)).tag.endswith("svg")


def test_names_stay_text(page):
    assert "script" not in [tag for tag, _ in page.elements]
    assert page.texts.count(HOSTILE) > 5


def test_missing_parts_and_asimov_data_are_announced(analysis):
    failures, settings = {"impacts": "it <broke>"}, {"asimov": 0.0}
    bare = replace(analysis, limits={}, yields=None, impacts=None)
    page = Page(hl.report.html(replace(bare, failures=failures, settings=settings)))
    assert "No impacts: it <broke>" in page.texts
    assert "These results are for Asimov data, not for the observed counts." in page.texts


def test_another_result_is_refused(analysis):
    with pytest.raises(hl.InputError, match=r"hl\.analyse, not a FitResult"):
        hl.report.html(analysis.fit)


@pytest.mark.validation
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_reads_it_as_written_and_without_complaint(path, tmp_path):
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", "--disable-quic"]
    flags += [f"--user-data-dir={tmp_path}", "--enable-logging=stderr", "--dump-dom"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    done = subprocess.run(
        ["chromium", *flags, path.as_uri()], capture_output=True, text=True, timeout=120, check=True
    )
    assert "CONSOLE" not in done.stderr
    assert Page(done.stdout).elements == Page(path.read_text(encoding="utf-8")).elements
