"""Everything that a search reports about one model, gathered in one result."""

import hashlib
import os
import platform
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import field
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from heplimits.errors import Error, InputError, as_mapping, as_names, check_choice
from heplimits.files import PathLike
from heplimits.inference import hypotests
from heplimits.inference.bayes.priors import PriorChoice, Range
from heplimits.inference.calculators.settings import checked_settings
from heplimits.inference.diagnostics.breakdown import BreakdownResult, Groups, breakdown
from heplimits.inference.diagnostics.correlations import CorrelationsResult, correlations
from heplimits.inference.diagnostics.impacts import ImpactsResult, impacts
from heplimits.inference.diagnostics.inspection import InspectionResult, inspect
from heplimits.inference.diagnostics.pulls import PullsResult, pulls
from heplimits.inference.diagnostics.yields import YieldsResult, yields
from heplimits.inference.fit import FitResult, fit
from heplimits.inference.goodness import GoodnessResult, goodness_of_fit
from heplimits.inference.results import SignificanceResult
from heplimits.jobs.settings import DEFAULT_SEED, Resources
from heplimits.levels import BAND_SIGMAS, check_level
from heplimits.models.base import Model
from heplimits.models.histfactory.model import WorkspaceModel
from heplimits.models.workspace.documents import read_document
from heplimits.models.workspace.patchsets import digest
from heplimits.results.base import Result
from heplimits.results.rounding import measured, number, percent, with_interval
from heplimits.results.summary import Summary, Table

T = TypeVar("T")

METHODS = {"cls": "CLs", "clsb": "CLs+b", "bayes": "Bayes"}

_MOST_PARAMETERS_REFITTED = 1000
_BAYESIAN_OPTIONS = ("precision", "seed", "workers", "progress")
_PACKAGES = ("heplimits", "numpy", "scipy", "numba", "iminuit")


class Input(NamedTuple):
    """A file that the model came from."""

    name: str
    sha256: str
    """Of its bytes."""
    content_digest: str | None
    """Of its JSON, as ``pyhf digest`` gives it, which does not depend on layout or compression."""


class AnalysisResult(Result):
    """The results for one model. One that could not be had is None, and is in ``failures``."""

    fit: FitResult
    goodness: GoodnessResult | None
    significance: SignificanceResult | None
    limits: Mapping[str, Any]
    """By method and calculator, in words."""
    yields: YieldsResult | None
    pulls: PullsResult
    correlations: CorrelationsResult
    impacts: ImpactsResult | None
    breakdown: BreakdownResult | None
    inspection: InspectionResult | None
    failures: Mapping[str, str]
    """For each part that is missing, the reason."""
    inputs: Sequence[Input]
    model_digest: str
    versions: Mapping[str, str]
    settings: Mapping[str, Any]
    cl: float = field(repr=False)

    def json_fields(self) -> dict[str, Any]:
        return super().json_fields() | {"inputs": [item._asdict() for item in self.inputs]}

    def summary(self) -> Summary:
        _, tables, notes = self.limits_summary()
        tables = [table for table in (Table(self.headlines()), *tables) if table.rows]
        return Summary("Analysis", tables, [*notes, *self.warnings()])

    def warnings(self) -> list[str]:
        """What a reader must know before any number. Parts that failed alike share a line."""
        is_blind = self.settings.get("asimov") is not None
        lines = ["These results are for Asimov data, not for the observed counts."] * is_blind
        for reason in dict.fromkeys(self.failures.values()):
            parts = [part for part in self.failures if self.failures[part] == reason]
            lines.append(f"No {', no '.join(parts)}: {reason}")
        return lines

    def headlines(self) -> list[tuple[str, str]]:
        """The few numbers that a reader looks for first."""
        rows = []
        for name, found in self.fit.minos.items():
            text = with_interval(found.best_fit, found.lower, found.upper)
            at_bound = found.at_lower_bound or found.at_upper_bound
            rows.append((f"best fit of {name}", text + " (reaches a bound)" * at_bound))
        for label, limit in list(self.limits.items())[:1]:
            rows.append((f"{percent(self.cl)} limit ({label})", _observed(limit)))
        if (found_z := self.significance) is not None:
            text = f"{found_z.observed:z.2f} sigma"
            rows.append(("significance", "above " * found_z.is_bound + text))
        if (goodness := self.goodness) is not None:
            relation = "<" if goodness.is_bound else "="
            rows.append(("goodness of fit", f"p {relation} {number(goodness.p_value, 2)}"))
        return rows

    def limits_summary(self) -> Summary:
        """The limit by each method, side by side."""
        rows = [
            [label, _observed(limit), *map(number, limit.expected)]
            for label, limit in self.limits.items()
        ]
        header = [f"{n:+.0f} sigma" if n else "expected" for n in BAND_SIGMAS]
        tables = [Table(rows, ["method", "observed", *header])] if rows else []
        notes = dict.fromkeys(
            note for limit in self.limits.values() for note in limit.summary().notes
        )
        return Summary(f"{percent(self.cl)} upper limits on {self.fit.model.poi}", tables, [*notes])


