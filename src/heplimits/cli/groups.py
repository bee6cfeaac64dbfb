"""The options that name groups of systematics, and of channels."""

import click


def _groups(_: click.Context, __: click.Parameter, items: tuple[str, ...]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for item in items:
        name, _equals, patterns = item.partition("=")
        if not name or not patterns:
            raise click.BadParameter("expected NAME=PATTERN,..., such as 'jets=JES*,JER*'")
        groups.setdefault(name, []).extend(pattern.strip() for pattern in patterns.split(","))
    return groups


groups_option = click.option(
    "--group",
    "--groups",
    "groups",
    multiple=True,
    metavar="NAME=PATTERN,...",
    callback=_groups,
    help="A group of systematics, such as 'jets=JES*,JER*'.",
)
control_option = click.option(
    "--control-channel",
    "--control-channels",
    "control_channels",
    multiple=True,
    metavar="NAME",
    help="For yields, fit these channels alone, with no signal, and predict the others.",
)
