"""An analysis as one HTML page, which holds its own figures and loads nothing."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import partial
from html import escape
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from matplotlib import pyplot as plt

from heplimits import plot
from heplimits.errors import InputError
from heplimits.files import PathLike, replacing
from heplimits.inference.analysis import AnalysisResult
from heplimits.inference.prediction import Prediction
from heplimits.results.base import Result
from heplimits.results.summary import Summary, Table, as_html

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_PLUS_MINUS = re.compile(r"(?<=\d) \+- (?=\d)")
_MOST_CHANNEL_FIGURES = 12
_MOST_ROWS_UNFOLDED = 25
_PIXELS_PER_INCH = 100
_OVERVIEW_INCHES = 6.1


def html(
    analysis: AnalysisResult, path: PathLike | None = None, *, title: str | None = None
) -> str:
    """The page of `hl.analyse`. The text is also written to ``path``, if given.

    The title is by default the name of the first input.
    """
    if not isinstance(analysis, AnalysisResult):
        raise InputError(f"a page needs the result of hl.analyse, not a {type(analysis).__name__}")
    title = escape(title or next((item.name for item in analysis.inputs), "Analysis"))
    sections = {name: "\n".join(parts(analysis)) for name, parts in _SECTIONS.items()}
    numbered = list(enumerate(item for item in sections.items() if item[1]))
    links = " ".join(f'<a href="#part-{k}">{name}</a>' for k, (name, _) in numbered)
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{title}</title>",
        f"<style>\n{files(__package__).joinpath('page.css').read_text('utf-8')}</style>",
        f"</head>\n<body>\n<h1>{title}</h1>\n<nav>{links}</nav>",
        *_headlines(analysis),
        *(f'<h2 id="part-{k}">{name}</h2>\n{body}' for k, (name, body) in numbered),
        "</body>\n</html>\n",
    ]
    text = _PLUS_MINUS.sub("&nbsp;&plusmn;&nbsp;", "\n".join(lines))
    if path is not None:
        with replacing(path) as scratch:
            scratch.write_text(text, encoding="utf-8", errors="backslashreplace")
    return text


def _headlines(analysis: AnalysisResult) -> Iterator[str]:
    pairs = analysis.headlines()
    cards = (f"<div><dt>{escape(name)}</dt><dd>{escape(text)}</dd></div>" for name, text in pairs)
    yield f"<dl>{''.join(cards)}</dl>"
    yield from (f'<p class="warning">{escape(warning)}</p>' for warning in analysis.warnings())


def _limits(analysis: AnalysisResult) -> Iterator[str]:
    if analysis.limits:
        yield _shown(analysis.limits_summary())
        figures = {label: partial(plot.draw, limit) for label, limit in analysis.limits.items()}
        yield _figures(figures)
    yield from _results(analysis.significance)


def _fit(analysis: AnalysisResult) -> Iterator[str]:
    yield from _results(analysis.goodness, analysis.fit)


def _yields(analysis: AnalysisResult) -> Iterator[str]:
    if (found := analysis.yields) is None:
        return
    yield _figures(
        {
            "Before the fit": partial(_overview, found.before),
            "After the fit": partial(_overview, found.after),
        }
    )
    observed = found.after.model.observed
    shaped = [name for name, counts in observed.items() if len(counts) > 1 and len(observed) > 1]
    yield _figures(
        {
            f"{name}, after the fit": partial(plot.fit, found.after, channel=name, panel="pull")
            for name in shaped[:_MOST_CHANNEL_FIGURES]
        }
    )
    yield from _results(found)


def _overview(found: Prediction) -> plot.Drawing:
    """All channels side by side, on half the page's width."""
    drawing = plot.fit(found)
    drawing.figure.set_figwidth(_OVERVIEW_INCHES)
    return drawing


def _pulls(analysis: AnalysisResult) -> Iterator[str]:
    figures = {"Pulls and constraints": partial(plot.pulls, analysis.pulls, top=30)}
    figures["Correlations"] = partial(plot.correlations, analysis.correlations, top=12)
    yield _figures(figures)
    yield from _results(analysis.pulls, analysis.correlations)


def _impacts(analysis: AnalysisResult) -> Iterator[str]:
    if analysis.impacts is not None:
        yield _figures({"Ranking": partial(plot.ranking, analysis.impacts)})
    yield from _results(analysis.impacts, analysis.breakdown)


def _workspace(analysis: AnalysisResult) -> Iterator[str]:
    if analysis.inspection is not None:
        yield _shown(analysis.inspection.contents_summary())
        yield _shown(analysis.inspection.findings_summary())


def _provenance(analysis: AnalysisResult) -> Iterator[str]:
    digests = []
    for name, sha256, content_digest in analysis.inputs:
        digests.append((f"{name}, bytes", sha256))
        digests += [(f"{name}, as pyhf digest", content_digest)] if content_digest else []
    digests.append(("the model and its data", analysis.model_digest))
    settings = [(name, _setting(value)) for name, value in analysis.settings.items()]
    for title, rows in (
        ("SHA-256 digests", digests),
        ("Settings", settings),
        ("Versions", list(analysis.versions.items())),
    ):
        yield _shown(Summary(title, [Table(rows)]))


_SECTIONS: dict[str, Callable[[AnalysisResult], Iterator[str]]] = {
    "Limits and significance": _limits,
    "Fit": _fit,
    "Data and model": _yields,
    "Pulls and correlations": _pulls,
    "Impacts": _impacts,
    "Workspace": _workspace,
    "Provenance": _provenance,
}


def _setting(value: Any) -> str:
    if value is None:
        return "default"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _results(*results: Result | None) -> Iterator[str]:
    return (_shown(result.summary()) for result in results if result is not None)


def _shown(summary: Summary) -> str:
    """A long table is folded away, but never its title or its notes."""
    rows = sum(len(table.rows) for table in summary.tables)
    if rows <= _MOST_ROWS_UNFOLDED:
        return f'<div class="result">{as_html(summary)}</div>'
    tables = as_html(Summary("", summary.tables))
    folded = f'<details><summary>{rows} rows</summary><div class="result">{tables}</div></details>'
    return as_html(summary._replace(tables=())) + folded


def _figures(drawers: dict[str, Any]) -> str:
    figures = (_figure(caption, draw) for caption, draw in drawers.items())
    return f'<div class="figures">{"".join(figures)}</div>'


def _figure(caption: str, draw: Callable[[], plot.Drawing]) -> str:
    """As an image, not inline: the figures' own identifiers would clash."""
    try:
        with plt.ioff():
            drawing = draw()
    except InputError:  # There is nothing to draw, as for the pulls of a model with no systematics.
        return ""
    with TemporaryDirectory() as folder:
        drawing.save(path := Path(folder, "figure.svg"))
        source = "data:image/svg+xml;base64," + b64encode(path.read_bytes()).decode()
    width, text = round(_PIXELS_PER_INCH * drawing.figure.get_figwidth()), escape(caption)
    plt.close(drawing.figure)
    image = f'<img alt="{text}" width="{width}" src="{source}">'
    return f"<figure>{image}<figcaption>{text}</figcaption></figure>"