def analyse(
    model: Model,
    *,
    cl: float = 0.95,
    methods: Sequence[str] = tuple(METHODS),
    groups: Groups | None = None,
    control_channels: Sequence[str] = (),
    prior: PriorChoice | None = None,
    prior_range: Range | None = None,
    calculator: str = "auto",
    toys: int | None = None,
    precision: float | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    client: Any = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
    inputs: Sequence[PathLike] = (),
    context: Mapping[str, Any] | None = None,
) -> AnalysisResult:
    """The fit, its diagnostics, the significance and the limits, for `report.html`.

    Only the fit must succeed. If another part fails, the result says why and has the rest.

    Args:
        model: Any model.
        cl: The level of the limits.
        methods: The methods of `upper_limit` to compare. Where CLs does not come from the
            asymptotic formulae, their limit is given too.
        groups: As in `breakdown`.
        control_channels: As in `yields`.
        prior: This and the options up to ``progress`` are as in `upper_limit`, and each part has
            the result that it would have alone.
        checkpoint: Each part that draws toys keeps a file of this name, with its own ending.
        inputs: The files that the model came from, whose digests are recorded.
        context: Further settings to record, such as how the model was loaded.
    """
    methods = as_names(methods, "methods")
    context = as_mapping(context, "context")
    inputs = [inputs] if isinstance(inputs, str | os.PathLike) else inputs or ()
    for method in methods:
        check_choice("method", method, METHODS)
    cl, resources = check_level(cl), Resources(workers, client, scheduler, checkpoint, progress)
    checked_settings(calculator, toys, precision, seed, resources)
    settings = {"calculator": calculator, "toys": toys, "precision": precision, "seed": seed}
    priors = {"prior": prior, "prior_range": prior_range}
    parts = _Parts(model, settings | resources._asdict(), failures={})
    attempt, fitted = parts.attempt, fit(model)
    ranking, split, significance, limits = None, None, None, {}
    how = "covariance" if len(model.parameters) > _MOST_PARAMETERS_REFITTED else "refit"
    tables = attempt(
        "yields",
        partial(yields, model, control_channels=control_channels),
        is_asked=bool(control_channels),
    )
    if attempt("limit, significance or impacts", lambda: model.poi_index) is not None:
        fitted = attempt("MINOS interval", partial(fit, model, minos=[str(model.poi)])) or fitted
        split = attempt(
            "split of the uncertainty",
            partial(breakdown, model, groups=groups),
            is_asked=bool(groups),
        )
        rank = partial(impacts, model, method=how, workers=workers, progress=progress)
        ranking = attempt("impacts", rank)
        limits = dict(item for method in methods for item in parts.limits(method, cl, priors))
        significance = parts.significance()
    return AnalysisResult(
        fit=fitted,
        goodness=parts.goodness(),
        significance=significance,
        limits=limits,
        yields=tables,
        pulls=pulls(fitted),
        correlations=correlations(fitted),
        impacts=ranking,
        breakdown=split,
        inspection=inspect(model) if isinstance(model, WorkspaceModel) else None,
        failures=parts.failures,
        inputs=[_describe(Path(path)) for path in inputs if Path(path).is_file()],
        model_digest=model.digest(),
        versions={name: metadata.version(name) for name in _PACKAGES}
        | {"Python": platform.python_version()},
        settings={**context, "cl": cl, "methods": list(methods), **settings}
        | {"groups": groups or None, "control_channels": control_channels or None},
        cl=cl,
    )


