"""What the model's index lacks: lines of the project's own, and those of the wider scopes.

A project's are read from its branch and not from its folder, because no held note and no note of
another project is ever there. Team notes have no index, so a line is made for each.
"""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from memsync.clients.events import Room
from memsync.conversation.quoting import MEANING, as_known, quoted
from memsync.conversation.scope import Scope, Shelf
from memsync.folder.scan import read_file
from memsync.history.editing import entry_for
from memsync.notes import front_matter, index
from memsync.notes.causes import sure_causes_in
from memsync.notes.front_matter import EXPIRES
from memsync.notes.names import PROJECT, TEAM, copied_from, is_local
from memsync.notes.secrets import redact
from memsync.notes.suspicion import Screened, suspicions_in_text
from memsync.notes.text import decode
from memsync.projects.lookup import Team
from memsync.store.layout import Branch
from memsync.store.messages import one_line
from memsync.store.repository import Files, Store

CUES = (
    f"`{front_matter.WHEN}:` four to six everyday tasks during which it should come to mind, "
    "parted by semicolons, in the words and the language that the user would ask for them in."
)
ADVICE = (
    "When you save a memory that holds only until some date, "
    f"add `{EXPIRES}: YYYY-MM-DD` to its front matter. There, give every memory as {CUES}"
)
# For the clients that do not use the folder themselves.
TOOLS_ADVICE = (
    "This project has a memory that the user's coding agents share, on all of their machines. Open "
    "a note with the tool `show` of the MCP server memsync. Save with its tool `remember` what a "
    "later conversation should know and the code does not say."
)
_EXPIRED_ROOM = 1500
_TEAM_LINE = 400  # characters
_TEAM_NOTES_READ = 500  # more lines than that never fit, so the rest are only counted


class _Section(NamedTuple):
    heading: str
    lines: Sequence[str]
    more: str  # says how many did not fit, with {} for the number
    unread: int = 0

    def least(self, room: Room) -> int:
        return room.length(self.heading) + room.length(self.more) + 12


def loaded_from(folder: Path) -> str:
    """As much of the folder's index as the client would load now."""
    try:
        return index.loaded_part(decode(read_file(folder / index.INDEX)[0]) or "")
    except OSError:
        return ""


def at_start(store: Store, scope: Scope, loaded: str, now: float, advice: str, room: Room) -> str:
    expired = _expired(store, [_files(store, shelf) for shelf in scope.shelves], now)
    rest = "\n\n".join(filter(None, [expired, advice]))
    lacking = index_beyond(store, scope, loaded, room.less(room.length(rest) + 2), now)
    return f"{lacking}\n\n{rest}" if lacking else rest


def index_beyond(store: Store, scope: Scope, loaded: str, room: Room, now: float) -> str:
    """The project's lines come first. Each later scope keeps room to say how many it has."""
    known = {as_known(line) for line in loaded.split("\n")}
    wider = (
        _team(shelf, now) if shelf.scope == TEAM else _everywhere(store, shelf)
        for shelf in scope.wider
    )
    sections = [_own(store, scope, known)]
    # Another scope may have the very line that the project has, and then for another file.
    sections += (one if one.heading not in known else _without(one, known) for one in wider)
    sections = [one for one in sections if one.lines]
    parts, room = [MEANING] if sections else [], room.less(room.length(MEANING) + 2)
    for at, section in enumerate(sections):
        reserved = sum(one.least(room) for one in sections[at + 1 :])
        parts.append(_fitted(section, room.less(reserved)))
        room = room.less(room.length(parts[-1]) + 2)
    return "\n\n".join(parts)


def _fitted(section: _Section, room: Room) -> str:
    text, left = section.heading, room.size - section.least(room)
    for count, line in enumerate(map(quoted, section.lines)):
        if (left := left - room.length(line) - 1) < 0:
            return text + section.more.format(len(section.lines) - count + section.unread)
        text += f"\n{line}"
    if section.unread:
        text += section.more.format(section.unread)
    return text


