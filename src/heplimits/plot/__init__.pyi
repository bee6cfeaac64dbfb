from .canvas import Drawing as Drawing
from .dispatch import draw as draw
from .points import errorbars as errorbars
from .spectra import fit as fit
