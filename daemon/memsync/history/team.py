"""A checkout's team notes, with the history that its own git has of them.

``log``, ``show``, ``blame`` and ``review`` read it as they read a project's. Where that names a
machine, this names a person. Nothing of it is ever put in the store.
"""

import contextlib
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

from memsync.clients.checkout import DIRECTORY
from memsync.clients.directory import CONVERSATION
from memsync.config.paths import Paths
from memsync.errors import MemsyncError
from memsync.folder.scan import read_file
from memsync.history import texts
from memsync.history.events import (
    ADDED,
    CHANGED,
    DELETED,
    MERGED,
    RENAMED,
    Event,
    Note,
    Present,
    present_among,
    within_calendar,
)
from memsync.history.journal import Journal, journal_of
from memsync.history.project import History
from memsync.history.when import Revision, When
from memsync.merge.encodings import edited
from memsync.merge.note import Version, merge_note
from memsync.merge.sentences import sentences
from memsync.notes import front_matter
from memsync.notes.names import MAX_BYTES
from memsync.projects.lookup import Team, is_note
from memsync.projects.reader import MAIN_LINES, Reader
from memsync.store.messages import one_line
from memsync.store.repository import Files
from memsync.system.git import Git, RawChange, raw_changes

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
        return list(present_among(self.notes(), self.read))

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


# Reading what a checkout's own git has of its team notes.
#
# The system's git is asked, since pygit2 cannot open every checkout, and only by its plumbing,
# which runs nothing that a repository's settings name.


MOST_COMMITS = 2000  # of those that changed a team note, the newest


class TeamLog:
    """Where git fails or takes too long, the notes have no past."""

    def __init__(self, reader: Reader, top: Path) -> None:
        self._git = partial(reader.output, top)

    def events(self) -> Iterator[Event]:
        """Oldest first. An event's machine is the commit's author."""
        order = ("--topo-order", "--reverse", f"--max-count={MOST_COMMITS}")
        commits = self._git("rev-list", *order, "HEAD", "--", DIRECTORY)
        raw = ("--stdin", "-r", "-z", "-M", "-c", "--root", "--raw", "--no-abbrev")
        listed = self._git("diff-tree", *raw, "--format=%H %at %aN", "--", DIRECTORY, stdin=commits)
        for heading, change in raw_changes(listed if commits else b""):
            commit, time, author = heading.split(" ", 2)
            names = [path.removeprefix(f"{DIRECTORY}/") for path in change.paths]
            about = commit, within_calendar(int(time)), one_line(author)
            if all(map(is_note, names)) and (event := _event(change, names, *about)):
                yield event

    def read(self, blobs: Collection[str]) -> dict[str, bytes]:
        """Read the blobs that the repository has, and that are small enough for a note."""
        asked = "".join(f"{blob}\n" for blob in blobs).encode()
        rows = map(bytes.split, self._git("cat-file", "--batch-check", stdin=asked).splitlines())
        sizes = {row[0]: int(row[2]) for row in rows if len(row) == 3 and int(row[2]) <= MAX_BYTES}
        data = self._git("cat-file", "--batch", stdin=b"".join(blob + b"\n" for blob in sizes))
        found, at = {}, 0
        if data:
            for blob, size in sizes.items():
                start = data.index(b"\n", at) + 1
                found[blob.decode()], at = data[start : start + size], start + size + 1
        return found

    def commit(self, revision: str) -> str | None:
        found = self._git("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
        return found.decode().strip() or None

    def past(self, commit: str) -> set[str]:
        return set(self._git("rev-list", commit).decode().split())

    def accepted(self) -> dict[str, str]:
        """The blobs on the remote's main branch, or on this one if no such branch is known."""
        commit = next(filter(None, map(self.commit, MAIN_LINES)), "HEAD")
        rows = self._git("ls-tree", "-r", "-z", commit, "--", DIRECTORY).split(b"\0")
        pairs = (row.split(b"\t", 1) for row in rows if row)
        return {_name(path): about.split()[2].decode() for about, path in pairs}


def _name(path: bytes) -> str:
    return os.fsdecode(path).removeprefix(f"{DIRECTORY}/")


def _event(
    change: RawChange, names: list[str], commit: str, time: int, author: str
) -> Event | None:
    sides = zip(change.modes, change.blobs, strict=True)
    *before, blob = (blob if mode.startswith("100") else None for mode, blob in sides)
    sources = {old: names[0] for old in before if old}
    if not (blob or sources) or (len(names) == 1 and before == [blob]):
        return None  # a symlink, or only a new mode
    action = ADDED if not sources else DELETED if not blob else CHANGED
    action = RENAMED if len(names) > 1 else MERGED if blob and len(sources) > 1 else action
    return Event(names[-1], blob, sources, commit, time, author, action, checked_out=commit)


# What a note's copy for the team should say. Pure.
#
# Sharing again is a merge, whose base is the version that was shared last. That is found from the
# two histories alone. So it is right on any machine and any branch, and after a proposal was turned
# down.


_MOST_VERSIONS = 200  # of each side, the latest


def for_team(data: bytes) -> bytes:
    """The note without the id of the conversation that wrote it."""

    def without_id(text: str) -> str:
        header, body = front_matter.split(text)
        header = re.sub(rf"(?m)^[ \t]*{CONVERSATION}[ \t]*:.*\n", "", header)
        return re.sub(r"(?m)^metadata:[ \t]*\r?\n(?![ \t])", "", header) + body

    return edited(data, without_id)


def merged_for_team(
    name: str, own: Sequence[bytes], teams: Sequence[bytes], now: float
) -> bytes | None:
    """Merge the user's note into the team's, or return None if the team's is not text.

    ``own`` and ``teams`` each have a note's versions, oldest first.
    """
    shared = last_shared(own, teams)
    team, person = Version(teams[-1], "the team", now - 1), Version(for_team(own[-1]), "", now)
    return merge_note(name, shared and for_team(shared), team, person)


def last_shared(own: Sequence[bytes], teams: Sequence[bytes]) -> bytes | None:
    """The latest of the user's versions that was shared.

    Each of the team's versions is taken to come from the user's version that it is most like.
    """
    own = own[-_MOST_VERSIONS:]
    said, origins = list(map(says, own)), []
    for theirs in map(says, teams[-_MOST_VERSIONS:]):
        # Of two that are as like it, the earlier: then the merge offers a change once too often.
        likely = [at for at in range(len(own)) if said[at] & theirs]
        origins += sorted(likely, key=lambda at: len(said[at] ^ theirs))[:1]
    return own[max(origins)] if origins else None


def says(data: bytes) -> set[str]:
    """The sentences of a note's text and description."""
    text = texts.text_of(data) or ""
    lines = [front_matter.fields(text).get("description", ""), *front_matter.body(text).split("\n")]
    return {line[start:end].strip() for line in lines for start, end in sentences(line)} - {""}
