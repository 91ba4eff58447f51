"""Offering a note to the team, through the checkout and the code review that the team has.

    for command in sharing.share(session, "flaky-tests").commands:
        print(command)

It writes files in the checkout, and never commits or pushes.
"""

import contextlib
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from memsync.clients.checkout import DIRECTORY, is_in_place, root_of, work_tree_of
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.history import editing, texts
from memsync.history.project import History
from memsync.history.selection import Selection, select
from memsync.history.team import TeamHistory, for_team, merged_for_team
from memsync.notes.causes import in_words, sure_causes_in
from memsync.notes.links import stem
from memsync.notes.markup import remarks
from memsync.notes.names import EVERYWHERE
from memsync.notes.secrets import redact
from memsync.projects.lookup import Team, is_note, project_at
from memsync.projects.reader import Reader
from memsync.session import Session
from memsync.system import disk, shell

__all__ = ["DIRECTORY", "FOR_TEAMMATES", "Shared", "share"]

FOR_TEAMMATES = f"The team's notes are in {DIRECTORY}/. Read those that bear on your task."
_DRIVER = ("merge.memsync.driver", "memsync merge-file %O %A %B --name %P")
_ATTRIBUTES, _ATTRIBUTE = ".gitattributes", b"*.md merge=memsync\n"


class Shared(NamedTuple):
    note: str
    file: Path
    is_changed: bool  # if not, the team's copy said all of it already
    is_merged: bool  # with what the team has changed
    disagreements: int  # remarks that this left in the file
    has_driver: bool
    commands: list[str]  # those that propose it; none if there is nothing to commit


def share(
    session: Session,
    note: str,
    *,
    project: str | None = None,
    wants_driver: Callable[[], bool] = lambda: False,
) -> Shared:
    """``wants_driver`` is asked if the checkout's git does not merge notes by sentence yet."""
    chosen = select(session, project, note)
    history, name = editing.find_shared(chosen, note)
    own = versions_of(history, name)
    require_fit(chosen, history, name, own[-1])
    team, machine = Team(work_tree_for(chosen, history)), session.machine()
    file = _file(team, name)
    theirs = versions_of(TeamHistory(team, history.paths, session.environment), name)
    data = merged_for_team(name, own, theirs, time.time()) if theirs else for_team(own[-1])
    if data is None:
        message = f"{file} is not text. Rename the note, or remove that file."
        raise MemsyncError(message, safe=NOTHING_CHANGED)
    is_changed = not (theirs and texts.same_but_for_stamp(data, theirs[-1]))
    if is_changed:
        file.parent.mkdir(parents=True, exist_ok=True)
        disk.replace_file(file, data, mode=0o644)
    with machine.locked() as tx:
        if checkout := tx.tracker.follow(root_of(team.top)):
            tx.registry.put(checkout._replace(has_shared=True))
    has_driver = _has_driver(machine.reader, team)
    if not has_driver and wants_driver():
        has_driver = _set_up_driver(machine.reader, team)
    before, after = (
        len(remarks(texts.text_of(one) or "")) for one in ((theirs or [b""])[-1], data)
    )
    is_merged = not texts.same_but_for_stamp(data, for_team(own[-1]))
    commands = _proposal(session, machine.reader, team, name)
    return Shared(name, file, is_changed, is_merged, max(after - before, 0), has_driver, commands)


def versions_of(history: History, name: str) -> list[bytes]:
    """Oldest first, and the present one last. It is empty if there is no such note now."""
    for note in history.notes({name}):
        if note.name == name and note.blob:
            return [
                history.read(blob) for blob in (*(e.blob for e in note.events), note.blob) if blob
            ]
    return []


def require_fit(chosen: Selection, history: History, name: str, data: bytes) -> None:
    """What `allow` let go to the user's own remote is still not for the team."""
    text, project = texts.text_of(data), history.project
    if text is None or not is_note(name):
        raise MemsyncError(f"{name} is not a Markdown note.", safe=NOTHING_CHANGED)
    if causes := sure_causes_in(name, data):
        message = f"{redact(name)} {in_words(causes)}. Take that out first."
        raise MemsyncError(
            message, safe=NOTHING_CHANGED, fix=chosen.command(project, "edit", redact(name))
        )
    if remarks(text):
        fix = chosen.command(project, "resolve", name, "--keep", "newer")
        message = f"{name} has two texts that disagree. Settle that first."
        raise MemsyncError(message, safe=NOTHING_CHANGED, fix=fix)


