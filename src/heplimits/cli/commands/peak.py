"""``heplimits peak``."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import click
from click.core import ParameterSource

import heplimits as hl
from heplimits.cli.job_options import method_options
from heplimits.cli.options import Command, assignments, combined, number_list
from heplimits.cli.output import shows_result
from heplimits.inference.fit import FitResult
from heplimits.models.peak.base import PeakModel
from heplimits.results.base import Result

_MODEL_KEYWORDS = (
    *("degree", "range", "mask", "flow", "likelihood", "errors"),
    *("initial", "fixed", "bounds", "constraints", "poi"),
)
_FUNCTIONS = {"limit": "upper_limit", "interval": "interval", "significance": "significance"}
_KEYWORDS = {
    "limit": ("cl", "method", "statistic", "prior", "prior_range"),
    "interval": ("cl", "method", "parameter", "prior", "prior_range"),
    "significance": ("expected_poi",),
    "scan": ("cl", "masses", "resolution", "parameter", "limits", "global_method", "global_toys"),
}
"""What can be asked for, and the options of each besides those for the effort."""
_HARMLESS_KEYWORDS = ("seed", "workers", "progress")
_EFFORT_KEYWORDS = (
    *_HARMLESS_KEYWORDS,
    "calculator",
    "toys",
    "precision",
    "scheduler",
    "checkpoint",
)


def _named_pairs(
    _: click.Context, __: click.Parameter, items: tuple[str, ...]
) -> dict[str, tuple[float | None, float | None]]:
    """The callback of an option given as ``NAME=A,B``. An end that is left out is None."""
    pairs = {}
    try:
        for name, text in (item.rsplit("=", 1) for item in items):
            first, second = (float(part) if part else None for part in text.split(","))
            pairs[name] = first, second
    except ValueError:
        raise click.BadParameter("expected NAME=A,B, with two numbers") from None
    return pairs


def _by_name(flag: str, name: str, value: str, text: str) -> Any:
    callback = _named_pairs if "," in value else assignments
    return click.option(
        flag, name, multiple=True, metavar=f"NAME={value}", callback=callback, help=text
    )


def _shapes(flag: str, default: str, others: str) -> Any:
    text = f"Or {others}, a histogram as a template, or none. Repeat it for several."
    return click.option(flag, multiple=True, default=[default], show_default=True, help=text)


_model_options: Command = combined(
    click.argument("histogram"),
    _shapes(
        "--signal",
        "gaussian",
        "double-gaussian, crystal-ball, crystal-ball-high, double-crystal-ball, breit-wigner, "
        "voigt",
    ),
    _shapes("--background", "linear", "constant, polynomial, exponential, power-law, argus"),
    click.option("--degree", type=int, help="Of the polynomial.  [default: 2]"),
    click.option("--range", nargs=2, type=float, metavar="LOW HIGH", help="The fit range."),
    click.option(
        "--mask", nargs=2, type=float, multiple=True, metavar="LOW HIGH", help="Leave this out."
    ),
    click.option("--flow", default="drop", show_default=True, help="Or fold the flow bins in."),
    click.option("--likelihood", default="poisson", show_default=True, help="Or least-squares."),
    click.option("--errors", type=float, help="For least squares: the error of every bin."),
    _by_name("--initial", "initial", "VALUE", "A start value."),
    _by_name("--fixed", "fixed", "VALUE", "Hold a parameter at a value."),
    _by_name("--bounds", "bounds", "LOW,HIGH", "Keep a parameter between bounds."),
    _by_name("--constraints", "constraints", "VALUE,SIGMA", "Add a Gaussian constraint."),
    click.option("--poi", metavar="NAME", help="Another parameter of interest than yield."),
)

_scan_options: Command = combined(
    click.option("--masses", callback=number_list, help="To scan, with commas between them."),
    click.option("--resolution", type=float, help="To scan with sigma at this part of the mass."),
    click.option("--limits/--no-limits", default=True, help="Whether a scan sets limits."),
    click.option(
        "--global-method", default="auto", show_default=True, help="Or toys, upcrossings."
    ),
    click.option("--global-toys", default=500, show_default=True, help="Toys to scan."),
)


class PeakResults(FitResult):
    """A fit, with the other results that were asked for. Its plot is that of the fit."""

    others: Mapping[str, Result]

    def json_fields(self) -> dict[str, Any]:
        return super().json_fields() | dict(self.others)

    def __repr__(self) -> str:
        return "\n\n".join([super().__repr__(), *map(repr, self.others.values())])


@click.command("peak")
@shows_result
@_model_options
@click.option("--minos", multiple=True, metavar="NAME", help="Add a MINOS interval to the fit.")
@click.option("--limit", is_flag=True, help="Add the upper limit on the POI.")
@click.option("--interval", is_flag=True, help="Add an interval on the POI.")
@click.option("--significance", is_flag=True, help="Add the significance of the peak.")
@click.option("--scan", is_flag=True, help="Give limits and p-values against mass, not a fit.")
@click.option(
    "--cl",
    type=float,
    help="Of the limits or the interval; else of MINOS.  [default: 0.95 for limits, else 0.6827]",
)
@click.option(
    "--method",
    help="Of the limit: cls, clsb or bayes. Of the interval: profile, feldman-cousins, bayes, "
    "bayes-central or bayes-upper.  [default: the first]",
)
@click.option("--statistic", help="Of the limit: qtilde or q.  [default: qtilde]")
@click.option("--parameter", metavar="NAME", help="Another parameter for the interval or scan.")
@click.option("--expected-poi", type=float, help="The yield for an expected significance.")
@_scan_options
@method_options
def command(
    *,
    histogram: str,
    signal: tuple[str, ...],
    background: tuple[str, ...],
    minos: tuple[str, ...],
    **options: Any,
) -> Result:
    """Fit a peak in HISTOGRAM, which is FILE.root:NAME or a CSV file of low, high and count."""
    options["scan"] |= options["masses"] is not None or options["resolution"] is not None
    tasks = [task for task in _KEYWORDS if options.pop(task)]
    if "scan" in tasks and (minos or len(tasks) > 1):
        raise click.UsageError("a scan goes with no --minos, --limit, --interval or --significance")
    settings = {name: options.pop(name) for name in _MODEL_KEYWORDS}
    keywords = _share_out(options, tasks)
    model = hl.peak_model(
        histogram,
        signal=[name for name in signal if name != "none"],
        background=[name for name in background if name != "none"],
        **settings,
    )
    if "scan" in tasks:
        return _scan(model, **keywords["scan"])
    best = hl.fit(model, minos=minos, **keywords["fit"])
    return PeakResults(
        **{item.name: getattr(best, item.name) for item in fields(FitResult)},
        others={task: getattr(hl, _FUNCTIONS[task])(model, **keywords[task]) for task in tasks},
    )


def _share_out(options: Mapping[str, Any], tasks: Sequence[str]) -> dict[str, dict[str, Any]]:
    """For each task and for the fit, its keywords among the options that the user gave."""
    context = click.get_current_context()
    given = {
        name: value
        for name, value in options.items()
        if context.get_parameter_source(name) is not ParameterSource.DEFAULT
    }
    names = {task: {*_KEYWORDS[task], *_EFFORT_KEYWORDS} for task in tasks}
    names["fit"] = set() if any("cl" in own for own in names.values()) else {"cl"}
    for name in given.keys() - set().union(*names.values(), _HARMLESS_KEYWORDS):
        takers = [task for task, own in _KEYWORDS.items() if name in (*own, *_EFFORT_KEYWORDS)]
        raise click.UsageError(f"--{name.replace('_', '-')} goes with --{' or --'.join(takers)}")
    if "checkpoint" in given and len(tasks) > 1:
        raise click.UsageError("a checkpoint holds one job: a limit, an interval or a significance")
    return {task: {name: given[name] for name in own & given.keys()} for task, own in names.items()}


def _scan(model: PeakModel, *, resolution: float | None = None, **keywords: Any) -> Result:
    if resolution is not None:
        keywords["fixed"] = {str(model.poi).replace("yield", "sigma"): lambda x: resolution * x}
    return hl.mass_scan(model, **keywords)
