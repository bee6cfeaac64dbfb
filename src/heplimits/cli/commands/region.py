"""``heplimits region``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.job_options import method_options
from heplimits.cli.options import choice_option, model_options, number_list
from heplimits.cli.output import shows_result
from heplimits.results.base import Result


@click.command("region")
@shows_result
@model_options
@click.option("-x", "--x", metavar="NAME", help="The first parameter; by default the POI.")
@click.option("-y", "--y", metavar="NAME", required=True, help="The second parameter.")
@click.option(
    "--cl",
    callback=number_list,
    metavar="P,Q,...",
    help="The levels, as probabilities.  [default: 0.6827,0.95]",
)
@choice_option("--method", "profile feldman-cousins bayes", "The kind of region")
@click.option("--points", type=int, help="Points to test by toys round the outermost contour.")
@method_options
def command(model: "hl.Model", x: str | None, cl: list[float] | None, **options: Any) -> Result:
    """A confidence or credible region of two parameters."""
    x = x or model.parameters.names[model.poi_index]
    levels: dict[str, Any] = {"cl": cl} if cl else {}
    return hl.region(model, x, **levels, **options)
