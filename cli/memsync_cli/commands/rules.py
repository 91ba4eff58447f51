"""``memsync guard`` and ``memsync promote``."""

import sys

import click

from memsync.api import notes, rules
from memsync.api.listing import PROJECT
from memsync.api.rules import ASK, BLOCK, ONCE, Rule
from memsync_cli import terminal
from memsync_cli.rendering.committing import report
from memsync_cli.terminal import count, say

VERBS = {BLOCK: "blocks", ASK: "asks before", ONCE: "stops the first try of"}
_OUTCOMES = {
    BLOCK: "It would be stopped.",
    ASK: "You would be asked.",
    ONCE: "Its first try in a conversation would be stopped.",
}


@click.command()
@click.argument("note", required=False)
@click.option(
    "--command",
    "commands",
    multiple=True,
    metavar="WORDS",
    help="Stop a command that starts with these words. Can be repeated.",
)
@click.option(
    "--path",
    "paths",
    multiple=True,
    metavar="GLOB",
    help="Stop an edit of such a file. Can be repeated.",
)
@click.option("--ask", is_flag=True, help="Ask you, instead of refusing.")
@click.option("--once", is_flag=True, help="Stop only the first try in a conversation.")
@click.option("--block", is_flag=True, help="Refuse, as a new guard does.")
@click.option("--off", is_flag=True, help="Take the note's guard off.")
@click.option("--try", "trial", metavar="COMMAND", help="Say what that command would meet.")
@terminal.yes_option
@terminal.project_option
@terminal.json_option
def guard(
    note: str | None,
    commands: tuple[str, ...],
    paths: tuple[str, ...],
    ask: bool,
    once: bool,
    block: bool,
    off: bool,
    trial: str | None,
    yes: bool,
    project: str | None,
    as_json: bool,
) -> None:
    """Make NOTE a rule that stops a command or an edit, with the note as the reason.

    It holds on every machine. Without options, this lists the guards. It catches mistakes, and
    is no sandbox.

    \b
      memsync guard no-push --command 'git push'
      memsync guard generated --path 'src/gen/**' --ask
    """
    session = terminal.session()
    actions = [name for name, given in ((ASK, ask), (ONCE, once), (BLOCK, block)) if given]
    sets = bool(commands or paths or actions)
    if len(actions) > 1:
        raise click.UsageError("Give one of --ask, --once and --block.")
    if (off and sets) or (trial is not None and (note or sets or off)):
        raise click.UsageError("Either set a guard, or take it --off, or --try a command.")
    if trial is not None:
        _try(trial, project, as_json)
    elif not (sets or off):
        _list(rules.guards(session, note, project=project), as_json)
    elif note is None:
        raise click.UsageError("Name the NOTE that says why.")
    elif off:
        done = rules.unguard(session, note, project=project)
        nothing = "That note has no guard."
        report(done, done="Taken off in {project}", nothing=nothing, as_json=as_json)
    else:
        action = next(iter(actions), None)
        done = rules.guard(
            session, note, commands=commands, paths=paths, action=action, project=project
        )
        nothing = "It has that guard already."
        report(done, done="Guarded in {project}", nothing=nothing, as_json=as_json)


def in_words(guard: rules.Guard) -> str:
    named = [*(f"`{one}`" for one in guard.commands), *(f"an edit of {p}" for p in guard.paths)]
    return f"{VERBS[guard.action]} {', '.join(named)}"


def _list(found: list[Rule], as_json: bool) -> None:
    if as_json:
        terminal.show_json(list(map(_document, found)))
        return
    if not found:
        start = terminal.with_profile("memsync guard NOTE --command 'git push'")
        say(f"There is no guard here. To add one: {start}", err=True)
    has_several = len({rule.project for rule in found if rule.scope == PROJECT}) > 1
    for rule in found:
        whose = rule.scope if rule.scope != PROJECT else rule.project if has_several else ""
        name = f"{rule.note} ({whose})" if whose else rule.note
        fired = f"; it has fired {count(rule.fired, 'time')} here" if rule.fired else ""
        say(f"{name} {in_words(rule.guard)}{fired}", hang=2)


def _document(rule: Rule) -> dict[str, object]:
    return {
        "project": rule.project,
        "note": rule.note,
        "scope": rule.scope,
        "commands": rule.guard.commands,
        "paths": rule.guard.paths,
        "action": rule.guard.action,
        "fired": rule.fired,
    }


def _try(command: str, project: str | None, as_json: bool) -> None:
    stop = rules.try_command(terminal.session(), command, project=project)
    if as_json:
        names = [note.shown_name for note in stop.notes] if stop else []
        terminal.show_json({"action": stop and stop.action, "notes": names})
    elif stop:
        say(_OUTCOMES[stop.action], *stop.reason.split("\n")[1:])
    else:
        say("No guard would stop it.")
    sys.exit(1 if stop else 0)


@click.command()
@click.argument("note")
@click.option("--user", "for_user", is_flag=True, help="To your own rules, for every project.")
@terminal.yes_option
@terminal.project_option
def promote(note: str, for_user: bool, yes: bool, project: str | None) -> None:
    """Copy NOTE to the checkout's rules, where the client always loads it.

    It never commits. It offers to delete the note, and --yes accepts that.
    """
    session = terminal.session()

    def confirm(consequence: str) -> None:
        say(consequence)
        terminal.confirm("Promote it?", yes=yes)

    done = rules.promote(session, note, for_user=for_user, project=project, confirm=confirm)
    file = session.own_paths.shorten(done.file)
    say(f"{file} has that already." if done.before == done.rule else f"Wrote {file}.")
    if not for_user:
        say("Nothing was committed. Other checkouts get it once you commit it.")
    if done.before is None:
        say("To reverse this, delete that file.")
    if done.has_guard:
        say(f"{done.note} stays, since its guard lives there.")
    elif terminal.agrees(f"Delete {done.note}, which now says it twice?", yes=yes):
        (change,) = notes.remove(session, [done.note], project=done.project).changes
        report(change, done="Deleted in {project}", nothing="")
    elif not terminal.is_interactive():
        say(f"{done.note} stays. With --yes, it is deleted.")
