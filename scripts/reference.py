"""Write docs/api.md and docs/commands.md from the docstrings and the commands' help."""

import inspect
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import heplimits as hl
from heplimits.cli.main import main
from heplimits.cli.options import source_options

DOCS = Path(__file__).parents[1] / "docs"
_GENERATED = "<!-- Written by scripts/reference.py. Edit the source, then run it. -->\n"
_MODEL_METHODS = "asimov only_channels save to_pyhf twice_nll with_data with_parameters"

_API_OPENING = """\
# Python reference

`import heplimits as hl`. Options are keyword-only. Models and results are immutable. A result
prints as a table, in a terminal or a notebook, and `to_dict()` gives its JSON form. `help()` on a
function gives its types, and on a result its fields.
"""

_COMMANDS_OPENING = """\
# Command reference

A command prints a table or, with `--json`, one JSON object and nothing else. An infinite number is
`null` there. Progress and warnings go to standard error. `--plot FILE` draws the result as PDF, PNG
or SVG. A run that fails leaves an existing output file as it was.

| Exit status | Meaning |
|---|---|
| 0 | A result, also from a grid in which only some points failed |
| 1 | The computation failed, or was interrupted |
| 2 | Bad input |

## Workspace options

Commands marked *workspace* read a path, or standard input for `-`, and take these options.
"""


def _signature(function: Any) -> str:
    """Without annotations, which are mostly names that users never import."""
    signature = inspect.signature(function)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    return str(signature.replace(parameters=parameters, return_annotation=signature.empty))


def _entry(name: str, value: Any) -> Iterator[str]:
    yield f"### `{name}`\n"
    if inspect.isroutine(value):
        yield f"`{name}{_signature(value)}`\n"
    text, _, arguments = inspect.getdoc(value).partition("\nArgs:\n")
    yield text.strip().replace("``", "`") + "\n"
    if arguments:
        yield f"```text\n{textwrap.dedent(arguments)}\n```\n"


def _module_entries(prefix: str, module: Any) -> Iterator[str]:
    members = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    for name, value in members.items():
        if callable(value):
            yield from _entry(f"{prefix}.{name}", value)
    for name, value in members.items():
        if inspect.ismodule(value):
            yield f"## `{prefix}.{name}`\n\n{inspect.getdoc(value)}\n"
            yield from _module_entries(f"{prefix}.{name}", value)


def api_page() -> str:
    """Every public function and class, then the methods that users call on a model."""
    parts = [_GENERATED, _API_OPENING, "## `hl`\n", *_module_entries("hl", hl), "## Models\n"]
    model = type(hl.counting(1, 1.0, 1.0))
    for name in _MODEL_METHODS.split():
        parts += _entry(f"model.{name}", getattr(model, name))
    return "\n".join(parts)


def _option_table(parameters: list[click.Parameter], context: click.Context) -> str:
    rows = []
    for option in parameters:
        if isinstance(option, click.Option):
            usage, text = (cell.replace("|", r"\|") for cell in option.get_help_record(context))
            rows.append(f"| `{usage}` | {' '.join(text.split())} |")
    return "\n".join(["| Option | Meaning |", "|---|---|", *rows, ""]) if rows else ""


def commands_page() -> str:
    """Every command, with the options that all workspace commands share listed once."""
    context = click.Context(main)
    shared = click.command("shared")(source_options(lambda: None)).params
    shared_names = {option.name for option in shared}
    parts = [_GENERATED, _COMMANDS_OPENING, _option_table(shared, context)]
    for name in main.list_commands(context):
        command = main.get_command(context, name)
        reads_workspace = shared_names <= {option.name for option in command.params}
        listed = {"as_json"} | (shared_names if reads_workspace else set())
        usage = " ".join(command.collect_usage_pieces(context)[1:])
        parts += [
            f"## `{name}`\n",
            f"`heplimits {name} {usage}`" + " (*workspace*)" * reads_workspace + "\n",
            inspect.cleandoc(command.help).replace("\b\n", "") + "\n",
            _option_table([one for one in command.params if one.name not in listed], context),
        ]
    return "\n".join(filter(None, parts))


PAGES = {"api.md": api_page, "commands.md": commands_page}

if __name__ == "__main__":
    for file_name, page in PAGES.items():
        (DOCS / file_name).write_text(page(), encoding="utf-8")
