"""The command line: which commands there are, and how an error reaches the user.

A command's module is imported only when it runs, so ``--help`` and ``status`` start quickly.
"""

import difflib
import importlib
import os
import sys

import click

from memsync.errors import MemsyncError
from memsync_cli import context, terminal

# By section of the help: a command, its module under `commands`, and its line.
COMMANDS: dict[str, dict[str, tuple[str, str]]] = {
    "Everyday": {
        "status": ("status", "Is everything safe and synced, and what needs a person."),
        "ls": ("notes", "The notes, and what each is about."),
        "log": ("history", "What changed, when and where."),
        "show": ("history", "A note as it is, or as it was."),
        "diff": ("history", "Word-level changes between two times."),
        "blame": ("history", "When, where and why each sentence of a note was written."),
        "search": ("search", "Find words in notes, and in what they used to say."),
        "edit": ("notes", "Change a note in your editor, or start one."),
        "mv": ("notes", "Rename a note, or move it to another project or to all."),
        "rm": ("notes", "Delete notes; history stays."),
        "guard": ("rules", "Make a note a rule that stops a command or an edit."),
        "promote": ("rules", "Copy a note to the rules that the client always loads."),
        "resume": ("resume", "Where work was left off, on this machine and the others."),
        "share": ("notes", "Copy a note into the checkout, to propose it to the team."),
        "restore": ("changes", "Bring back notes, or undo a change."),
        "review": ("review", "Expired and stale notes, disagreements, and gaps in the index."),
        "stats": ("stats", "What the memory costs in each conversation, and what it has done."),
        "archive": ("notes", "Take notes out of the index; they are still recalled."),
        "ui": ("servers", "See the memory, and tend it, in a browser."),
        "resolve": ("changes", "Settle a note's disagreements."),
        "projects": ("projects", "Every project, with its notes, folders and machines."),
        "machines": ("remotes", "Every machine, and when it last synced."),
        "where": ("projects", "This directory's folder and project, and what the client loads."),
        "sync": ("setup", "Record, fetch, merge, write and push now."),
    },
    "Correcting": {
        "home": ("projects", "Show or change where a project goes: a remote, or nowhere."),
        "link": ("link", "Say that a checkout or folder belongs to a project."),
        "unlink": ("link", "Give a checkout a project of its own."),
        "track": ("projects", "Record a memory folder that is kept somewhere else."),
        "untrack": ("projects", "Stop recording a folder."),
        "allow": ("projects", "Let through a note that is held, or a change that waits."),
        "accept": ("projects", "Accept that a file or folder is not recorded or not synced."),
        "empty": ("changes", "Delete a project's notes on every machine; history stays."),
        "forget": ("forget", "Erase a note or a project, with its history, everywhere."),
    },
    "Set-up": {
        "init": ("setup", "Record what exists, sync it, and install the service and hooks."),
        "remote": ("remotes", "Add, list or remove remotes, each for some projects."),
        "doctor": ("setup", "Check every assumption, in a report that is safe to paste."),
        "service": ("servers", "Install, start, stop or read the user service."),
        "hooks": ("setup", "Install or remove the client's hooks and MCP entry."),
        "key": ("remotes", "Export or rotate the encryption key."),
        "help": ("help", "Explain a command."),
        "completion": ("help", "Print the completion script for bash, zsh or fish."),
        "uninstall": ("setup", "Remove the service and hooks; keep notes and history."),
    },
    "For programs": {
        "run": ("run", "The service loop, in the foreground."),
        "hook": ("setup", "Answer one of the client's hooks."),
        "mcp": ("servers", "Serve history to the model."),
        "merge-file": ("changes", "Merge three versions of a note, as a git merge driver."),
    },
}
_MOST_NEEDED = (
    *("init", "status", "ls", "log", "search", "edit", "restore"),
    *("review", "guard", "resume", "ui", "forget"),
)
SHOWS_ALL = "memsync.shows_all"  # a key of click's context
_MODULES = {name: module for section in COMMANDS.values() for name, (module, _) in section.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            near = difflib.get_close_matches(cmd_name, _MODULES, n=1)
            near += sorted(n for n in _MODULES.keys() - near if sorted(n) == sorted(cmd_name))
            if near and not ctx.resilient_parsing:
                ctx.fail(
                    f"No such command {cmd_name!r}. Did you mean {' or '.join(map(repr, near))}?"
                )
            return None
        module = importlib.import_module(f"memsync_cli.commands.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        lines = {name: line for part in COMMANDS.values() for name, (_, line) in part.items()}
        sections = COMMANDS if ctx.meta.get(SHOWS_ALL) else {"Commands": _MOST_NEEDED}
        for title, names in sections.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:10}", lines[name]) for name in names])
        if not ctx.meta.get(SHOWS_ALL):
            formatter.write_paragraph()
            formatter.write_text("`memsync help --all` lists every command.")


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option(
    "--profile",
    metavar="NAME",
    envvar="MEMSYNC_PROFILE",
    help="Another set of settings, history, remote and service.",
)
@click.version_option(package_name="memsync", message="memsync %(version)s")
def memsync(profile: str | None) -> None:
    """History and sync for Claude Code's memory."""
    context.use_profile(profile)
    if click.get_current_context().invoked_subcommand is None:
        from memsync_cli.commands.help import at_a_glance

        at_a_glance()


def run(arguments: list[str]) -> None:
    terminal.prepare()
    try:
        memsync.main(_profile_first(arguments), prog_name="memsync")
    except MemsyncError as error:
        terminal.show_error(error)
        sys.exit(1)
    except Exception as error:
        if os.environ.get("MEMSYNC_DEBUG"):
            raise
        reason = str(error) if isinstance(error, OSError) else f"{type(error).__name__}: {error}"
        safe = "The notes on disk are as they were. MEMSYNC_DEBUG=1 shows the details."
        terminal.show_error(
            MemsyncError(f"That failed ({reason}).", safe=safe, fix="memsync doctor")
        )
        sys.exit(1)


def _profile_first(arguments: list[str]) -> list[str]:
    """``--profile`` is accepted after the command too."""
    for at, argument in enumerate(arguments):
        if argument == "--":
            break
        if argument.partition("=")[0] == "--profile":
            end = at + (1 if "=" in argument else 2)
            return [*arguments[at:end], *arguments[:at], *arguments[end:]]
    return arguments
