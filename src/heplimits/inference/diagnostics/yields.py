"""Yield tables before and after a fit, to all channels or to control channels alone."""

from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from typing import Any

import numpy as np

from heplimits.errors import InputError, as_names
from heplimits.inference.fit import FitResult, fit
from heplimits.inference.prediction import Prediction, Yields, prediction
from heplimits.models.base import Model, check_model
from heplimits.models.binned import BinnedModel
from heplimits.results.base import Result
from heplimits.results.rounding import with_error
from heplimits.results.summary import Summary, Table

_COLUMNS_PER_TABLE = 5


class YieldsResult(Result):
    """The yields of each sample and their total, with correlated errors."""

    before: Prediction
    after: Prediction
    control_channels: tuple[str, ...]
    """The only channels that were fitted, if not all were."""
    notes: tuple[str, ...] = ()
    fit: FitResult = field(repr=False)
    per_bin: bool = field(repr=False)
    """Whether the tables have a column for each bin, rather than for each channel."""

    @property
    def sample_names(self) -> list[str]:
        """The samples of all channels."""
        return list(dict.fromkeys(name for found in self.after.samples.values() for name in found))

    def json_fields(self) -> dict[str, Any]:
        stages = {"before": self.before, "after": self.after}
        channels = {name: stage.json_fields()["channels"] for name, stage in stages.items()}
        return super().json_fields() | channels

    def summary(self) -> Summary:
        tables = [*self._tables("before the fit", self.before)]
        tables += self._tables("after the fit", self.after)
        return Summary("Yields", tables, self.notes)

    def _tables(self, stage: str, found: Prediction) -> Iterator[Table]:
        names, columns = self.sample_names, []
        for channel, counts in found.model.observed.items():
            parts = [*map(found.samples[channel].get, names), found.totals[channel]]
            for b in range(len(counts)) if self.per_bin and len(counts) > 1 else [None]:
                title = channel if b is None else f"{channel} [{b}]"
                observed = f"{counts.sum() if b is None else counts[b]:.7g}"
                columns.append([title, *(_cell(part, b) for part in parts), observed])
        for first in range(0, len(columns), _COLUMNS_PER_TABLE):
            shown = columns[first : first + _COLUMNS_PER_TABLE]
            header, *rows = zip([stage, *names, "total", "observed"], *shown, strict=True)
            yield Table([row for row in rows if any(row[1:])], header)


def yields(
    model: Model, *, control_channels: Sequence[str] = (), per_bin: bool = False
) -> YieldsResult:
    """The yields before and after the fit, with errors from ``J V J^T``, as in `prediction`.

    Args:
        model: A model with bins.
        control_channels: Fit these channels alone, and predict the others. This is a
            background-only fit: the POI is held at 0, unless the model fixes it elsewhere.
        per_bin: Show a column for each bin. The result holds both forms in any case.
    """
    check_model(model)
    if not isinstance(model, BinnedModel):
        raise InputError("only a model with bins has yields")
    chosen = as_names(control_channels, "control_channels")
    result = _control_fit(model, chosen) if chosen else fit(model)
    notes = []
    if model.poi and model.has_poi:
        before, after = model.vector()[model.parameters.index(model.poi)], result.values[model.poi]
        after_text = with_error(after, result.errors[model.poi])
        notes.append(f"{model.poi} is {before:g} before the fit, and {after_text} after it.")
    if chosen:
        notes.append(f"The fit is to {', '.join(chosen)} alone; the other channels are predicted.")
    return YieldsResult(
        before=prediction(model),
        after=replace(prediction(result), model=model),
        control_channels=chosen,
        notes=(*notes, *result.notes),
        fit=result,
        per_bin=per_bin,
    )


def _control_fit(model: BinnedModel, channels: Sequence[str]) -> FitResult:
    parameters, control = model.parameters, model.only_channels(channels)
    if model.poi and model.has_poi and not parameters.fixed[parameters.index(model.poi)]:
        control = control.with_parameters(fixed={model.poi: 0.0})
    result = fit(control)
    if not result.valid:
        predicted = model.is_observed & ~control.is_observed
        matters = model.jacobian(result.minimum.values)[predicted].any(axis=0)
        for index in np.flatnonzero(matters & np.isinf(result.errors.array)):
            raise InputError(
                f"the control channels do not determine {parameters.names[index]!r}, on which "
                "the other channels depend; fix it, or fit a channel that measures it"
            )
    return result


def _cell(found: Yields | None, b: int | None) -> str:
    if found is None:
        return ""
    if b is None:
        return with_error(found.sum, found.sum_error)
    return with_error(found.values.item(b), found.errors.item(b))
