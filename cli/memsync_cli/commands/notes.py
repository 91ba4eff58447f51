"""``memsync ls``, ``edit``, ``mv``, ``rm``, ``share`` and ``archive``."""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import click

from memsync.api import archiving, drafts, history, listing, notes, sharing
from memsync.api.listing import Listed
from memsync.api.notes import Removed, remove
from memsync.api.sharing import Shared
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync_cli import terminal
from memsync_cli.rendering import committing, times
from memsync_cli.rendering.committing import report_edit
from memsync_cli.rendering.log import heading
from memsync_cli.rendering.page import BOLD, CYAN, DIM, PLAIN, YELLOW, Page, cells, cut, pad, safe
from memsync_cli.terminal import count, say

# Running the user's editor.


def run_editor(file: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not (editor or terminal.is_interactive()):
        raise MemsyncError(
            "There is no terminal for an editor, and neither VISUAL nor EDITOR is set."
        )
    editor = editor or ("nano" if shutil.which("nano") else "vi")
    before = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the editor's
    try:
        # As git does it: the setting is a shell command, and the path is only ever an argument.
        status = subprocess.run(["/bin/sh", "-c", f'{editor} "$@"', editor, file]).returncode
    finally:
        signal.signal(signal.SIGINT, before)
    if status:
        message = f"The editor ({editor}) ended with status {status}."
        raise MemsyncError(f"{message} VISUAL or EDITOR names another.", safe=NOTHING_CHANGED)


# ``memsync ls``.


_WHOSE = {
    listing.PROJECT: "",
    listing.EVERYWHERE: " for every project",
    listing.TEAM: " of the team",
}
_WIDEST_NAME = 44
_ROOM_FOR_DESCRIPTION = 50  # with less, it goes on a line of its own


@click.command()
@click.option("--all", "everywhere", is_flag=True, help="Every project.")
@terminal.project_option
@terminal.json_option
def ls(everywhere: bool, project: str | None, as_json: bool) -> None:
    """List the notes: what each is about, its type and age, and when the model last got it.

    Outside any project, all are listed.
    """
    terminal.one_of_all_or_project(everywhere, project)
    found = listing.ls(terminal.session(), project=project, everywhere=everywhere)
    if as_json:
        terminal.show_json(list(map(_document, found.notes)))
    elif found.notes:
        page = Page()
        page.show(_lines(page, found.notes))
    else:
        place = f"{found.project} has no notes" if found.project else "There are no notes yet"
        start = terminal.with_profile("memsync edit NAME")
        terminal.say(f"{place}. To write one: {start}", err=True)


def _document(note: Listed) -> dict[str, object]:
    return {
        "project": note.project,
        "note": note.name,
        "scope": note.scope,
        "description": note.description,
        "type": note.type,
        "time": terminal.iso_time(note.time),
        "last_recalled": note.last_recalled and terminal.iso_time(note.last_recalled),
        "uses": [
            {"conversation": use.conversation, "how": use.how, "time": terminal.iso_time(use.time)}
            for use in note.uses
        ],
        "held": note.is_held,
        "archived": note.is_archived,
    }


def _lines(page: Page, notes: list[Listed]) -> Iterator[str]:
    head = ("note", "type", "written", "recalled")
    widths = [max(map(cells, column)) for column in zip(head, *map(_columns, notes), strict=True)]
    others = sum(widths[1:]) + 2 * len(widths)
    if page.width:
        widths[0] = max(min(widths[0], _WIDEST_NAME, page.width - others + 2), len(head[0]))
    room = page.width and page.width - widths[0] - others
    beside = room is None or room >= _ROOM_FOR_DESCRIPTION
    for at, ((project, scope), grouped) in enumerate(
        groupby(notes, lambda n: (n.project, n.scope))
    ):
        group = list(grouped)
        if at:
            yield ""
        yield from heading(page, project, terminal.count(len(group), "note") + _WHOSE[scope])
        headings = [*map(pad, head, widths), "description" if beside else ""]
        yield page.line(("  ".join(headings), DIM))
        for note in group:
            name, kind, written, recalled = _columns(note)
            if cells(name) > widths[0]:
                yield from page.wrapped([(name, BOLD)])
                name = ""
            columns = [
                (f"{pad(name, widths[0])}  ", BOLD),
                (f"{pad(kind, widths[1])}  ", YELLOW if note.is_held else CYAN),
                (f"{pad(written, widths[2])}  {pad(recalled, widths[3])}  ", PLAIN),
            ]
            about = safe(note.description)
            if beside:
                yield page.line(*columns, (cut(about, room) if room else about, DIM))
            else:
                yield page.line(*columns)
                yield page.line((f"  {cut(about, (page.width or 80) - 2)}", DIM))


def _columns(note: Listed) -> tuple[str, str, str, str]:
    kind = cut(safe(note.type or "-"), 10)
    if note.is_held or note.is_archived:
        kind = "held" if note.is_held else "archived"
    recalled = times.short(note.last_recalled) if note.last_recalled else "-"
    if (conversations := len({use.conversation for use in note.uses})) > 1:
        recalled += f", {conversations}×"
    return safe(note.name), kind, times.short(note.time), recalled


# ``memsync edit``.


@click.command()
@click.argument("note")
@click.option("--everywhere", is_flag=True, help="A note for all of your projects.")
@terminal.project_option
def edit(note: str, everywhere: bool, project: str | None) -> None:
    """Open NOTE in your editor, and record what you save, on every machine.

    A new name starts a new note, with its index line. The editor is VISUAL or EDITOR. One that
    fails, or is closed unchanged, changes nothing.
    """
    if everywhere and project:
        raise click.UsageError("Give either --everywhere or --project.")
    session = terminal.session()
    report_edit(drafts.edit(session, note, run_editor, project=project, everywhere=everywhere))


# ``memsync mv``.


@click.command()
@click.argument("note")
@click.argument("name", metavar="[NEWNAME]", required=False)
@click.option("--to", "target", metavar="PROJECT", help="Move it to that project.")
@click.option("--everywhere", is_flag=True, help="Give it to all of your projects.")
@terminal.dry_run_option
@terminal.yes_option
@terminal.project_option
@terminal.json_option
def mv(
    note: str,
    name: str | None,
    target: str | None,
    everywhere: bool,
    dry_run: bool,
    yes: bool,
    project: str | None,
    as_json: bool,
) -> None:
    """Rename NOTE, or move it to another project or to all of them, on every machine.

    Its index line goes with it, and links follow a new name. A move to a project with another
    home says who will get the note, and asks. Its past stays behind.
    """
    session, confirm = terminal.session(), committing.asking_to_move(yes=yes, as_json=as_json)

    if everywhere and target is not None:
        raise click.UsageError("Give either --to or --everywhere.")
    if everywhere or target is not None:
        moved = notes.move(
            session, note, target, name=name, project=project, dry_run=dry_run, confirm=confirm
        )
        committing.report_move(moved, as_json=as_json)
    elif name is not None:
        result = notes.rename(session, note, name, project=project, dry_run=dry_run)
        nothing = "It has that name already."
        committing.report(result, done="Renamed in {project}", nothing=nothing, as_json=as_json)
    else:
        raise click.UsageError("Say where it goes: a NEWNAME, --to PROJECT, or --everywhere.")


# ``memsync rm``.


@click.command()
@click.argument("notes", metavar="NOTE...", nargs=-1, required=True)
@click.option("--all", "in_all", is_flag=True, help="In every project that has it. It asks first.")
@terminal.dry_run_option
@terminal.yes_option
@terminal.project_option
@terminal.json_option
def rm(
    notes: tuple[str, ...],
    in_all: bool,
    dry_run: bool,
    yes: bool,
    project: str | None,
    as_json: bool,
) -> None:
    """Delete notes and their index lines, on every machine.

    History stays, so this can be reversed. To erase a note's past too, use `forget --note`.
    """
    terminal.one_of_all_or_project(in_all, project)

    def confirm(plan: Removed) -> None:
        if yes:
            return
        for change in plan.changes:
            if gone := [step.note for step in change.steps if step.action == history.DELETED]:
                terminal.say(
                    f"This deletes from {change.project_label}: {', '.join(gone)}", err=as_json
                )
        for note in plan.held:
            message = f"{note} is held as a possible secret, so its last text cannot be restored."
            terminal.say(message, err=as_json)
        terminal.confirm("Delete?", yes=False)

    done = remove(
        terminal.session(), notes, project=project, in_all=in_all, dry_run=dry_run, confirm=confirm
    )
    if as_json:
        terminal.show_json(list(map(committing.document, done.changes)))
    for change in done.changes:
        if as_json:
            committing.warn(change)
        elif change.steps:
            committing.report(change, done="Deleted in {project}", nothing="")
    for note in done.held:
        fate = "would be deleted" if dry_run else "is deleted"
        terminal.say(
            f"The held {note} {fate}. This machine's history keeps it until `memsync forget`.",
            err=as_json,
        )


# ``memsync share``.


_DRIVER = "Have git merge the team's notes by sentence, with memsync, in this clone?"


@click.command()
@click.argument("note")
@terminal.yes_option
@terminal.project_option
def share(note: str, yes: bool, project: str | None) -> None:
    """Copy NOTE into the checkout's team notes, ready to propose to the team.

    It prints the git commands, and never commits or pushes. Sharing again merges with what the
    team has changed since. --yes accepts the offer to set up the merge driver.
    """
    session = terminal.session()
    done = sharing.share(
        session, note, project=project, wants_driver=lambda: terminal.agrees(_DRIVER, yes=yes)
    )
    say(_outcome(done, session.own_paths.shorten(done.file)))
    if done.disagreements:
        places = count(done.disagreements, "place")
        say(f"! You and the team disagree in {places}. Both texts are there, so edit it first.")
    if done.commands:
        say("", "Nothing was committed. To propose it:")
        say(*(f"  {command}" for command in done.commands))
        say("", "For teammates without memsync, put this line in CLAUDE.md:")
        say(f"  {sharing.FOR_TEAMMATES}")
    if not (done.has_driver or terminal.is_interactive()):
        say("", "With --yes, this also has git merge the team's notes by sentence.")


def _outcome(done: Shared, file: str) -> str:
    if not done.is_changed:
        return f"{file} already has all that {done.note} has to add."
    if done.is_merged:
        return f"Wrote {file}, merged with what the team has written."
    return f"Wrote {file}."


# ``memsync archive``.


@click.command()
@click.argument("notes", metavar="[NOTE]...", nargs=-1)
@click.option(
    "--unused",
    "days",
    type=click.IntRange(0, 100_000),
    metavar="DAYS",
    help="All that were neither written nor used here for that long. It asks first.",
)
@click.option("--undo", is_flag=True, help="Put them back in the index.")
@terminal.dry_run_option
@terminal.yes_option
@terminal.project_option
@terminal.json_option
def archive(
    notes: tuple[str, ...],
    days: int | None,
    undo: bool,
    dry_run: bool,
    yes: bool,
    project: str | None,
    as_json: bool,
) -> None:
    """Take notes out of the index, on every machine.

    They then cost nothing at a conversation's start. They stay, sync, and are still found and
    recalled. --unused never takes a note with a guard.
    """
    if bool(notes) == (days is not None) or (undo and not notes):
        raise click.UsageError("Give either some notes or --unused DAYS. --undo needs notes.")
    session, done = terminal.session(), "Archived in {project}"
    if days is not None:
        question = "Only use on this machine since the last `forget` is known. Archive these?"
        confirm = None if yes else committing.asking(question, as_json=as_json)
        result = archiving.archive_unused(
            session, days, project=project, dry_run=dry_run, confirm=confirm
        )
        nothing = f"No note in the index of {{project}} has been unused for {count(days, 'day')}."
    else:
        result = archiving.archive(session, notes, undo=undo, project=project, dry_run=dry_run)
        nothing = "That is in the index already." if undo else "That is archived already."
        done = "Back in the index of {project}" if undo else done
    was_shown = days is not None and not yes
    committing.report(result, done=done, nothing=nothing, was_shown=was_shown, as_json=as_json)
