"""The main methods side by side, for one count."""

from collections.abc import Mapping, Sequence
from typing import Any

from heplimits.errors import InputError
from heplimits.onedim.credible import CREDIBLE_METHODS, Prior
from heplimits.onedim.results import Interval, interval_text
from heplimits.poisson.experiment import one_count, one_experiment
from heplimits.poisson.intervals import interval
from heplimits.poisson.methods import DEFAULT_METHOD, METHODS
from heplimits.results.base import Result
from heplimits.results.rounding import percent
from heplimits.results.summary import Summary, Table

_MAIN_METHODS = (DEFAULT_METHOD, "central", "upper", "cls", "profile", "bayes", "bayes-upper")


class Comparison(Result):
    """The intervals of several ``methods``. Its JSON form has the first at the top level too."""

    count: int
    background: float
    efficiency: float
    methods: Mapping[str, Interval]

    def json_fields(self) -> dict[str, Any]:
        return {**next(iter(self.methods.values())).json_fields(), **super().json_fields()}

    def summary(self) -> Summary:
        found = list(self.methods.values())
        title = (
            f"{percent(found[0].cl)} intervals for the signal, "
            f"from {self.count} observed over a background of {self.background:.10g}"
        )
        if self.efficiency != 1:
            title += f", with efficiency {self.efficiency:g}"
        rows = [
            [one.method, interval_text(one.lower, one.upper, one.empty), METHODS[one.method]]
            for one in found
        ]
        priors = {f"Prior: {one.options['prior']}." for one in found if "prior" in one.options}
        notes = [*priors, "Choose the method before you look at the data, or none of them covers."]
        return Summary(title, [Table(rows, ["method", "interval", "meaning"])], notes)


def compare(
    count: float,
    *,
    background: float = 0.0,
    efficiency: float = 1.0,
    cl: float | None = None,
    prior: Prior | None = None,
    methods: Sequence[str] = _MAIN_METHODS,
) -> Comparison:
    """The :func:`interval` of each of ``methods`` for one count; Bayesian ones use ``prior``."""
    if isinstance(methods, str) or not methods:
        raise InputError(f"methods must be a list of one or more names, but got {methods!r}")
    count, (background, efficiency) = one_count(count), one_experiment(background, efficiency)
    intervals = {
        method: interval(
            count,
            background=background,
            efficiency=efficiency,
            method=method,
            cl=cl,
            prior=prior if method in CREDIBLE_METHODS else None,
        )
        for method in methods
    }
    return Comparison(
        count=int(count), background=background, efficiency=efficiency, methods=intervals
    )
