"""``heplimits fit``."""

from typing import Any

import click

import heplimits as hl
from heplimits.cli.options import level_option, model_options
from heplimits.cli.output import shows_result
from heplimits.results.base import Result

_ALL = "*"


@click.command("fit")
@shows_result
@model_options
@click.option(
    "--minos",
    multiple=True,
    is_flag=False,
    flag_value=_ALL,
    metavar="[NAME]",
    help="Add a MINOS interval; with no name, for every free parameter.",
)
@level_option(hl.ONE_SIGMA)
def command(model: "hl.Model", minos: tuple[str, ...], **options: Any) -> Result:
    """The maximum-likelihood fit, with errors."""
    return hl.fit(model, minos=_ALL in minos or minos, **options)
