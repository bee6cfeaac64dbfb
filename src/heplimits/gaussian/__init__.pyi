from .intervals import METHODS as METHODS
from .intervals import coverage as coverage
from .intervals import interval as interval
from .intervals import posterior as posterior
from .samples import goodness_of_fit_interval as goodness_of_fit_interval
from .samples import mean_interval as mean_interval
from .samples import sigma_interval as sigma_interval
