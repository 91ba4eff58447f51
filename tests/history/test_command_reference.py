"""docs/commands.md against what the commands really take and print."""

import re
import textwrap
from pathlib import Path

import click
import pytest

from memsync_cli import app

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"


def sections():
    """The text under each heading that names a command."""
    return dict(re.findall(r"(?ms)^### `([a-z -]+)`\n(.*?)(?=^##|\Z)", PAGE.read_text()))


def synopsis(command, name):
    """A line for the command, or for each of its subcommands, made of what --help lists."""
    context = click.Context(command)
    if isinstance(command, click.Group):
        inner = [command.get_command(context, word) for word in command.list_commands(context)]
        return "\n".join(synopsis(one, f"{name} {one.name}") for one in inner if not one.hidden)
    words = command.collect_usage_pieces(context)[1:]
    for parameter in command.params:
        if isinstance(parameter, click.Option) and (record := parameter.get_help_record(context)):
            option = record[0].replace(", ", "|").replace(" ", "\xa0")
            words.append(option if parameter.required else f"[{option}]")
    line = " ".join(["memsync", name, *filter(None, words)])
    return textwrap.fill(line, 100, subsequent_indent="    ", break_on_hyphens=False).replace(
        "\xa0", " "
    )


def test_every_command_is_there_with_the_arguments_and_options_of_its_help():
    context, written = click.Context(app.memsync), sections()
    names = app.memsync.list_commands(context)
    changes = [f"Remove the section ### `{name}`." for name in written.keys() - set(names)]
    for name in names:
        block = f"```\n{synopsis(app.memsync.get_command(context, name), name)}\n```"
        if name not in written:
            changes.append(f"Add this section, and say what it does:\n\n### `{name}`\n\n{block}")
        elif not written[name].lstrip().startswith(block):
            changes.append(f"Replace the first block under ### `{name}` with:\n\n{block}")
    if changes:
        pytest.fail("\n\n".join(["docs/commands.md differs from --help.", *changes]), pytrace=False)


def fields(value):
    if isinstance(value, dict):
        return set(value).union(*map(fields, value.values()))
    return set().union(*map(fields, value)) if isinstance(value, list) else set()


@pytest.mark.ci
def test_every_json_field_is_named(world, run, save):
    a, b = world.pair("x.md")
    save(a, "x.md", "Deploys go out on Monday.\n")
    save(b, "x.md", "Deploys go out on Friday.\n")
    world.sync(a, b)
    changes = []
    for name, *arguments in map(
        str.split,
        [
            *("status", "log -p", "show x", "diff", "blame x", "search deploys", "review"),
            *("projects", "where", "sync", "resolve x --keep both", "restore x", "empty shop -y"),
        ],
    ):
        printed = fields(run(a, name, *arguments, "--json").json)
        assert printed, name
        if missing := printed - set(re.findall(r"`(\w+)`", sections()[name])):
            listed = ", ".join(f"`{field}`" for field in sorted(missing))
            changes.append(f"Under ### `{name}`, name these JSON fields: {listed}.")
    if changes:
        pytest.fail("\n".join(["docs/commands.md lacks JSON fields.", *changes]), pytrace=False)


def test_help_shows_a_dozen_commands_and_with_all_every_one(world):
    def listed(*arguments):
        return set(re.findall(r"(?m)^  ([a-z][a-z-]*) ", world.host("laptop").run(*arguments).text))

    assert len(listed("--help")) == 12 and listed("help") == listed("--help")
    assert listed("help", "--all") == set(app.memsync.list_commands(None))
