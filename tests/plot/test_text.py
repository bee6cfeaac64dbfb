"""Numbers as labels."""

import math

import pytest
from matplotlib.mathtext import MathTextParser

from heplimits.plot.text import measured


@pytest.mark.parametrize(
    ("value", "ends", "text"),
    [
        (240, (200, 280), r"$240 \pm 40$"),
        (4, (-36, 8), "$4^{+4}_{-40}$"),
        (6e-9, (4e-9, 9e-9), r"$(6.0^{+3.0}_{-2.0})\times{10^{-9}}$"),
        (1e-9, (1e-9, math.inf), r"$1.000\times{10^{-9}}^{+\infty}_{-0}$"),
    ],
)
def test_an_interval_as_mathematics(value, ends, text):
    assert measured(value, 1.0, ends) == text
    assert MathTextParser("path").parse(text).width > 0
