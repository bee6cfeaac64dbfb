"""Printing a result, as a table or as JSON."""

import json

import click

from heplimits.results.base import Result

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def show(result: Result, *, as_json: bool) -> None:
    """Print ``result`` on standard output."""
    click.echo(json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else result)
