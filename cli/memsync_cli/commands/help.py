"""``memsync help``, ``completion``, and ``memsync`` alone."""

import contextlib
from collections.abc import Iterable

import click

from memsync.errors import MemsyncError
from memsync_cli import app, context, terminal

# ``memsync help``, and ``memsync`` with no command.


_EVERYDAY = {
    "ls": "what is in your memory",
    "log --summary": "what was learned this week",
    "search WORDS": "find a note",
    "edit NOTE": "correct one, or start one",
    "rm NOTE": "delete one; history stays",
    "review": "what has expired or gone stale",
    "ui": "see it all in a browser",
    "help --all": "every command",
}


@click.command("help")
@click.argument("words", metavar="[COMMAND]", nargs=-1)
@click.option("--all", "shows_all", is_flag=True, help="List every command.")
@click.pass_context
def help(ctx: click.Context, words: tuple[str, ...], shows_all: bool) -> None:
    """Explain COMMAND, as --help does, or list the commands."""
    ctx = ctx.find_root()
    ctx.meta[app.SHOWS_ALL] = shows_all
    for word in words:
        group = ctx.command
        if not isinstance(group, click.Group) or not (command := group.get_command(ctx, word)):
            ctx.fail(f"No such command {word!r}.")
        ctx = click.Context(command, ctx, word)
    click.echo(ctx.get_help())


def at_a_glance() -> None:
    """The status, and then the everyday commands, which an error in that does not hide."""
    from memsync_cli.commands.status import status

    ctx = click.get_current_context()
    try:
        ctx.invoke(status)
    except MemsyncError as error:
        terminal.show_error(error)
        ctx.exit(1)
    finally:
        commands = {terminal.with_profile(f"memsync {it}"): line for it, line in _EVERYDAY.items()}
        width = max(map(len, commands))
        click.echo()
        for command, line in commands.items():
            click.echo(f"  {command:{width}}  {terminal.style(line, dim=True)}")


# ``memsync completion``: a script for each shell, which calls back with the words typed so far.
#
# click's own scripts neither quote names with spaces nor run on the bash that macOS ships.


_OF_PRESENT_NOTES = ("edit", "mv", "rm", "share", "guard", "promote", "archive")
_SCRIPTS = {
    "bash": r"""_memsync() {
    local line word=${COMP_WORDS[COMP_CWORD]}
    local typed=("${COMP_WORDS[@]:1:COMP_CWORD-1}")
    [[ $word == = ]] && word=
    word=${word//\\/}
    COMPREPLY=()
    while IFS= read -r line; do
        [[ $word == [\'\"]* ]] || printf -v line %q "$line"
        COMPREPLY+=("$line")
    done < <(memsync completion bash -- "${typed[@]}" "${word#[\'\"]}" 2>/dev/null)
}
complete -o default -F _memsync memsync""",
    "zsh": r"""#compdef memsync
_memsync() {
    local -a found typed
    typed=("${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}")
    found=(${(f)"$(memsync completion zsh -- "${typed[@]}" 2>/dev/null)"})
    if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _memsync ]]; then _memsync; else compdef _memsync memsync; fi""",
    "fish": r"""function __memsync_complete
    set -l word (commandline -ct | string unescape)
    set -l found (memsync completion fish -- (commandline -opc)[2..-1] "$word" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$word"
    end
end
complete -c memsync -f -a '(__memsync_complete)'""",
}


@click.command()
@click.argument("shell", type=click.Choice(list(_SCRIPTS)), metavar="SHELL")
@click.argument("words", nargs=-1, metavar="")
def completion(shell: str, words: tuple[str, ...]) -> None:
    """Print the script that completes commands, options, notes and projects in SHELL.

    \b
    bash, in ~/.bashrc:               eval "$(memsync completion bash)"
    zsh, in ~/.zshrc after compinit:  eval "$(memsync completion zsh)"
    fish, in config.fish:             memsync completion fish | source
    """
    if not words:
        click.echo(_SCRIPTS[shell])
        return
    *typed, start = words
    typed = [word for word in typed if word != "="]  # bash makes three words of --project=shop
    option, equals, value = start.partition("=")
    lead = ""
    if equals and option.startswith("--"):
        typed, start, lead = [*typed, option], value, f"{option}="
    with contextlib.suppress(MemsyncError):
        for word in sorted(set(_candidates(typed, start))):
            if word.startswith(start) and word == terminal.plain(word) and "\n" not in word:
                click.echo(lead + word)


def _candidates(typed: list[str], start: str) -> Iterable[str]:
    ctx = click.get_current_context()
    command: click.Command = app.memsync
    given: dict[str | None, str] = {}
    waiting: click.Parameter | None = None
    position = 0
    for word in typed:
        flag, equals, value = word.partition("=")
        options = {name: p for p in (*app.memsync.params, *command.params) for name in p.opts}
        if waiting:
            given[waiting.name], waiting = word, None
        elif word.startswith("-"):
            option = options.get(flag)
            if isinstance(option, click.Option) and not option.is_flag:
                given[option.name], waiting = value, None if equals else option
        elif isinstance(command, click.Group):
            if (
                inner := command.get_command(click.Context(command, resilient_parsing=True), word)
            ) is None:
                return []
            command = inner
        else:
            if command.name == "forget":  # its first argument says whose notes are meant
                given.setdefault("project", word)
            position += 1
    context.use_profile(given.get("profile") or context.profile())
    if waiting:
        return _values(command, waiting, given.get("project") or None)
    if start.startswith("-"):
        visible = (p for p in command.params if isinstance(p, click.Option) and not p.hidden)
        return ["--help", *(name for option in visible for name in option.opts)]
    if isinstance(command, click.Group):
        return command.list_commands(ctx)
    arguments = [p for p in command.params if isinstance(p, click.Argument)]
    found = (
        p for at, p in enumerate(arguments) if at == position or (p.nargs < 0 and at < position)
    )
    return (
        _values(command, argument, given.get("project")) if (argument := next(found, None)) else []
    )


def _values(
    command: click.Command, parameter: click.Parameter, project: str | None
) -> Iterable[str]:
    if isinstance(parameter.type, click.Choice):
        return map(str, parameter.type.choices)
    if parameter.metavar == "WHEN":
        return ["today", "yesterday"]
    kind = "project" if parameter.metavar == "PROJECT" else str(parameter.name).removesuffix("s")
    if kind not in ("note", "project", "machine"):
        return []
    from memsync.api.history import names

    return names(context.session(), kind, project, deleted=command.name not in _OF_PRESENT_NOTES)
