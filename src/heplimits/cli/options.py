"""Options that several commands share."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

import heplimits as hl

Command = Callable[..., Any]


def combined(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """One decorator that applies several, listed in the order in which help shows them."""

    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def level_option(default: float) -> Callable[[Command], Command]:
    """``--cl``."""
    text = f"The confidence level, as a probability.  [default: {default:.4g}]"
    return click.option("--cl", type=float, default=default, help=text)


def choice_option(flag: str, names: str, text: str) -> Callable[[Command], Command]:
    """An option for one of ``names``, by default the first. The library checks it."""
    default, *others = names.split()
    text = f"{text}: {default} (the default), {', '.join(others)}."
    return click.option(flag, default=default, metavar="NAME", help=text)


statistic_option = choice_option("--statistic", "qtilde q", "The test statistic")


def assignments(_: click.Context, __: click.Parameter, items: tuple[str, ...]) -> dict[str, float]:
    """The callback of an option given as ``NAME=VALUE``, any number of times."""
    try:
        return {name: float(value) for name, value in (item.rsplit("=", 1) for item in items)}
    except ValueError:
        raise click.BadParameter("expected NAME=VALUE, with a number for the value") from None


def number_list(_: click.Context, __: click.Parameter, text: str | None) -> list[float] | None:
    """The callback of an option given as numbers with commas between them."""
    try:
        return None if text is None else [float(item) for item in text.split(",")]
    except ValueError:
        raise click.BadParameter("expected numbers with commas between them") from None


def _workspace(_: click.Context, __: click.Parameter, path: str) -> str:
    if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise click.UsageError("give a workspace, as a path or on standard input")
    return path


source_options = combined(
    click.argument("workspace", default="-", callback=_workspace),
    click.option("--measurement", help="The measurement to use; by default the first."),
    click.option("-p", "--patch", multiple=True, metavar="FILE", help="A JSON patch to apply."),
    click.option("--patchset", metavar="FILE", help="A patchset, from which --signal picks."),
    click.option("--signal", metavar="NAME", help="The signal point to take from the patchset."),
    click.option("--region", metavar="NAME", help="The patchset to take from a HEPData archive."),
    click.option("--poi", metavar="NAME", help="Another parameter of interest."),
    click.option("--hard-bound", is_flag=True, help="Keep the POI below its upper bound."),
    click.option(
        "--fixed",
        multiple=True,
        metavar="NAME=VALUE",
        callback=assignments,
        help="Hold a parameter at a value.",
    ),
    click.option(
        "--asimov",
        type=float,
        is_flag=False,
        flag_value=0.0,
        metavar="[POI]",
        help="Run blind, on Asimov data for this POI (0 if none is given).",
    ),
    click.option(
        "--fit-channel",
        "--fit-channels",
        "fit_channel",
        multiple=True,
        metavar="NAME",
        help="Take the parameters of the Asimov data from a fit to these channels.",
    ),
)


def model_options(command: Command) -> Command:
    """Give a command the workspace options, and call it with the model that they describe."""

    @wraps(command)
    def load_and_run(
        *,
        workspace: str,
        fixed: dict[str, float],
        asimov: float | None,
        fit_channel: tuple[str, ...],
        **options: Any,
    ) -> Any:
        if fit_channel and asimov is None:
            raise click.UsageError("--fit-channel says how to make Asimov data; add --asimov")
        names = "measurement", "patch", "patchset", "signal", "region", "poi", "hard_bound"
        model = hl.load(workspace, **{name: options.pop(name) for name in names})
        if fixed:
            model = model.with_parameters(fixed=fixed)
        if asimov is not None:
            model = model.asimov(poi=asimov, fit_channels=fit_channel)
        return command(model, **options)

    return source_options(load_and_run)
