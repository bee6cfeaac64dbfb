"""The density and the integral of each built-in shape, normalised to the fit range.

A shape is a code and a short array: its parameters in order, then the slots named here.
Integrals are differences taken from the end where the shape is small, so that far tails keep
their precision.
"""

import math

from heplimits.arrays import Floats
from heplimits.fitting.compilation import kernel
from heplimits.models.peak.voigt import voigt_density, voigt_tail

GAUSSIAN, DOUBLE_GAUSSIAN, CRYSTAL_BALL, BREIT_WIGNER, VOIGT = range(5)
LEGENDRE, EXPONENTIAL, POWER_LAW, ARGUS = range(5, 9)
TABULATED = 9
"""A template or a user's function, whose values Python supplies."""

MEAN, WIDTH = 0, 1
"""The first two parameters of every peak."""
LOW_TAIL, HIGH_TAIL = 2, 4
"""Where a Crystal Ball keeps alpha and n for each side."""
LOW, HIGH = 6, 7
"""The fit range."""
VARIANT = 8
"""A Legendre polynomial's order; -1 for a mirrored Crystal Ball."""
NORM = 9
"""One over the area in the range. A Legendre polynomial has none, and is given this factor."""
_ANCHOR = _AREA = 10
_JOINT = 9  # From a tail's alpha to the height where it starts, and to its excess area.
SLOTS = 15

_ROOT_HALF = math.sqrt(0.5)
_ROOT_TWO_PI = math.sqrt(2 * math.pi)
FULL_WIDTH = 2 * math.sqrt(2 * math.log(2))
"""A Gaussian's full width at half maximum, in standard deviations."""


@kernel
def is_peak(code: int) -> bool:
    """Whether the shape has a mean and a width."""
    return code <= VOIGT


@kernel
def peak_width(code: int, shape: Floats) -> float:
    """The standard deviation of a Gaussian that is about as wide."""
    if code == VOIGT:
        return math.hypot(shape[WIDTH], shape[2] / FULL_WIDTH)
    return float(shape[WIDTH] / FULL_WIDTH if code == BREIT_WIGNER else shape[WIDTH])


@kernel
def prepare(code: int, shape: Floats) -> None:
    """Work out what depends on the parameters alone. Call it whenever they change."""
    if code == CRYSTAL_BALL:
        _join_tails(shape)
    elif code in (EXPONENTIAL, POWER_LAW):
        rises = shape[0] > 0 if code == EXPONENTIAL else shape[0] < 1
        shape[_ANCHOR] = shape[LOW] if rises else shape[HIGH]
    if code != LEGENDRE:
        low, high = shape[LOW], shape[HIGH]
        area = primitive(code, shape, high) - primitive(code, shape, low)
        shape[NORM] = 1 / (area + jump(code, shape, low, high))


@kernel
def density(code: int, shape: Floats, x: float) -> float:
    """The probability per unit of x."""
    if is_peak(code):
        height = _peak_density(code, shape, x - shape[MEAN])
    elif code == LEGENDRE:
        height = _legendre(int(shape[VARIANT]), _centred(shape, x))[1]
    elif code == EXPONENTIAL:
        height = math.exp(shape[0] * (x - shape[_ANCHOR]))
    elif code == POWER_LAW:
        height = math.exp((1 - shape[0]) * math.log(x / shape[_ANCHOR])) / x
    else:
        room = _argus_room(shape, x)
        height = 2 * x / shape[0] ** 2 * math.sqrt(room) * math.exp(shape[1] * room)
    return float(shape[NORM] * height)


@kernel
def primitive(code: int, shape: Floats, x: float) -> float:
    """An antiderivative, not yet normalised. A peak's is 0 on both sides: see `jump`."""
    if is_peak(code):
        distance = x - shape[MEAN]
        tail = _peak_tail(code, shape, distance)
        return tail if distance <= 0 else -tail
    if code == LEGENDRE:
        order, t = int(shape[VARIANT]), _centred(shape, x)
        below, own = _legendre(order, t)
        return float(0.5 * (shape[HIGH] - shape[LOW]) * (t * own - below) / (order + 1))
    if code == EXPONENTIAL:
        return _growth(shape[0], x - shape[_ANCHOR])
    if code == POWER_LAW:
        return _growth(1 - shape[0], math.log(x / shape[_ANCHOR]))
    return -_argus_integral(shape[1], _argus_room(shape, x))


@kernel
def jump(code: int, shape: Floats, low: float, high: float) -> float:
    """What the difference of `primitive` lacks: a peak's whole area, if its mean is between."""
    return 1.0 if is_peak(code) and low <= shape[MEAN] < high else 0.0


