"""Numbers rounded as particle physics rounds them."""

import math

_TINY, _HUGE = 1e-4, 1e6
"""Beyond these, a power of ten reads better than a row of zeros."""


def number(value: float, digits: int = 4) -> str:
    """``value`` to ``digits`` significant digits, with no exponent at everyday sizes."""
    if 10 ** (digits - 1) <= abs(value) < 1e7:
        return f"{value:.0f}"
    return f"{value:#.{digits}g}".rstrip(".") if value else "0"


def percent(cl: float) -> str:
    """A level as a percentage, with enough digits to tell it from 100%."""
    return f"{100 * cl:.{max(4, 2 - math.floor(math.log10(1 - cl)))}g}%"


def with_error(value: float, error: float) -> str:
    """``value +- error``, both rounded by the Particle Data Group's rule."""
    if not 0 < error < math.inf:
        return number(value) + (" +- inf" if error else "")
    return _rounded("{} +- {}", (value, error), error)


def measured(value: float, error: float | None, side: str = "") -> str:
    """A value with its Monte Carlo error, if it has one; or a bound, on the ``side`` named."""
    return f"{side} {number(value, 3)}" if side else with_error(value, error or 0.0)


def with_interval(value: float, lower: float, upper: float) -> str:
    """``value +up -down`` from an interval's end points, rounded by the smaller offset."""
    up, down = upper - value, value - lower
    sizes = [size for size in (up, down) if 0 < size < math.inf]
    if not sizes:
        return f"{number(value)} +{number(up)} -{number(down)}"
    return _rounded("{} +{} -{}", (value, up, down), min(sizes))


def part_format(error: float) -> str:
    """The format for the parts of an ``error``, in which the whole has three digits."""
    if not _TINY <= error < _HUGE:
        return "z.2e"
    return f"z.{max(2 - math.floor(math.log10(error)), 0)}f"


def _rounded(template: str, numbers: tuple[float, ...], error: float) -> str:
    """All ``numbers`` to the last digit of ``error``, with any power of ten after them."""
    largest = max(abs(item) for item in numbers if math.isfinite(item))
    power = math.floor(math.log10(largest)) if largest < _TINY or error >= _HUGE else 0
    unit = 10.0**power or largest  # The very smallest floats have no power of ten below them.
    decimals = _decimals(error / unit)
    text = template.format(*(_fixed(item / unit, decimals) for item in numbers))
    return f"({text})e{power}" if power else text


def _decimals(error: float) -> int:
    """Leading digits 100 to 354 keep two digits, 355 to 949 one, and 950 up round to 1.0."""
    mantissa, exponent = f"{error:.2e}".split("e")
    return (1 if float(mantissa) < 3.55 else 0) - int(exponent)


def _fixed(value: float, decimals: int) -> str:
    return f"{round(value, decimals):z.{max(decimals, 0)}f}"
