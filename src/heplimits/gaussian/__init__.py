"""Intervals for a Gaussian measurement near a physical boundary, and for Gaussian samples."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
