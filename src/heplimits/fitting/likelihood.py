"""A likelihood that threads can share and that can be sent to other processes."""

import threading
from collections.abc import Callable
from typing import Any

from heplimits.fitting.engine import Engine
from heplimits.fitting.structure import Structure


class Likelihood:
    """A structure, and a picklable recipe for the engine that each thread makes for itself."""

    def __init__(self, structure: Structure, new_engine: Callable[[Structure], Engine]) -> None:
        self.structure, self.new_engine = structure, new_engine
        self._local = threading.local()

    @property
    def engine(self) -> Engine:
        """This thread's engine."""
        engine: Engine
        try:
            engine = self._local.engine
        except AttributeError:
            engine = self._local.engine = self.new_engine(self.structure)
        return engine

    def __reduce__(self) -> tuple[Any, ...]:
        return Likelihood, (self.structure, self.new_engine)
