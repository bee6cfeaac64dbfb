"""Printing a result, as a table or as JSON."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from heplimits.results.base import Result

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def show(result: Result, *, as_json: bool) -> None:
    """Print ``result`` on standard output."""
    click.echo(json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else result)


def shows_result(command: Callable[..., Result]) -> Callable[..., None]:
    """Give a command the output options, and show the result that it returns."""

    @wraps(command)
    def run_and_show(*, as_json: bool, **options: Any) -> None:
        show(command(**options), as_json=as_json)

    return json_option(run_and_show)
