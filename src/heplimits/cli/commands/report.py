"""``heplimits report``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.groups import control_option, groups_option
from heplimits.cli.job_options import method_options
from heplimits.cli.options import level_option, model_options
from heplimits.cli.output import check_writable, prints_result
from heplimits.results.base import Result

_LOADING = "measurement", "signal", "region", "poi", "hard_bound", "fixed", "asimov", "fit_channel"


@click.command("report")
@prints_result
@model_options
@click.option("-o", "--output", default="report.html", show_default=True, help="The page to write.")
@click.option("--title", help="The page's heading; by default the workspace's file name.")
@level_option(0.95)
@click.option(
    "--method",
    "--methods",
    "methods",
    multiple=True,
    default=("cls", "clsb", "bayes"),
    show_default=True,
    help="The limits to compare.",
)
@groups_option
@control_option
@method_options
def command(model: "hl.Model", output: str, title: str | None, **options: Any) -> Result:
    """One self-contained page with the fit, its diagnostics and the limits."""
    import matplotlib as mpl

    check_writable(output)
    given = click.get_current_context().params
    paths = given["workspace"], given["patchset"], *given["patch"]
    analysis = hl.analyse(
        model,
        inputs=[path for path in paths if path not in (None, "-")],
        context={name: given[name] for name in _LOADING if _is_given(given[name])},
        **options,
    )
    mpl.use("agg")
    hl.report.html(analysis, output, title=title)
    click.echo(f"heplimits: wrote {output}", err=True)
    return analysis


def _is_given(value: Any) -> bool:
    """``--asimov`` alone is 0, and counts."""
    return bool(value) or isinstance(value, float)
