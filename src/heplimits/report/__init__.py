"""Results in the forms that get published: a page, LaTeX, CSV and HEPData. Nothing here fits."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
