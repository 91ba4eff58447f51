"""Reading what a checkout's own git has of its team notes.

The system's git is asked, since pygit2 cannot open every checkout, and only by its plumbing, which
runs nothing that a repository's settings name.
"""

import os
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from memsync.client.team import DIRECTORY
from memsync.history.events import ADDED, CHANGED, DELETED, MERGED, RENAMED, Event, within_calendar
from memsync.identity.reader import MAIN_LINES, Reader
from memsync.identity.team import is_note
from memsync.notes.names import MAX_BYTES
from memsync.store.messages import one_line
from memsync.system.git import RawChange, raw_changes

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