@kernel
def _peak_density(code: int, shape: Floats, distance: float) -> float:
    width = float(shape[WIDTH])
    if code == GAUSSIAN:
        return _normal(distance, width)
    if code == DOUBLE_GAUSSIAN:
        core, wide = _normal(distance, width), _normal(distance, width * shape[2])
        return float(shape[3] * core + (1 - shape[3]) * wide)
    if code == CRYSTAL_BALL:
        z, side = abs(distance) / width, _side(shape, distance)
        alpha, n = shape[side], shape[side + 1]
        if z <= alpha:
            return float(math.exp(-0.5 * z * z) / (width * shape[_AREA]))
        height = shape[side + _JOINT] * (1 + (z - alpha) * alpha / n) ** -n
        return float(height / (width * shape[_AREA]))
    if code == BREIT_WIGNER:
        return width / (2 * math.pi * (distance**2 + 0.25 * width**2))
    return voigt_density(distance, width, shape[2])


@kernel
def _peak_tail(code: int, shape: Floats, distance: float) -> float:
    """The share of the whole peak that lies beyond ``distance`` from the mean, on that side."""
    z = abs(distance) / shape[WIDTH]
    if code == GAUSSIAN:
        return _normal_tail(z)
    if code == DOUBLE_GAUSSIAN:
        return float(shape[3] * _normal_tail(z) + (1 - shape[3]) * _normal_tail(z / shape[2]))
    if code == CRYSTAL_BALL:
        side = _side(shape, distance)
        alpha, n = shape[side], shape[side + 1]
        if z <= alpha:
            return float((_ROOT_TWO_PI * _normal_tail(z) + shape[side + _JOINT + 1]) / shape[_AREA])
        whole = shape[side + _JOINT] * n / (alpha * (n - 1) * shape[_AREA])
        return float(whole * (1 + (z - alpha) * alpha / n) ** (1 - n))
    if code == BREIT_WIGNER:
        return math.atan2(0.5, z) / math.pi
    return voigt_tail(abs(distance), shape[WIDTH], shape[2])


@kernel
def _normal(distance: float, sigma: float) -> float:
    return math.exp(-0.5 * (distance / sigma) ** 2) / (_ROOT_TWO_PI * sigma)


@kernel
def _normal_tail(z: float) -> float:
    return 0.5 * math.erfc(z * _ROOT_HALF)


@kernel
def _side(shape: Floats, distance: float) -> int:
    return LOW_TAIL if (distance <= 0) == (shape[VARIANT] >= 0) else HIGH_TAIL


@kernel
def _join_tails(shape: Floats) -> None:
    """For each side, the height at alpha, and how much more area it has than a Gaussian's."""
    shape[_AREA] = _ROOT_TWO_PI
    for side in (LOW_TAIL, HIGH_TAIL):
        alpha, n = shape[side], shape[side + 1]
        height = math.exp(-0.5 * alpha * alpha)
        excess = height * n / (alpha * (n - 1)) - _ROOT_TWO_PI * _normal_tail(alpha)
        shape[side + _JOINT], shape[side + _JOINT + 1] = height, excess
        shape[_AREA] += excess


@kernel
def _centred(shape: Floats, x: float) -> float:
    """The fit range, mapped to [-1, 1]."""
    return float(2 * (x - shape[LOW]) / (shape[HIGH] - shape[LOW]) - 1)


@kernel
def _legendre(order: int, t: float) -> tuple[float, float]:
    """The polynomials of ``order - 1`` and of ``order``."""
    below, own = 0.0, 1.0
    for k in range(order):
        below, own = own, ((2 * k + 1) * t * own - k * below) / (k + 1)
    return below, own


@kernel
def _growth(rate: float, length: float) -> float:
    """The integral of ``exp(rate t)`` from 0 to ``length``."""
    return math.expm1(rate * length) / rate if rate != 0 else length


@kernel
def _argus_room(shape: Floats, x: float) -> float:
    endpoint = float(shape[0])
    return max((endpoint - x) * (endpoint + x) / endpoint**2, 0.0)


@kernel
def _argus_integral(curvature: float, room: float) -> float:
    """The integral of ``sqrt(u) exp(curvature u)`` from 0 to ``room``."""
    exponent = curvature * room
    if exponent < -0.5:
        root = math.sqrt(-exponent)
        gamma = 0.5 * math.sqrt(math.pi) * math.erf(root) - root * math.exp(exponent)
        return gamma / (-curvature * math.sqrt(-curvature))
    total, term, k = 0.0, 1.0, 0
    while abs(term) > 1e-17 * total and k < 2000:
        total += term / (k + 1.5)
        k += 1
        term *= exponent / k
    return room * math.sqrt(room) * total
