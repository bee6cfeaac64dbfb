"""Rounding, and the layouts of a summary."""

import math

import pytest

from heplimits.errors import InputError
from heplimits.files import replacing
from heplimits.results.rounding import number, percent, with_error, with_interval
from heplimits.results.summary import Summary, Table, as_html, as_text


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        # The first two are the examples of the Review of Particle Physics, introduction, 5.3.
        (0.827, 0.119, "0.83 +- 0.12"),
        (0.827, 0.367, "0.8 +- 0.4"),
        (0.827, 0.0971, "0.83 +- 0.10"),
        (12345.6, 234.0, "12350 +- 230"),
        (-0.001, 1.0, "0.0 +- 1.0"),
        (6.02e-9, 2.4e-9, "(6.0 +- 2.4)e-9"),
        (-2.9e12, 1e10, "(-2.900 +- 0.010)e12"),
        (0.0, 3e-7, "(0.0 +- 3.0)e-7"),
        (1.0, math.inf, "1.000 +- inf"),
    ],
)
def test_pdg_rounding(value, error, text):
    assert with_error(value, error) == text


def test_other_numbers():
    assert with_interval(2.0175, 1.4823, 2.6189) == "2.0 +0.6 -0.5"
    assert with_interval(2e-9, 0, math.inf) == "(2.0 +inf -2.0)e-9"
    assert [number(x) for x in (0, 0.5, 12345.6, 1e-9)] == ["0", "0.5000", "12346", "1.000e-09"]
    assert [percent(cl) for cl in (0.95, 0.682689, 0.9999994)] == ["95%", "68.27%", "99.99994%"]


def test_names_stay_text():
    summary = Summary("<b>", [Table([("<script>", "\x1b[2J")], ("a", "b"))], ["x & y"])
    assert "<script>" not in as_html(summary)
    assert "&lt;script&gt;" in as_html(summary)
    assert "\x1b" not in as_text(summary)


def test_failed_write_leaves_the_old_file(tmp_path):
    def fail_halfway():
        with replacing(tmp_path / "out") as scratch:
            scratch.write_text("half")
            raise OSError(28, "No space left on device")

    (tmp_path / "out").write_text("old")
    with pytest.raises(InputError, match="No space left"):
        fail_halfway()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