def work_tree_for(chosen: Selection, history: History) -> Path:
    """A project's note goes into that project's repository, and into no other."""
    directory, project = chosen.session.directory, history.project
    here = project_at(chosen.catalog, chosen.registry, directory)
    is_here = project.scope == EVERYWHERE or (here and here.branch == project.branch)
    if is_here and (top := work_tree_of(directory)):
        return top
    tops = {top for top in chosen.places(history).checkouts if work_tree_of(top) == top}
    if len(tops) != 1:
        which = "the team's repository" if project.scope == EVERYWHERE else project.label
        message = f"Run this in the git checkout of {which} that the note should go into."
        raise MemsyncError(message, safe=NOTHING_CHANGED, fix="memsync projects")
    return tops.pop()


def _file(team: Team, name: str) -> Path:
    file = team.directory / name
    inside = [file, *file.parents][: len(Path(name).parts)]
    if not is_in_place(team.directory) or any(path.is_symlink() for path in inside):
        message = f"The way to {file} has a symlink, and team notes are only kept in place."
        raise MemsyncError(message, safe=NOTHING_CHANGED)
    if file.exists() and name not in team.notes():
        message = f"{file} cannot be read as a note. Rename yours, or remove that file."
        raise MemsyncError(message, safe=NOTHING_CHANGED)
    return file


def _has_driver(reader: Reader, team: Team) -> bool:
    is_defined = not reader.ask(team.top, "config", "--get", _DRIVER[0], as_user=True).returncode
    attribute = reader.ask(team.top, "check-attr", "merge", "--", f"{DIRECTORY}/a.md", as_user=True)
    return is_defined and attribute.stdout.endswith(b": memsync\n")


def _set_up_driver(reader: Reader, team: Team) -> bool:
    """Where a teammate's git does not know the driver, it merges as it always has."""
    file, before = team.directory / _ATTRIBUTES, b""
    with contextlib.suppress(FileNotFoundError):
        before = b"" if file.is_symlink() else file.read_bytes()
    if _ATTRIBUTE.strip() not in before.splitlines():
        if before and not before.endswith(b"\n"):
            before += b"\n"
        disk.replace_file(file, before + _ATTRIBUTE, mode=0o644)
    return not reader.ask(team.top, "config", *_DRIVER).returncode


def _proposal(session: Session, reader: Reader, team: Team, name: str) -> list[str]:
    files = [f"{DIRECTORY}/{one}" for one in (name, _ATTRIBUTES) if (team.directory / one).exists()]
    files = [file for file in files if not _is_committed(reader, team, file)]
    if not files:
        return []
    git = ["git"] if session.directory == team.top else ["git", "-C", str(team.top)]
    forced = ["--force"] if reader.ignored(team.top, [f"./{file}" for file in files]) else []
    specs = [f":(literal){file}" if re.search(r"[*?\[\\]", file) else file for file in files]
    topic = re.sub(r"[^A-Za-z0-9_]+", "-", stem(name)).strip("-")[:40] or "note"
    return [
        shell.join(*git, "switch", "-c", _free_branch(reader, team, f"team-memory/{topic}")),
        shell.join(*git, "add", *forced, *specs),
        shell.join(*git, "commit", "-m", f"Share a note: {stem(name)}", *specs),
        shell.join(*git, "push", "-u", "origin", "HEAD"),
    ]


def _is_committed(reader: Reader, team: Team, file: str) -> bool:
    there = reader.ask(team.top, "cat-file", "blob", f"HEAD:{file}")
    on_disk = texts.text_of((team.top / file).read_bytes())
    return not there.returncode and texts.text_of(there.stdout) == on_disk


def _free_branch(reader: Reader, team: Team, wanted: str) -> str:
    listed = reader.ask(team.top, "for-each-ref", "--format=%(refname)").stdout.decode(
        errors="replace"
    )
    names = (wanted, *(f"{wanted}-{number}" for number in range(2, listed.count("\n") + 3)))
    return next(name for name in names if f"/{name}\n" not in listed)
