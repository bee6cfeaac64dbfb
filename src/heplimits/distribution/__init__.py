"""Intervals and their coverage for one observation from any one-parameter distribution."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
