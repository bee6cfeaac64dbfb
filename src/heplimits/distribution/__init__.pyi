from .family import Family as Family
from .intervals import METHODS as METHODS
from .intervals import calibrated_ratio as calibrated_ratio
from .intervals import coverage as coverage
from .intervals import interval as interval
