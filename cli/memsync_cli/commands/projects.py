"""``memsync projects``, ``where``, ``home``, ``track``, ``untrack``, ``allow`` and ``accept``."""

import shlex
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from memsync.api import allowing
from memsync.api import projects as projects_api
from memsync.api.projects import HERE, WEEKS, ProjectSummary
from memsync_cli import terminal
from memsync_cli.rendering import proposals, times
from memsync_cli.rendering.page import (
    BOLD,
    CYAN,
    DIM,
    GREEN,
    PLAIN,
    Page,
    cells,
    cut_start,
    pad,
    safe,
)
from memsync_cli.terminal import count, say

# ``memsync projects``.


_BARS = "▁▂▃▄▅▆▇█"
_HEADINGS = ["project", "notes", "home", "last change", f"{WEEKS} weeks", "where", "machines"]
_STYLES = [BOLD, PLAIN, PLAIN, PLAIN, GREEN, DIM, CYAN]
_NARROWEST = 12  # columns for a name or a path


@click.command()
@terminal.json_option
def projects(as_json: bool) -> None:
    """List every project: its notes, home, last change, recent activity, places and machines."""
    session = terminal.session()
    summaries = projects_api.projects(session)
    if as_json:
        terminal.show_json([_document(summary) for summary in summaries])
    elif not summaries:
        terminal.say("No projects yet. One starts when the client writes its first note.")
    else:
        page = Page()
        page.show(_lines(page, session.own_paths.shorten, summaries))


def _document(summary: ProjectSummary) -> dict[str, object]:
    project = summary.project
    return {
        "id": project.branch.id,
        "name": project.name,
        "label": project.label,
        "notes": project.notes,
        "folders": [str(path) for path in summary.folders],
        "checkouts": [str(path) for path in summary.checkouts],
        "machines": summary.machines,
        "local_only": summary.home.is_kept,
        "origin": summary.origin,
        "home": summary.home.remote,
        "home_reason": summary.home.reason,
        "last_change": summary.last_change and terminal.iso_time(summary.last_change),
        "activity": summary.activity,
    }


def _lines(
    page: Page, shorten: Callable[[Path], str], summaries: list[ProjectSummary]
) -> Iterator[str]:
    """A row for each, newest first. What has no room is left out, from the right."""
    ordered = sorted(summaries, key=lambda summary: -(summary.last_change or 0))
    rows = [_HEADINGS, *([safe(cell) for cell in _row(one, shorten)] for one in ordered)]
    widths = _fitted([max(map(cells, column)) for column in zip(*rows, strict=True)], page.width)
    for row in rows:
        shown = list(map(cut_start, row, widths))  # the end of a name or a path says the most
        shown[1] = shown[1].rjust(widths[1])
        styles = [DIM] * len(row) if row is _HEADINGS else _STYLES
        columns = zip(shown, widths, styles, strict=False)
        yield page.line(*((f"{pad(text, width)}  ", style) for text, width, style in columns))
    by_reason = defaultdict(list)
    for summary in ordered:
        if summary.home.remote is None:
            by_reason[summary.home.reason].append(summary.project.label)
    if by_reason:
        yield ""
    for reason, names in by_reason.items():
        who = ", ".join(names)
        if len(names) > 1:  # a reason speaks of one project
            who = "Each" if len(names) == len(ordered) else f"Each of {who}"
        yield from page.wrapped([(f"{who} stays on this machine, because {reason}.", DIM)], hang=2)


def _row(summary: ProjectSummary, shorten: Callable[[Path], str]) -> list[str]:
    return [
        summary.project.label,
        f"{summary.project.notes:,}",
        summary.home.remote or HERE,
        times.short(summary.last_change) if summary.last_change else "never",
        _sparkline(summary.activity),
        ", ".join(map(shorten, summary.checkouts or summary.folders)),
        ", ".join(summary.machines),
    ]


