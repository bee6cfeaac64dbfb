"""The base class of every result."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, dataclass_transform

import numpy as np

from heplimits.results.summary import Summary, as_html, as_text


@dataclass_transform(frozen_default=True, kw_only_default=True, eq_default=False)
class Result(ABC):
    """A frozen record that prints well and has a JSON form. Subclasses are dataclasses."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, repr=False, eq=False)(cls)

    @abstractmethod
    def summary(self) -> Summary:
        """What to show of this result."""

    def json_fields(self) -> dict[str, Any]:
        """What goes into the JSON form: by default, the fields not declared ``repr=False``."""
        return {item.name: getattr(self, item.name) for item in fields(self) if item.repr}  # type: ignore[arg-type]

    def to_dict(self) -> dict[str, Any]:
        """The result as plain JSON types. An infinite number becomes ``None``."""
        return {name: _plain(value) for name, value in self.json_fields().items()}

    def __repr__(self) -> str:
        return as_text(self.summary())

    def _repr_html_(self) -> str:
        return as_html(self.summary())


def _plain(value: Any) -> Any:
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and math.isinf(value) else value
