"""The Voigt profile and its integral, in a form that compiled code can use.

Weideman (SIAM J. Numer. Anal. 31 (1994) 1497) writes the Faddeeva function as
``w(z) = 2 p(Z) / (L - iz)^2 + 1 / (sqrt(pi) (L - iz))``, with a polynomial p in
``Z = (L + iz) / (L - iz)``. Since ``dZ / dz = 2iL / (L - iz)^2``, it integrates in closed form.
"""

import math

import numpy as np

from heplimits.arrays import Floats
from heplimits.fitting.compilation import kernel

_TERMS = 32  # Good to 1e-13 of the height of the peak.
_L = math.sqrt(_TERMS / math.sqrt(2))
_ROOT_PI = math.sqrt(math.pi)


def _coefficients() -> Floats:
    """Those of p, highest first: the Fourier series of ``(L^2 + t^2) exp(-t^2)``."""
    angles = np.pi * np.arange(1 - 2 * _TERMS, 2 * _TERMS) / (2 * _TERMS)
    t = _L * np.tan(angles / 2)
    waves = np.cos(np.arange(_TERMS, 0, -1)[:, None] * angles)
    series: Floats = (waves * (_L**2 + t**2) * np.exp(-(t**2))).sum(axis=1) / (4 * _TERMS)
    return series


_POLYNOMIAL = _coefficients()
_INTEGRATED = _POLYNOMIAL / np.arange(_TERMS, 0, -1)


@kernel
def _pole_and_ratio(distance: float, sigma: float, gamma: float) -> tuple[complex, complex]:
    """``1 / (L - iz)`` and Z."""
    real, imaginary = _L + gamma / (math.sqrt(8) * sigma), distance / (math.sqrt(2) * sigma)
    pole = complex(real, imaginary) * (1 / (real * real + imaginary * imaginary))
    return pole, 2 * _L * pole - 1


@kernel
def voigt_density(distance: float, sigma: float, gamma: float) -> float:
    """A Gaussian convolved with a Breit-Wigner of full width ``gamma``."""
    pole, ratio = _pole_and_ratio(distance, sigma, gamma)
    series = 0j
    for term in range(_TERMS):
        series = series * ratio + _POLYNOMIAL[term]
    faddeeva = pole * (2 * series * pole + 1 / _ROOT_PI)
    return _without_noise(faddeeva.real, gamma) / (math.sqrt(2) * _ROOT_PI * sigma)


@kernel
def voigt_tail(distance: float, sigma: float, gamma: float) -> float:
    """The area further than ``distance`` from the centre, on one side."""
    pole, ratio = _pole_and_ratio(distance, sigma, gamma)
    series = 0j
    for term in range(_TERMS):
        series = (series + _INTEGRATED[term]) * ratio
    area = math.atan2(pole.real, pole.imag) / math.pi - series.imag / (_L * _ROOT_PI)
    return _without_noise(area, gamma)


@kernel
def _without_noise(value: float, gamma: float) -> float:
    """A derivative at gamma = 0 looks below it, where the tails really are negative."""
    return max(value, 0.0) if gamma >= 0 else value
