"""Numbers rounded as particle physics rounds them."""

import math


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
    decimals = _decimals(error)
    return f"{_fixed(value, decimals)} +- {_fixed(error, decimals)}"


def measured(value: float, error: float | None, side: str = "") -> str:
    """A value with its Monte Carlo error, if it has one; or a bound, on the ``side`` named."""
    if side:
        return f"{side} {number(value, 3)}"
    if error and 0 < value < 1e-4:
        exponent = math.floor(math.log10(value))
        return f"({with_error(value / 10.0**exponent, error / 10.0**exponent)})e{exponent}"
    return with_error(value, error or 0.0)


def with_interval(value: float, lower: float, upper: float) -> str:
    """``value +up -down`` from an interval's end points, rounded by the smaller offset."""
    up, down = upper - value, value - lower
    sizes = [size for size in (up, down) if 0 < size < math.inf]
    if not sizes:
        return f"{number(value)} +{number(up)} -{number(down)}"
    decimals = _decimals(min(sizes))
    return f"{_fixed(value, decimals)} +{_fixed(up, decimals)} -{_fixed(down, decimals)}"


def _decimals(error: float) -> int:
    """Leading digits 100 to 354 keep two digits, 355 to 949 one, and 950 up round to 1.0."""
    mantissa, exponent = f"{error:.2e}".split("e")
    return (1 if float(mantissa) < 3.55 else 0) - int(exponent)


def _fixed(value: float, decimals: int) -> str:
    return f"{round(value, decimals):z.{max(decimals, 0)}f}"
