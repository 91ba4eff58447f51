"""The input of a pass, which is a ``Replica``, and its result, which is an ``Outcome``."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pygit2

from memsync.clients.checkout import may_be_written
from memsync.folder.scan import Disk, Privacy
from memsync.folder.writes import aside_of
from memsync.notes.causes import Cause
from memsync.notes.names import is_litter, is_local
from memsync.notes.suspicion import Screened, Suspicion
from memsync.store.entries import LogEntry
from memsync.store.layout import Branch
from memsync.store.messages import Author

HELD, STRAY = "it seems to hold a secret", "it is another project's"


@dataclass(frozen=True)
class Replica:
    """A folder whose project is known, or a checkout for the sake of its local files."""

    folder: Path
    branch: Branch
    keys: Collection[str]  # those of the project, and of all that were joined into it
    author: Author
    privacy: Privacy = field(default_factory=Privacy)
    had: Collection[LogEntry] = ()  # the erasures and cuts that the branch has had
    home: str | None = None  # for the marker: the remote that the project goes to,
    kept: str | None = None  # or why it stays here
    evict: Collection[str] = ()  # the strays that leave the folder
    only_copies: Collection[str] = ()  # the strays that may be in no history
    only: Collection[str] | None = None  # the top-level names that count, if not all do
    read_only: bool = False  # a git repository tracks it, so it has no marker either
    is_rehearsal: bool = False  # it is recorded as usual, and nothing in it is changed
    had_marker: bool = False
    tracked: tuple[str, ...] = ()  # in a checkout, what git tracks: it is left alone
    ignored: Collection[str] | None = None  # likewise, what git ignores: nothing else is written
    changed_by_git: Collection[str] = ()  # likewise, what a switch of branches replaced or removed
    last_read: Callable[[str], str | None] = lambda _: None  # a note's blob, as the model saw it
    # Whether a conversation that may have written a file at that time had read from outside.
    had_read_outside: Callable[[float], bool] = lambda _: False
    is_personal: bool = False  # its notes are for every project
    doubt_about: Callable[[pygit2.Commit], str | None] = lambda _: None  # see `sync/trust.py`

    @property
    def is_checkout(self) -> bool:
        return self.ignored is not None

    @property
    def aside(self) -> Path:
        """The directory that has its marker and its displaced files."""
        return aside_of(self.folder) if self.is_checkout else self.folder

    def was_erased(self, path: str) -> bool:
        """Whether an erased note has had this name."""
        return any(entry.has_name(path) for entry in self.had)

    def may_write(self, path: str) -> bool:
        return self.ignored is None or path in self.ignored

    def covers(self, path: str) -> bool:
        """Whether the folder is a replica of this path. Any other stays in the project as it is."""
        if self.is_checkout or is_local(path):
            return self.is_checkout and may_be_written(path)
        return (self.only is None or path.partition("/")[0] in self.only) and not is_litter(path)


class Objection(NamedTuple):
    """Why a change to a note waits."""

    path: str
    fingerprint: str  # by which it can be allowed
    words: str  # that follow the note's name
    commit: str | None = None  # that can be undone


@dataclass
class Outcome:
    finished: bool = True  # False while deletions settle
    again_in: float | None = None  # seconds until another pass has something to do
    # Each file on disk that the project does not get, and why: HELD, STRAY, or as `skipped` has it.
    left_out: dict[str, str] = field(default_factory=dict)
    held: dict[str, list[Cause]] = field(default_factory=dict)
    waiting: dict[str, list[Objection]] = field(default_factory=dict)
    suspect: dict[str, list[Suspicion]] = field(default_factory=dict)  # and synced already
    vouched: list[tuple[str, str]] = field(default_factory=list)  # as another machine allowed
    screened: Screened | None = None  # the sum of those, for the registry
    skipped: dict[str, str] = field(default_factory=dict)  # not recorded, and why
    unwritten: dict[str, str] = field(default_factory=dict)  # not brought up to date, and why
    not_ignored: list[str] = field(default_factory=list)  # likewise, because git would see them
    strays: list[str] = field(default_factory=list)
    erased_lines: list[str] = field(default_factory=list)  # erased notes that the index lists again
    disputed: list[str] = field(default_factory=list)
    recorded: Disk | None = None  # the folder as it was when all of it had been taken in

    def ask_again(self, seconds: float) -> None:
        self.again_in = min(seconds, self.again_in or seconds)
