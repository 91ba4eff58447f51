"""A checkout's team notes, with the history that its own git has of them.

``log``, ``show``, ``blame`` and ``review`` read it as they read a project's. Where that names a
machine, this names a person. Nothing of it is ever put in the store.
"""

import contextlib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.folder.scan import read_file
from memsync.history import texts
from memsync.history.events import ADDED, CHANGED, DELETED, Event
from memsync.history.journal import Journal, journal_of
from memsync.history.lineage import Note, Present, described
from memsync.history.project import History
from memsync.history.team_log import TeamLog
from memsync.history.when import Revision, When
from memsync.identity.reader import Reader
from memsync.identity.team import Team
from memsync.paths import Paths
from memsync.store.repository import Files
from memsync.system.git import Git

UNCOMMITTED = "0" * 40  # stands for the commit of what is only in the work tree
NOBODY = "not committed"


class TeamHistory(History):
    def __init__(self, team: Team, paths: Paths, environment: Mapping[str, str]) -> None:
        super().__init__(team.as_project(), paths)
        self.team = team
        self._log = TeamLog(Reader(Git(environment)), team.top)
        self._texts: dict[str, bytes] = {}  # by blob

    @cached_property
    def journal(self) -> Journal:
        events = list(self._log.events())
        self._texts |= self._log.read({b for e in events for b in (e.blob, *e.sources) if b})
        events += self._uncommitted(_present_after(events))
        events = [event._replace(position=position) for position, event in enumerate(events)]
        return journal_of("", _present_after(events), events, self.read)

    def present(self, newest: int | None = None) -> list[Present]:
        return list(described(self.notes(), self.read))

    @cached_property
    def accepted(self) -> dict[str, str]:
        """The notes that the team has taken in: more than a proposal, or a file on this disk."""
        blobs = self._log.accepted()
        self._texts |= (found := self._log.read(set(blobs.values())))
        return {name: blobs[name] for name in self.files if blobs.get(name) in found}

    def read(self, blob: str | None) -> bytes:
        return self._texts.get(blob or "", b"")

    def find_commit(self, revision: Revision) -> str | None:
        commit = self._log.commit(f"{revision.prefix}~{revision.back}")
        return commit if commit in self.past("HEAD") else None

    def commit(self, revision: Revision) -> str:
        if (commit := self._commits.get(revision) or self.find_commit(revision)) is None:
            raise MemsyncError(f"{revision.prefix} is not a commit of the branch checked out.")
        return self._commits.setdefault(revision, commit)

    def past(self, commit: str) -> set[str]:
        if commit not in self._pasts:
            self._pasts[commit] = self._log.past(commit)
        return self._pasts[commit]

    def standing(self, note: Note, when: When | None) -> dict[str, Event]:
        events = self._until(note, when)
        present = _present_after(events)
        return {e.note: e for e in events if e.blob and e.blob == present.get(e.note)}

    def _uncommitted(self, committed: Files) -> list[Event]:
        events, names = [], self.team.notes()
        for name in sorted(names):
            with contextlib.suppress(OSError):
                data, file = read_file(self.team.directory / name)
                old = committed.get(name)
                # git may have given the file other line endings than it has in the repository.
                is_same = old and texts.text_of(data) == texts.text_of(self.read(old))
                self._texts[old if old and is_same else file.blob] = data
                if not is_same:
                    sources, action = ({old: name}, CHANGED) if old else ({}, ADDED)
                    written = UNCOMMITTED, int(file.mtime), NOBODY
                    events.append(Event(name, file.blob, sources, *written, action))
        for name in sorted(committed.keys() - names.keys()):
            deleted = UNCOMMITTED, _deleted_at(self.team.directory / name), NOBODY
            events.append(Event(name, None, {committed[name]: name}, *deleted, DELETED))
        return events


def _deleted_at(file: Path) -> int:
    """A deleted file has no time, so this is when the nearest directory above it last changed."""
    for directory in file.parents:
        with contextlib.suppress(OSError):
            return int(directory.stat().st_mtime)
    return 0


def _present_after(events: list[Event]) -> dict[str, str]:
    files: dict[str, str] = {}
    for event in events:
        for name in (event.note, *event.sources.values()):
            files.pop(name, None)
        files |= {event.note: event.blob} if event.blob else {}
    return files
