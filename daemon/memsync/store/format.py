"""The branch that says which format a store or a remote has.

On a remote that the user has left, it also carries *word* of that: the file ``moved-on.json``.
"""

import json
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.migrate.files import OLD_WORD
from memsync.store import layout
from memsync.store.repository import REGULAR, Store
from memsync.system.stored import JsonObject

REF = layout.HEADS + layout.FORMAT_BRANCH
README = """\
# A memsync repository

It holds the history of Claude Code's memory notes, one branch for each project.
You need only git to read it:

    git branch --all                               # the projects
    git switch projects/NAME-ID                    # the notes are in memory/
    git log --follow --patch -- memory/NOTE.md     # one note's history

`records/` says which checkouts belong to a project. A branch under `entries/`
says that something was erased on purpose, or that a project has moved.
"""


class NewerFormat(MemsyncError):
    pass


def open_store(path: Path) -> Store:
    """Open the store, creating it if need be. The caller holds its lock."""
    store = Store(path) if path.exists() else Store.create(path)
    if tip := store.tip(REF):
        require_known_format(store, tip, "This machine's history")
    else:
        store.move(REF, first_commit(store))
    return store


def first_commit(store: Store) -> str:
    """The same on every machine. It is what a remote gets that lacks the branch."""
    files = {"format": f"{layout.FORMAT}\n", "README.md": README}
    edits = {name: store.add_blob(text.encode()) for name, text in files.items()}
    message = f"Start format {layout.FORMAT}\n"
    return store.add_commit([], edits, message, machine="memsync", written=1, recorded=1)


def word_in(store: Store, commit: str) -> JsonObject:
    """Empty unless the user has left the remote whose branch this is."""
    return store.document(commit, layout.WORD) or store.document(commit, OLD_WORD)


def with_word(store: Store, commit: str, machine: str | None, now: float) -> str:
    """A child of the commit, with word that this machine has left. None takes the word back."""
    word = json.dumps({"machine": machine, "time": int(now)}).encode() + b"\n"
    edits = {layout.WORD: machine and store.add_blob(word)}
    message = "Leave this remote\n" if machine else "Come back to this remote\n"
    return store.add_commit([commit], edits, message, machine="memsync", written=now, recorded=now)


def format_of(store: Store, commit: str) -> int | None:
    entry = store.entry(commit, "format")
    readable = entry is not None and entry.filemode in REGULAR
    number = store.read_note(str(entry.id)).strip() if entry is not None and readable else b""
    return int(number) if number.isdigit() and len(number) < 10 else None


def require_known_format(store: Store, commit: str, what: str) -> None:
    if not 1 <= (format_of(store, commit) or 0) <= layout.FORMAT:
        raise NewerFormat(
            f"{what} has a format that this version of memsync does not know. Upgrade memsync.",
            safe="It was left untouched.",
        )