def _fitted(widths: list[int], room: int | None) -> list[int]:
    """The columns that fit. The last two share what the others leave, if that is enough."""
    if room is None:
        return widths
    name, *fixed, where, machines = widths
    rest = room - sum(fixed) - 2 * len(fixed)
    name = min(name, max(rest, _NARROWEST))
    rest -= name + 2
    if rest >= min(where, 2 * _NARROWEST) + 2 + machines:
        return [name, *fixed, min(where, rest - 2 - machines), machines]
    if rest >= _NARROWEST:
        return [name, *fixed, min(where, rest)]
    return [name, *fixed]


def _sparkline(counts: list[int]) -> str:
    most = max(counts)
    return "".join(_BARS[(count * len(_BARS) - 1) // most] if count else "·" for count in counts)


# ``memsync where``.


@click.command()
@click.argument("path", required=False, type=click.Path(exists=True, file_okay=False))
@terminal.json_option
def where(path: str | None, as_json: bool) -> None:
    """Show this directory's folder, project and home, and which files the client loads here."""
    session = terminal.session()
    found, paths = projects_api.where(session, Path(path or "")), session.own_paths
    root, folder, project, home, standing, off, untrusted, loads, unloaded = found
    if as_json:
        about = project and {"id": project.branch.id, "name": project.name, "notes": project.notes}
        terminal.show_json(
            {
                "checkout": str(root),
                "folder": str(folder),
                "project": about,
                "standing": standing,
                "home": home and home.remote,
                "home_reason": home and home.reason,
                "memory": {"on": not off, "turned_off_by": off},
                "untrusted_folder": untrusted and str(untrusted),
                "loads": [file._asdict() | {"path": str(file.path)} for file in loads],
                "unloaded_entries": unloaded,
            }
        )
        return
    _labelled("Checkout", paths.shorten(root))
    _labelled("Folder", paths.shorten(folder) + ("" if folder.is_dir() else " (not there yet)"))
    if untrusted:
        _labelled("", f"The checkout's settings ask for {paths.shorten(untrusted)}, which is not")
        _labelled(
            "", "recorded until you trust the checkout in the client, or `track` that folder."
        )
    name = f"{project.label}, {terminal.count(project.notes, 'note')}" if project else "none"
    _labelled("Project", f"{name} ({standing})")
    if home:
        _labelled("Home", f"{home.remote or 'this machine'}, because {home.reason}")
    _labelled("Memory", f"off, by {paths.shorten(off)}" if off else "on")
    for number, file in enumerate(loads):
        past = f"without its last {unloaded} entries" if file.kind == "index" and unloaded else None
        shown = paths.shorten(file.path)
        if remark := file.when or past:
            shown += f" ({remark})"
        _labelled("" if number else "Loads", shown)
    if not loads:
        _labelled("Loads", "no instruction or memory files")


def _labelled(label: str, text: str) -> None:
    click.echo(f"{terminal.style(f'{label:9}', bold=True)} {terminal.on_one_line(text)}")


# ``memsync home``.


@click.command()
@click.argument("project")
@click.argument("place", metavar="[REMOTE|here]", required=False)
@proposals.keep_copy_option
@terminal.yes_option
@terminal.json_option
def home(project: str, place: str | None, keep_copy: bool, yes: bool, as_json: bool) -> None:
    """Show where PROJECT goes and why, or change that.

    `here` keeps it on this machine. A remote's name, such as `default`, moves it there with all
    its history. It then offers to erase it from the remote that it had; no machine loses a note.
    """

    def confirm(plan: projects_api.Homed) -> None:
        name, notes = plan.project.label, count(plan.project.notes, "note")
        say(f"{name} ({notes}) will be uploaded to {plan.url}, with all history.", err=as_json)
        if plan.copies:
            say(f"It no longer syncs through {' or '.join(plan.copies)}.", err=as_json)
            say(proposals.ON_OTHER_MACHINES, err=as_json)
        terminal.confirm("Go ahead?", yes=yes)

    def erase(plan: projects_api.Homed) -> bool:
        question = (
            f"Erase {plan.project.label} from {' and '.join(plan.copies)}? No machine loses a note."
        )
        return not keep_copy and terminal.agrees(question, yes=yes)

    def with_unlinked(plan: projects_api.Homed) -> bool:
        question = (
            f"The history of {plan.project.label} has notes of {' and '.join(plan.unlinked)} "
            f"from before `unlink`. Upload those to {plan.url} too?"
        )
        return not yes and terminal.agrees(question, yes=False)

    done = projects_api.home(
        terminal.session(),
        project,
        place,
        confirm=confirm,
        erase=erase,
        with_unlinked=with_unlinked,
    )
    name, found, url = done.project.label, done.home, done.url
    if as_json:
        terminal.show_json(
            {"project": done.project.name, "home": found.remote, "home_reason": found.reason}
        )
    else:
        where = f"syncs through {found.remote} ({url})" if found.remote else "stays on this machine"
        say(f"{name} {where}, because {found.reason}.")
        if url and not found.remote:
            say(f"What {url} has of it stays there until `memsync forget`.")
        if done.copies and found.remote and not done.error:
            again = terminal.with_profile(shlex.join(["memsync", "home", project, found.remote]))
            say(f"{' and '.join(done.copies)} still has a copy. To erase that: {again}")
        if done.undo:
            say(f"To change that back: {terminal.with_profile(done.undo)}")
    if done.error:
        done.error.safe = "Nothing is lost. The move is finished at the next sync."
        terminal.show_error(done.error)
        sys.exit(1)


# ``memsync track`` and ``memsync untrack``.


_folder = click.argument("folder", type=click.Path(path_type=Path))


@click.command()
@_folder
@click.option(
    "--checkout",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="Whose notes they are. Default: the checkout that FOLDER is in, if any.",
)
def track(folder: Path, checkout: Path | None) -> None:
    """Record and sync a memory folder that is kept anywhere, such as a project's .memory/."""
    session = terminal.session()
    name = projects_api.track(session, folder, checkout)
    terminal.say(
        f"{session.own_paths.shorten(folder.absolute())} is recorded in the project {name}."
    )


@click.command()
@_folder
def untrack(folder: Path) -> None:
    """Stop recording and writing FOLDER. Its notes and their history stay."""
    session = terminal.session()
    projects_api.untrack(session, folder)
    again = terminal.with_profile(shlex.join(["memsync", "track", str(folder.absolute())]))
    where = session.own_paths.shorten(folder.absolute())
    terminal.say(f"{where} is no longer recorded or written. To record it again:", f"  {again}")


# ``memsync allow``.


@click.command()
@click.argument("note")
@terminal.project_option
def allow(note: str, project: str | None) -> None:
    """Let NOTE through, though it seems to hold a secret or is suspect, or accept its change.

    Only what this note holds now is allowed. Another secret holds it again, and the same one
    still holds any other note.
    """
    terminal.say(f"{allowing.allow(terminal.session(), note, project=project)} is no longer held.")


# ``memsync accept``.


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--undo", is_flag=True, help="Have `status` name it again.")
def accept(path: Path, undo: bool) -> None:
    """Accept that PATH is not recorded or not synced, so that `status` stops naming it.

    It holds only for the reasons that `status` gives now. For a directory, it holds for all that
    is below it, now and later. It keeps nothing back: once the reason is gone, the file syncs.
    """
    session = terminal.session()
    place, reverse = projects_api.accept(session, path, undo=undo)
    where = session.own_paths.shorten(place)
    if undo:
        terminal.say(f"`status` names what is left out at {where} again.")
        return
    terminal.say(f"`status` no longer names what is left out at {where}. To undo that:")
    terminal.say(f"  {terminal.with_profile(reverse)}")
