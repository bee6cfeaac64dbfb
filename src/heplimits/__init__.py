"""Limits, intervals and peak fits for particle physics: right by default, and fast."""

import lazy_loader

# The public names are listed in __init__.pyi. Each is imported on first use, so that a count
# never pays for numba, nor a fit for matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
