"""``heplimits peak``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.job_options import calculator_options
from heplimits.cli.options import Command, assignments, combined, number_list
from heplimits.cli.output import shows_result
from heplimits.results.base import Result

_MODEL_KEYWORDS = (
    *("degree", "range", "mask", "flow", "likelihood", "errors"),
    *("initial", "fixed", "bounds", "constraints", "poi"),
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


@click.command("peak")
@shows_result
@_model_options
@click.option("--minos", multiple=True, metavar="NAME", help="Add a MINOS interval to the fit.")
@click.option("--limit", is_flag=True, help="Give the upper limit on the yield, not the fit.")
@click.option("--significance", is_flag=True, help="Give the significance of the peak.")
@click.option("--scan", is_flag=True, help="Give limits and p-values against mass.")
@click.option("--cl", type=float, help="The level.  [default: 0.95 for limits, 0.6827 for MINOS]")
@click.option("--method", default="cls", show_default=True, help="Of a limit: or clsb, bayes.")
@click.option("--expected-poi", type=float, help="The yield for an expected significance.")
@_scan_options
@calculator_options
def command(
    *,
    histogram: str,
    signal: tuple[str, ...],
    background: tuple[str, ...],
    limit: bool,
    significance: bool,
    scan: bool,
    minos: tuple[str, ...],
    cl: float | None,
    method: str,
    expected_poi: float | None,
    masses: list[float] | None,
    resolution: float | None,
    limits: bool,
    global_method: str,
    global_toys: int,
    **options: Any,
) -> Result:
    """Fit a peak in HISTOGRAM, which is FILE.root:NAME or a CSV file of low, high and count."""
    scan = scan or masses is not None or resolution is not None
    if limit + significance + scan + bool(minos) > 1:
        raise click.UsageError("give only one of --minos, --limit, --significance and --scan")
    if (method != "cls" and not limit) or (expected_poi is not None and not significance):
        raise click.UsageError("--method goes with --limit, and --expected-poi with --significance")
    model = hl.peak_model(
        histogram,
        signal=[name for name in signal if name != "none"],
        background=[name for name in background if name != "none"],
        **{name: options.pop(name) for name in _MODEL_KEYWORDS},
    )
    level: dict[str, Any] = {} if cl is None else {"cl": cl}
    if limit:
        return hl.upper_limit(model, method=method, **level, **options)
    if significance:
        return hl.significance(model, expected_poi=expected_poi, **options)
    if not scan:
        return hl.fit(model, minos=minos, **level)
    sigma = str(model.poi).replace("yield", "sigma")
    return hl.mass_scan(
        model,
        masses,
        fixed=None if resolution is None else {sigma: lambda mass: resolution * mass},
        limits=limits,
        global_method=global_method,
        global_toys=global_toys,
        **level,
        **options,
    )