class _Parts(NamedTuple):
    """Computes the parts that may fail, and gives each the options that apply to it."""

    model: Model
    options: Mapping[str, Any]
    failures: dict[str, str]

    def attempt(self, part: str, compute: Callable[[], T], *, is_asked: bool = False) -> T | None:
        """Record a failure and go on, unless it may be a mistake in an option that was given."""
        try:
            return compute()
        except Error as error:
            if is_asked and isinstance(error, InputError):
                raise
            self.failures[part] = str(error)
            return None

    def goodness(self) -> GoodnessResult | None:
        options = self._options("goodness")
        if options["calculator"] not in ("asymptotic", "toys"):
            options["calculator"] = "auto"
        return self.attempt("goodness of fit", partial(goodness_of_fit, self.model, **options))

    def significance(self) -> SignificanceResult | None:
        compute = partial(hypotests.significance, self.model, **self._options("significance"))
        return self.attempt("significance", compute, is_asked=self._has_fallible_options)

    def limits(
        self, method: str, cl: float, priors: Mapping[str, Any]
    ) -> Iterator[tuple[str, Any]]:
        """The limit by one method, with its label; for CLs, the asymptotic one too."""
        part = f"limit by {METHODS[method]}"
        limit: Callable[..., Any] = partial(_whole_limit, self.model, cl=cl, method=method)
        if method == "bayes":
            options = {name: self.options[name] for name in _BAYESIAN_OPTIONS}
            is_asked = any(value is not None for value in priors.values())
            if found := self.attempt(part, partial(limit, **priors, **options), is_asked=is_asked):
                yield f"Bayes, {found.prior}", found
            return
        compute = partial(limit, **self._options(method))
        if found := self.attempt(part, compute, is_asked=self._has_fallible_options):
            yield f"{METHODS[method]}, {found.calculator}", found
        if method == "cls" and found and found.calculator != "asymptotic":
            formulae = partial(limit, calculator="asymptotic")
            if found := self.attempt("asymptotic limit", formulae):
                yield "CLs, asymptotic", found

    @property
    def _has_fallible_options(self) -> bool:
        """Whether an option was given whose fault shows only once it is used."""
        names = "client", "scheduler", "checkpoint"
        is_given = any(self.options[name] is not None for name in names)
        return is_given or self.options["calculator"] in ("exact", "hybrid")

    def _options(self, ending: str) -> dict[str, Any]:
        path = self.options["checkpoint"]
        return {**self.options, "checkpoint": path and f"{os.fspath(path)}.{ending}"}


def _whole_limit(model: Model, **options: Any) -> Any:
    found = hypotests.upper_limit(model, **options)
    _ = found.expected  # A Bayesian limit finds these on first use, which may fail.
    return found


def _observed(limit: Any) -> str:
    """With its error only if that comes from random numbers."""
    error = limit.observed_error if limit.seed is not None else None
    return measured(limit.observed, error, "below" * getattr(limit, "is_bound", False))


def _describe(path: Path) -> Input:
    content_digest = None
    with suppress(InputError):  # An archive is not JSON.
        content_digest = digest(read_document(path, "input"))
    with path.open("rb") as stream:
        return Input(path.name, hashlib.file_digest(stream, "sha256").hexdigest(), content_digest)
