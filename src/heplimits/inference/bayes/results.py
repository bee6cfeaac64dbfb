"""Credible limits and intervals, which keep their marginal likelihood for other priors."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from heplimits.arrays import Floats
from heplimits.inference.bayes.bands import expected_limits
from heplimits.inference.bayes.marginal import Marginal
from heplimits.inference.bayes.priors import PriorChoice, Range, choose_prior
from heplimits.inference.bayes.table import ImproperPosteriorError
from heplimits.inference.results import band_rows, range_notes
from heplimits.onedim.credible import drawn
from heplimits.onedim.results import Posterior, interval_text, set_of
from heplimits.results.base import Result
from heplimits.results.rounding import number, percent, with_error
from heplimits.results.summary import Summary, Table

_COMPARED_PRIORS = ("flat", "1/sqrt", "sqrt")
_KINDS = {"bayes": "shortest", "bayes-central": "central", "bayes-upper": "upper"}


class Credible(Result):
    """What credible limits and intervals have in common."""

    parameter: str
    cl: float
    method: str
    prior: str
    """Its name and range, such as ``"flat on [0, inf)"``."""
    calculator: str
    """How the nuisance parameters were integrated out: ``"quadrature"`` or ``"hmc"``."""
    seed: int | None
    """None where no random numbers were used."""
    notes: tuple[str, ...]
    marginal: Marginal = field(repr=False)

    @classmethod
    @abstractmethod
    def of(cls, marginal: Marginal) -> Self:
        """The result that a marginal posterior gives."""

    @abstractmethod
    def brief(self) -> str:
        """The result in one cell of a table."""

    @cached_property
    def posterior(self) -> Posterior:
        """The marginal posterior as a curve, with this result as its ``interval``."""
        table = self.marginal.table
        floor = float(table.quantile(1e-12)) if table.points[0] < 0 else float(table.points[0])
        pieces = np.maximum(_pieces(self.marginal), floor)
        region = set_of(pieces, cl=self.cl, method=self.method, options={"prior": self.prior})
        return drawn(replace(table, points=table.points - floor), region, None, floor=floor)

    def with_prior(self, prior: PriorChoice, *, prior_range: Range | None = None) -> Self:
        """The result for another prior, by default on the same range.

        The integration is reused, unless the new prior moves the posterior to where it was coarse.
        """
        marginal = self.marginal
        stated = marginal.prior.stated if prior_range is None else prior_range
        return self.of(marginal.under(choose_prior(marginal.model, marginal.index, prior, stated)))

    def across_priors(
        self,
        priors: Sequence[PriorChoice] = _COMPARED_PRIORS,
        *,
        prior_range: Range | None = None,
    ) -> "PriorComparison":
        """This result, then those for other ``priors``, as by `with_prior`."""
        results, failures = [self], []
        for prior in [priors] if isinstance(priors, str) else priors:
            try:
                results.append(self.with_prior(prior, prior_range=prior_range))
            except ImproperPosteriorError as error:
                failures.append(f"Left out: {error}.")
        others = (one for one in results[1:] if one.prior != self.prior or "user-" in one.prior)
        return PriorComparison(results=(self, *others), notes=tuple(failures))

    def _shown(self, value: float, error: float) -> str:
        return with_error(value, error if self.seed is not None else 0.0)


class CredibleLimit(Credible):
    """The value of the POI below which the posterior probability is ``cl``."""

    observed: float
    observed_error: float
    """The Monte Carlo error, or an estimate of the error of the quadrature."""

    @classmethod
    def of(cls, marginal: Marginal) -> Self:
        common: dict[str, Any] = _common_fields(marginal) | {"method": "bayes"}
        return cls(observed=marginal.ends.item(), observed_error=marginal.errors.item(), **common)

    @property
    def poi(self) -> str:
        return self.parameter

    @cached_property
    def expected(self) -> tuple[float, ...]:
        """For background alone, from -2 to +2 sigma. The first use takes five integrations."""
        return expected_limits(self.marginal)

    def brief(self) -> str:
        return self._shown(self.observed, self.observed_error)

    def json_fields(self) -> dict[str, Any]:
        return {"poi": self.poi, **super().json_fields(), "expected": self.expected}

    def summary(self) -> Summary:
        title = f"{percent(self.cl)} upper limit on {self.poi} (Bayes, {self.calculator})"
        rows = [("observed", self.brief()), *band_rows(0.0, None, self.expected)[1:]]
        return Summary(title, [Table([*rows, ("prior", self.prior)])], self.notes)


class CredibleInterval(Credible):
    """A region that holds the posterior probability ``cl``, from ``lower`` to ``upper``."""

    lower: float
    upper: float
    lower_error: float
    upper_error: float
    pieces: Floats
    """Rows of (start, end). A shortest region has several if the posterior has several peaks."""
    mode: float
    median: float

    @classmethod
    def of(cls, marginal: Marginal) -> Self:
        pieces = _pieces(marginal)
        return cls(
            lower=float(pieces[0, 0]),
            upper=float(pieces[-1, 1]),
            lower_error=0.0 if marginal.goal.is_limit else float(marginal.errors[0]),
            upper_error=float(marginal.errors[-1]),
            pieces=pieces,
            mode=marginal.table.mode(),
            median=float(marginal.table.quantile(0.5)),
            **_common_fields(marginal),
        )

    @property
    def observed_error(self) -> float:
        """The larger error of the two ends."""
        return max(self.lower_error, self.upper_error)

    def contains(self, value: Any) -> Any:
        """Whether ``value`` lies in one of the pieces, ends included."""
        return set_of(self.pieces, cl=self.cl, method=self.method).contains(value)

    def brief(self) -> str:
        return " and ".join(interval_text(*piece) for piece in self.pieces)

    def summary(self) -> Summary:
        how = f"Bayes, {_KINDS[self.method]}, {self.calculator}"
        rows = [
            ("mode", number(self.mode)),
            ("median", number(self.median)),
            ("lower", self._shown(self.lower, self.lower_error)),
            ("upper", self._shown(self.upper, self.upper_error)),
            *[("pieces", self.brief())] * (len(self.pieces) > 1),
            ("prior", self.prior),
        ]
        title = f"{percent(self.cl)} interval on {self.parameter} ({how})"
        return Summary(title, [Table(rows)], self.notes)


class PriorComparison(Result):
    """One limit or interval under several priors."""

    results: tuple[Credible, ...]
    notes: tuple[str, ...]

    def json_fields(self) -> dict[str, Any]:
        # Without the expected limits, which would take five integrations for each prior.
        return {"results": [Result.json_fields(one) for one in self.results], "notes": self.notes}

    def summary(self) -> Summary:
        first = self.results[0]
        what = "upper limit" if isinstance(first, CredibleLimit) else "interval"
        table = Table([(one.prior, one.brief()) for one in self.results], ("prior", what))
        return Summary(f"{percent(first.cl)} {what} on {first.parameter}", [table], self.notes)


def _pieces(marginal: Marginal) -> Floats:
    goal = marginal.goal
    if goal.is_limit:
        return np.array([[marginal.prior.low, marginal.ends[-1]]])
    ends = marginal.table.pieces(goal.method, goal.cl).ravel()
    # A gap far below the precision is a flaw of the integration at one node.
    is_gap = ends[2::2] - ends[1:-1:2] > 0.2 * goal.precision * np.diff(ends)[::2].sum()
    kept: Floats = ends[np.r_[True, is_gap.repeat(2), True]]
    return kept.reshape(-1, 2)


def prior_notes(marginal: Marginal) -> tuple[str, ...]:
    """What a user may not expect of the prior on the POI."""
    model, prior, logs = marginal.model, marginal.prior, marginal.curve.logs
    if not model.has_poi:
        return ()
    poi = model.parameters.index(str(model.poi))
    lower, upper = (bound.item(poi) for bound in model.parameters.bounds)
    if poi != marginal.index:
        return (f"The prior of {model.poi} is flat from {lower:g} up.",) * (lower < upper)
    notes = []
    if prior.stated is None and lower < prior.low == 0 and logs[0] > logs[1:].max():
        notes.append(f"The data favour {model.poi} <= 0, where the prior is 0; see prior_range.")
    if prior.high == upper < np.inf:
        notes.append(f"The prior ends at the hard bound of {model.poi}, {upper:g}.")
    return tuple(notes)


def _common_fields(marginal: Marginal) -> dict[str, Any]:
    model, index, prior = marginal.model, marginal.index, marginal.prior
    notes = marginal.cut.notes + range_notes(model, marginal.ends[-1], index=index)
    return {
        "parameter": model.parameters.names[index],
        "cl": marginal.goal.cl,
        "method": marginal.goal.method,
        "prior": str(prior),
        "calculator": marginal.calculator,
        "seed": None if marginal.sampled is None else marginal.run.seed,
        "notes": notes + prior_notes(marginal),
        "marginal": marginal,
    }
