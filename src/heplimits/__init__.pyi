from . import distribution as distribution
from . import gaussian as gaussian
from . import poisson as poisson
from .errors import ComputationError as ComputationError
from .errors import Error as Error
from .errors import InputError as InputError
from .levels import ONE_SIGMA as ONE_SIGMA