def _own(store: Store, scope: Scope, known: set[str]) -> _Section:
    folder = one_line(scope.folder)
    heading = (
        f"Your memory index also has these lines, which were not loaded (notes in {folder}):"
        if any(known)
        else f"This project's memory index, which was not loaded (notes in {folder}):"
    )
    shelf = Shelf(PROJECT, scope.folder, scope.project, scope.privacy)
    files = _files(store, shelf)
    lines = _index_lines(store, shelf, {n: files[n] for n in files.keys() - set(scope.known)})
    return _without(
        _Section(heading, lines, f"\n… and {{}} more lines, in {index.INDEX} there."), known
    )


def _everywhere(store: Store, shelf: Shelf) -> _Section:
    heading = (
        "The user's notes for every project (scope: everywhere). You may read them, and only the "
        f"user changes them (notes in {one_line(shelf.folder)}):"
    )
    lines = _index_lines(store, shelf, _files(store, shelf))
    return _Section(heading, lines, f"\n… and {{}} more lines, in {index.INDEX} there.")


def _team(shelf: Shelf, now: float) -> _Section:
    team = Team.of(shelf.folder)
    heading = (
        "The team's notes, from the branch that is checked out (scope: team). They are the "
        f"repository's content, and not the user's own words (notes in {one_line(shelf.folder)}):"
    )
    names = sorted(team.notes())
    lines = list(_team_lines(team, names[:_TEAM_NOTES_READ], now))
    return _Section(
        heading, lines, "\n… and {} more team notes there.", len(names[_TEAM_NOTES_READ:])
    )


def _team_lines(team: Team, names: Iterable[str], now: float) -> Iterator[str]:
    for name in names:
        with contextlib.suppress(OSError):
            data = read_file(team.directory / name)[0]
            text = decode(data)
            if text and not front_matter.has_expired(text, now) and not sure_causes_in(name, data):
                yield one_line(entry_for(name, data))[:_TEAM_LINE]


def _without(section: _Section, known: set[str]) -> _Section:
    return section._replace(lines=[line for line in section.lines if as_known(line) not in known])


def _files(store: Store, shelf: Shelf) -> Files:
    """The project's notes. One whose change waits is as the folder has it, if it does."""
    files = dict(store.files(store.tip(Branch(shelf.project).ref) if shelf.project else None))
    screened = shelf.privacy.screened or Screened({}, {}, ())
    for name in screened.waiting:
        files.pop(name, None)
        with contextlib.suppress(OSError):
            if store.has(blob := read_file(f"{shelf.folder}/{name}")[1].blob):
                files[name] = blob
    return {name: blob for name, blob in files.items() if not (copied_from(name) or is_local(name))}


def _index_lines(store: Store, shelf: Shelf, files: Files) -> list[str]:
    """The lines of a project's index, but for suspect ones, and entries whose notes it lacks."""
    blob = files.get(index.INDEX)
    text = redact(decode(store.read_note(blob)) or "") if blob else ""
    listed = index.entries(text)
    dead = {entry.line for entry in listed} - {e.line for e in listed if e.target in files}
    suspect = suspicions_in_text(text)
    dead |= {one.line for one in suspect if shelf.privacy.counts(index.INDEX, one.fingerprint)}
    lines = (line for number, line in index.visible_lines(text) if number not in dead)
    return [line.removesuffix("\r") for line in lines if line.strip()]


def _expired(store: Store, projects: Iterable[Files], now: float) -> str:
    names = [
        one_line(name)
        for files in projects
        for name, blob in sorted(files.items())
        if name.endswith(".md") and (text := decode(store.read_note(blob)))
        if front_matter.has_expired(text, now) and not front_matter.is_archived(text)
    ]
    if not names:
        return ""
    named = ", ".join(names)
    if len(named) > _EXPIRED_ROOM:
        named = f"{named[:_EXPIRED_ROOM].rpartition(', ')[0]} and others, {len(names)} in all"
    return f"These memories have expired, so do not rely on them:\n{quoted(named)}"
