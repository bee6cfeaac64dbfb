"""``heplimits grid``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.job_options import calculator_option, resource_options, seed_option, toys_option
from heplimits.cli.options import level_option, source_options, statistic_option
from heplimits.cli.output import export_options, shows_result
from heplimits.results.base import Result


def _selection(_: click.Context, __: click.Parameter, items: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in item for item in items):
        raise click.BadParameter("expected LABEL=VALUE, such as mn1=60 or mn2-mn1=130")
    return {axis.strip(): value.strip() for axis, value in (item.split("=", 1) for item in items)}


@click.command("grid")
@shows_result
@export_options
@source_options
@click.argument("signals", metavar="[PATCHSET]", required=False)
@click.option(
    "--select",
    multiple=True,
    metavar="LABEL=VALUE",
    callback=_selection,
    help="Only these points, such as mn1=60 or mn2-mn1=130.",
)
@click.option("--test-poi", default=1.0, show_default=True, help="The value to test.")
@click.option("--limits", is_flag=True, help="Find each point's upper limit too.")
@level_option(0.95)
@click.option("--contour", is_flag=True, help="Add the exclusion contour to the output.")
@click.option("--x", metavar="LABEL", help="The contour's x: a label, or one like m1-m2.")
@click.option("--y", metavar="LABEL", help="Its y. By default, the first labels that vary.")
@click.option("--log-x", is_flag=True, help="Interpolate in the logarithm of x.")
@click.option("--log-y", is_flag=True, help="Interpolate in the logarithm of y.")
@statistic_option
@calculator_option
@toys_option
@click.option(
    "--precision",
    type=float,
    help="The relative Monte Carlo error of limits, and of CLs near a contour.  [default: 0.05]",
)
@seed_option
@resource_options
def command(
    workspace: str,
    signals: str | None,
    patchset: str | None,
    signal: str | None,
    fit_channel: tuple[str, ...],
    **options: Any,
) -> Result:
    """CLs for every signal point of a patchset, or of a HEPData archive."""
    if signals and patchset:
        raise click.UsageError("give the patchset once")
    options["contour"] |= click.get_current_context().params["plot"] is not None
    result = hl.grid(
        workspace,
        signals or patchset,
        signal=signal or (),
        fit_channels=fit_channel,
        **options,
    )
    if result.failed:
        click.echo(
            f"heplimits: {len(result.failed)} of {len(result.points)} points failed", err=True
        )
    return result
